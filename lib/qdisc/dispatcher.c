/* SPDX-License-Identifier: BSD-3-Clause */
#include "qdisc/dispatcher.h"

#include <stdlib.h>

#include "base/memory.h"
#include "qdisc/scarcity.h"

/* Sent for each burst admitted: enough to work off a backlog, few enough to keep a round short. */
enum {
	MOST_BURSTS = 4
};

struct weft_dispatcher *weft_dispatcher_create(const struct weft_port *port,
					       const struct weft_qdisc_config *config,
					       struct weft_discipline *discipline,
					       uint64_t ticks_per_second)
{
	struct weft_dispatcher *dispatcher = weft_zalloc(sizeof(*dispatcher));

	if (!dispatcher) {
		discipline->destroy(discipline);
		return NULL;
	}
	dispatcher->discipline = discipline;
	dispatcher->port = port;
	dispatcher->config = *config;
	dispatcher->ticks_per_second = ticks_per_second;
	weft_shaper_init(&dispatcher->shaper, config->rate, ticks_per_second);
	return dispatcher;
}

void weft_dispatcher_destroy(struct weft_dispatcher *dispatcher)
{
	if (dispatcher)
		dispatcher->discipline->destroy(dispatcher->discipline);
	free(dispatcher);
}

/* Returns the backlog. */
static uint32_t publish_state(struct weft_dispatcher *dispatcher)
{
	const uint32_t backlog = dispatcher->staged_count + dispatcher->discipline->backlog;
	const uint32_t byte_limit = dispatcher->speed_mbps ? dispatcher->bql.limit : 0;

	__atomic_store_n(&dispatcher->backlog, backlog, __ATOMIC_RELAXED);
	__atomic_store_n(&dispatcher->byte_limit, byte_limit, __ATOMIC_RELAXED);
	return backlog;
}

static void advance_clocks(struct weft_dispatcher *dispatcher, uint64_t now)
{
	/* A link comes up, or changes speed, long after its port has started. */
	const uint32_t speed =
		dispatcher->config.speed_mbps
			?: __atomic_load_n(&dispatcher->port->speed_mbps, __ATOMIC_RELAXED);

	if (unlikely(speed != dispatcher->speed_mbps)) {
		dispatcher->speed_mbps = speed;
		dispatcher->held_back = false;
		weft_byte_limit_init(&dispatcher->bql, speed, dispatcher->ticks_per_second);
	}
	if (speed)
		weft_byte_limit_advance(&dispatcher->bql, now, dispatcher->held_back);
	if (dispatcher->config.rate)
		weft_shaper_advance(&dispatcher->shaper, now, dispatcher->discipline->backlog);
}

/* Dequeues a burst, or as much of one as the clocks allow. */
static unsigned stage(struct weft_dispatcher *dispatcher, uint64_t now,
		      const struct weft_tx_counters *counters)
{
	struct weft_discipline *discipline = dispatcher->discipline;
	const bool shaped = dispatcher->config.rate, limited = dispatcher->speed_mbps;
	unsigned count = 0;

	while (count < WEFT_DISPATCH_BURST && discipline->backlog) {
		if (shaped && !weft_shaper_allows(&dispatcher->shaper))
			break;
		if (limited && !weft_byte_limit_allows(&dispatcher->bql)) {
			dispatcher->held_back = true;
			break;
		}

		struct rte_mbuf *mbuf = discipline->dequeue(discipline, now, counters);
		if (!mbuf)
			break;
		if (shaped)
			weft_shaper_charge(&dispatcher->shaper, mbuf->pkt_len);
		if (limited)
			weft_byte_limit_charge(&dispatcher->bql, mbuf->pkt_len);
		dispatcher->staged[count++] = mbuf;
	}
	return dispatcher->staged_count = count;
}

static struct weft_txq *txq_of(const struct weft_port *port, const struct rte_mbuf *mbuf)
{
	const uint8_t hint = weft_mark_get(mbuf) >> 8;

