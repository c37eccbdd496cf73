/* SPDX-License-Identifier: BSD-3-Clause */
/* The transmit side: doorbells, a link of limited rate, and the check of what leaves. */
#include <string.h>

#include <rte_ip.h>

#include "wire.h"

static uint16_t vlan_of(const uint8_t *frame)
{
	return is_tagged(frame) ? (frame[14] & 15) << 8 | frame[15] : 0;
}

static bool is_vxlan(const uint8_t *frame)
{
	return is_ip4(frame) && frame[22] == SENT_TTL && rte_raw_cksum(frame + 14, 20) == 0xffff &&
	       (frame[36] << 8 | frame[37]) == 4789;
}

static bool routed_correctly(const uint8_t *frame, const struct stamp *stamp, uint16_t port)
{
	const uint8_t last = stamp->egress == BONDED ? BONDED : port;
	/* A large bridge has more stations than the stamp can name, so byte 2 is not judged. */
	const uint8_t next_hop[] = {
		2, 0, wire.switched ? frame[2] : 0, stamp->next_hop[0], stamp->next_hop[1], last};

	if ((stamp->egress != last && stamp->egress != ANY_EGRESS) ||
	    vlan_of(frame) != stamp->vlan || memcmp(frame, next_hop, sizeof(next_hop)) != 0)
		return false;
	if (wire.switched)
		return true;
	frame = skip_tag(frame);
	if (is_vxlan(frame))
		frame += VXLAN_OVERHEAD;
	if (is_ip6(frame))
		return frame[21] == SENT_TTL - 1;
	if (wire.translated && frame[26] != TRANSLATED_OCTET)
		return false;
	return frame[22] == SENT_TTL - 1 && rte_raw_cksum(frame + 14, 20) == 0xffff;
}

/* The program's own ARP, ICMP, ND or MLD. */
static bool is_control(const uint8_t *frame)
{
	if (is_ip6(frame))
		return frame[20] == IPPROTO_ICMPV6 || frame[20] == IPPROTO_HOPOPTS;
	return is_ip4(frame) ? frame[23] == IPPROTO_ICMP : frame[12] == 0x08 && frame[13] == 0x06;
}

static void check(struct txq *q, struct rte_mbuf *m, uint64_t departure)
{
	uint8_t *frame = rte_pktmbuf_mtod(m, uint8_t *);

	if (q->fast_free && (m->nb_segs != 1 || rte_mbuf_refcnt_read(m) != 1 || m->pool != q->pool))
		die("fast free", "needs one segment, one reference and one pool per queue");
	if (is_control(skip_tag(frame)))
		return;
	const struct stamp *stamp = stamp_of(frame, m->pkt_len);
	const struct rxq *from = stamp->source < PORTS * QUEUES
					 ? ports[stamp->source / QUEUES].rx[stamp->source % QUEUES]
					 : NULL;

	q->checked++;
	if (!from || (wire.routed && !routed_correctly(frame, stamp, q->port))) {
		q->wrong++;
		return;
	}
	uint32_t *last = &ports[q->port].last_seq[stamp->source][stamp->flow];
	q->reordered += (int32_t)(stamp->seq - *last) <= 0;
	*last = stamp->seq;
	if (is_paced(stamp->source) && (wire.timed_flow < 0 || wire.timed_flow == stamp->flow)) {
		uint64_t arrival = from->start + (uint64_t)(stamp->seq * wire.cycles_per_arrival);
		q->latency[bucket_of(departure > arrival ? departure - arrival : 0)]++;
	}
}

static void complete(struct txq *q)
{
	if (!wire.cycles_per_tx_byte) {
		q->done = q->tail;
		return;
	}
	for (uint64_t now = rte_rdtsc(); q->done != q->tail && q->departure[q->done % RING] <= now;)
		q->done++;
}

/* Like a real PMD, free sent buffers late and in chunks. */
static void reclaim(struct txq *q)
{
	for (; q->tail - q->head > KEPT && q->done - q->head >= CHUNK; q->head += CHUNK) {
		struct rte_mbuf **chunk = &q->slot[q->head % RING];

		if (q->fast_free)
			rte_mempool_put_bulk(chunk[0]->pool, (void **)chunk, CHUNK);
		else
			rte_pktmbuf_free_bulk(chunk, CHUNK);
	}
}

static void depart(struct txq *q, struct rte_mbuf **packets, uint32_t n)
{
	struct port *port = &ports[q->port];

	q->pool = q->pool ?: packets[0]->pool;
	rte_spinlock_lock(&port->link);
	port->link_free_at = RTE_MAX(port->link_free_at, rte_rdtsc());
	for (uint32_t i = 0; i < n; i++) {
		port->link_free_at +=
			(uint64_t)((packets[i]->pkt_len + 24) * wire.cycles_per_tx_byte);
		q->departure[(q->tail + i) % RING] = port->link_free_at;
		check(q, packets[i], port->link_free_at);
	}
	rte_spinlock_unlock(&port->link);
}

/* Traffic that saturates is sampled, even beside paced traffic, so that it runs at full speed. */
static bool starts_paced(struct rte_mbuf *m)
{
	return wire.paced_ports && (m->port >= PORTS || is_paced(m->port * QUEUES));
}

static void stall(uint64_t cycles)
{
	for (uint64_t until = rte_rdtsc() + cycles; rte_rdtsc() < until;)
		;
}

uint16_t tx_burst(void *queue, struct rte_mbuf **in, uint16_t offered)
{
	struct txq *q = queue;

	complete(q);
	reclaim(q);
	uint32_t n = RTE_MIN((uint32_t)offered, RING - 1 - (q->tail - q->head));
	if (!n)
		return 0;
	for (uint32_t i = 0; i < n; i++)
		q->slot[(q->tail + i) % RING] = in[i];
	uint32_t doorbells = (n + CHUNK - 1) / CHUNK;
	if (wire.doorbell_cycles)
		stall(doorbells * wire.doorbell_cycles);
	if (starts_paced(in[0]) || wire.cycles_per_tx_byte || q->bursts++ % SAMPLE_PERIOD == 0)
		depart(q, in, n);
	q->tail += n;
	q->packets += n;
	q->doorbells += doorbells;
	return n;
}

void tx_release(struct txq *q)
{
	while (q->head != q->tail)
		rte_pktmbuf_free(q->slot[q->head++ % RING]);
	q->head = q->done = q->tail = 0; /* chunks must not straddle the end of the ring */
}
