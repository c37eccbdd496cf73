/* SPDX-License-Identifier: BSD-3-Clause */
/* The receive side: frames appear in posted buffers, at once or at a set pace. */
#include <string.h>

#include "wire.h"

static uint8_t *frame_of(const struct rxq *q, struct rte_mbuf *m)
{
	return (uint8_t *)m + q->frame_offset;
}

static void write_frame(struct rxq *q, uint32_t position)
{
	const struct traffic *t = q->traffic;
	const uint8_t *from = t->bytes + (size_t)q->cursor * t->stride;
	uint8_t *frame = frame_of(q, q->slot[position % RING]);
	struct descriptor d = q->desc[position % RING] = t->desc[q->cursor];

	rte_prefetch_non_temporal(from + 16 * t->stride);
	memcpy(frame, from, 64);
	if (t->stride > 64)
		memcpy(frame + 64, from + 64, 64);
	stamp_of(frame, d.len)->source = q->source;
	stamp_of(frame, d.len)->seq = position + 1;
	q->cursor = q->cursor + 1 == t->count ? wire.prelude % t->count : q->cursor + 1;
}

/*
 * Frames are written some 200 frames ahead of delivery, so they have left L1 when received.
 * Each is prefetched a chunk before it is written: this stands in for DMA and should cost little.
 */
static void refill(struct rxq *q)
{
	for (; q->tail - q->head <= POSTED - CHUNK; q->tail += CHUNK) {
		struct rte_mbuf **fresh = &q->slot[q->tail % RING];

		if (rte_mempool_get_bulk(q->pool, (void **)fresh, CHUNK) != 0)
			return;
		for (uint32_t i = 0; i < CHUNK; i++) {
			for (uint32_t line = 0; line < q->traffic->stride; line += 64)
				rte_prefetch0(frame_of(q, fresh[i]) + line);
			if (q->written != q->tail)
				write_frame(q, q->written++);
		}
	}
}

/* Frames waiting under a paced load; those that overflow the ring are missed. */
static uint32_t waiting(struct rxq *q)
{
	uint64_t now = rte_rdtsc();

	if (!q->start)
		q->start = now;
	uint64_t due = (now - q->start) / wire.cycles_per_arrival;
	while (q->arrived < due && q->backlog < RING)
		q->arrival_seq[(q->head + q->backlog++) % RING] = ++q->arrived;
	if (q->arrived < due) {
		q->missed += due - q->arrived;
		q->arrived = due;
	}
	return q->backlog;
}

uint32_t rx_count(void *queue)
{
	struct rxq *q = queue;

	if (!q->traffic->count)
		return 0;
	return is_paced(q->source) ? waiting(q) : RING;
}

uint16_t rx_burst(void *queue, struct rte_mbuf **out, uint16_t wanted)
{
	struct rxq *q = queue;
	uint32_t n = RTE_MIN((uint32_t)wanted, rx_count(q));

	if (unlikely(wire.burst)) {
		n = q->spent ? 0 : RTE_MIN(n, wire.burst);
		q->spent = n == wanted; /* or the program would ask again, and join the two */
	}
	if (!n)
		return 0;
	refill(q);
	n = RTE_MIN(n, q->written - q->head);
	for (uint32_t i = 0; i < n; i++) {
		uint32_t at = (q->head + i) % RING;
		struct rte_mbuf *m = out[i] = q->slot[at];
		struct descriptor d = q->desc[at];

		rte_prefetch0(q->slot[(at + CHUNK) % RING]);
		memcpy(&m->data_off, &q->rearm, sizeof(q->rearm));
		m->ol_flags = d.flags;
		m->packet_type = d.ptype;
		m->pkt_len = m->data_len = d.len;
		m->hash.rss = d.hash;
	}
	if (is_paced(q->source)) {
		q->backlog -= n;
		for (uint32_t i = 0; i < n; i++)
			stamp_of(rte_pktmbuf_mtod(out[i], uint8_t *), out[i]->pkt_len)->seq =
				q->arrival_seq[(q->head + i) % RING];
	}
	q->head += n;
	q->packets += n;
	return n;
}

void rx_release(struct rxq *q)
{
	while (q->head != q->tail)
		rte_mempool_put(q->pool, q->slot[q->head++ % RING]);
	q->written = q->tail;
}