	return &port->txq[hint ? (hint - 1) % port->tx_queues : 0];
}

/* One burst for each TX queue that a staged packet names. Returns whether all were taken. */
static bool send_staged(struct weft_dispatcher *dispatcher, const struct weft_tx_counters *counters)
{
	struct rte_mbuf **staged = dispatcher->staged, *burst[WEFT_DISPATCH_BURST];
	struct rte_mbuf *refused[WEFT_DISPATCH_BURST];
	unsigned left = dispatcher->staged_count, refused_count = 0;

	while (left) {
		struct weft_txq *txq = txq_of(dispatcher->port, staged[0]);
		unsigned count = 0, others = 0;

		for (unsigned i = 0; i < left; i++) {
			if (txq_of(dispatcher->port, staged[i]) == txq)
				burst[count++] = staged[i];
			else
				staged[others++] = staged[i];
		}
		left = others;

		unsigned sent = weft_qdisc_send(counters, txq, burst, count);
		if (sent < count && dispatcher->speed_mbps)
			weft_byte_limit_correct(&dispatcher->bql, txq->ring_size);
		while (sent < count)
			refused[refused_count++] = burst[sent++];
	}
	for (unsigned i = 0; i < refused_count; i++)
		staged[i] = refused[i];
	dispatcher->staged_count = refused_count;
	return !refused_count;
}

static void transmit(struct weft_dispatcher *dispatcher, uint64_t now,
		     const struct weft_tx_counters *counters)
{
	dispatcher->held_back = false;
	for (unsigned bursts = 0; bursts < MOST_BURSTS; bursts++) {
		if (!dispatcher->staged_count && !stage(dispatcher, now, counters))
			break;
		if (!send_staged(dispatcher, counters))
			break;
	}
}

static void admit(struct weft_discipline *discipline, struct rte_ring *ring, unsigned count,
		  uint64_t now, const struct weft_tx_counters *counters)
{
	struct rte_mbuf *mbufs[WEFT_DISPATCH_BURST];
	const unsigned before = discipline->backlog;

	if (!rte_ring_sc_dequeue_bulk(ring, (void **)mbufs, count, NULL))
		return;

	const bool scarce = weft_buffers_scarce(before, mbufs[0]);
	for (unsigned i = 0; i < count; i++)
		discipline->enqueue(discipline, mbufs[i], now, counters);
	while (scarce && discipline->backlog > before)
		discipline->shed(discipline, counters);
}

bool weft_dispatcher_run(struct weft_dispatcher *dispatcher, struct rte_ring *ring, unsigned count,
			 uint64_t now, const struct weft_tx_counters *counters)
{
	/* Sending between bursts keeps a small limit from dropping what the device has room for. */
	const unsigned most = RTE_MIN(dispatcher->config.limit, WEFT_DISPATCH_BURST);

	advance_clocks(dispatcher, now);
	do {
		const unsigned burst = RTE_MIN(count, most);

		admit(dispatcher->discipline, ring, burst, now, counters);
		transmit(dispatcher, now, counters);
		count -= burst;
	} while (count);
	return publish_state(dispatcher);
}

void weft_dispatcher_push(struct weft_dispatcher *dispatcher, struct rte_mbuf *mbuf, uint64_t now,
			  const struct weft_tx_counters *counters)
{
	dispatcher->discipline->enqueue(dispatcher->discipline, mbuf, now, counters);
	publish_state(dispatcher);
}

struct rte_mbuf *weft_dispatcher_pop(struct weft_dispatcher *dispatcher,
				     const struct weft_tx_counters *counters)
{
	struct rte_mbuf **staged = dispatcher->staged, *mbuf = staged[0];

	if (dispatcher->staged_count)
		memmove(staged, staged + 1, --dispatcher->staged_count * sizeof(*staged));
	else
		mbuf = dispatcher->discipline->dequeue(dispatcher->discipline, WEFT_NEVER_LATE,
						       counters);
	publish_state(dispatcher);
	return mbuf;
}
