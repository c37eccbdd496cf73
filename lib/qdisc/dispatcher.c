/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The dispatcher runs a port's queueing discipline, on one worker at a time. It admits packets from
 * the port's ring to the discipline, and dequeues as many as the rate and the byte queue limit
 * allow. A dequeued packet is `staged` until the NIC takes it, and is never requeued.
 */
#include "qdisc/dispatcher.h"

#include <stdlib.h>

#include <rte_random.h>

#include "base/memory.h"
#include "base/rcu.h"
#include "qdisc/scarcity.h"

/* Sending this many bursts for each one admitted works off a backlog, yet keeps a round short. */
#define MOST_BURSTS 4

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
	dispatcher->classifier = (struct weft_qdisc_classifier){
		.by_flow = config->kind == WEFT_QDISC_FQ_CODEL,
		.by_dscp = config->kind == WEFT_QDISC_PRIO,
		.tx_queues = port->tx_queues,
		.seed = rte_rand(),
	};
	weft_pacer_init(&dispatcher->pacer, port, config, ticks_per_second);
	dispatcher->discipline = discipline;
	dispatcher->port = port;
	/* Otherwise a small limit would drop packets that the device has room for. */
	dispatcher->admit_size = RTE_MIN(config->limit, WEFT_QDISC_BURST);
	return dispatcher;
}

void weft_dispatcher_destroy(struct weft_dispatcher *dispatcher)
{
	if (dispatcher)
		dispatcher->discipline->destroy(dispatcher->discipline);
	free(dispatcher);
}

uint32_t weft_dispatcher_publish(struct weft_dispatcher *dispatcher)
{
	const uint32_t backlog = dispatcher->staged_count + dispatcher->discipline->backlog;

	weft_publish(dispatcher->backlog, backlog);
	return backlog;
}

/* Dequeues a burst, or as much of one as the pacer allows. Returns whether that was anything. */
static bool stage(struct weft_dispatcher *dispatcher, uint64_t now,
		  const struct weft_tx_counters *counters)
{
	struct weft_discipline *discipline = dispatcher->discipline;
	struct weft_pacer *pacer = &dispatcher->pacer;
	struct weft_qdisc_packet packets[WEFT_QDISC_BURST];

	if (!discipline->backlog)
		return false;

	const struct weft_tx_budget budget = weft_pacer_budget(pacer, now, true);
	struct weft_tx_budget left = budget;
	const unsigned count =
		discipline->dequeue(discipline, packets, WEFT_QDISC_BURST, &left, now, counters);
	const struct weft_tx_budget spent = {budget.bytes - left.bytes,
					     budget.wire_bytes - left.wire_bytes};

	pacer->held_back =
		left.wire_bytes <= 0 && left.bytes > 0 && weft_dispatcher_is_backlogged(dispatcher);
	if (!count)
		return false;
	weft_pacer_charge(pacer, now, true, spent);
	weft_byte_limit_sample(&pacer->bql, count, spent.wire_bytes);
	for (unsigned i = 0; i < count; i++) {
		dispatcher->staged[i] = packets[i].mbuf;
		dispatcher->staged_txq[i] = packets[i].txq;
	}
	dispatcher->staged_count = count;
	return true;
}

/*
 * Among the staged packets from `first` on, brings those for the same TX queue as that one to the
 * front. Each queue's packets stay in order. Returns how many are for this queue.
 */
static unsigned group_by_txq(struct weft_dispatcher *dispatcher, unsigned first)
{
	struct rte_mbuf **mbufs = dispatcher->staged + first, *others[WEFT_QDISC_BURST];
	uint8_t *txqs = dispatcher->staged_txq + first, other_txqs[WEFT_QDISC_BURST];
	const unsigned count = dispatcher->staged_count - first;
	const uint8_t txq = txqs[0];
	unsigned same = 0, other = 0;

	/* If every index equals the next, they are all the same. */
	if (!memcmp(txqs, txqs + 1, count - 1))
		return count;
	for (unsigned i = 0; i < count; i++) {
		if (txqs[i] == txq) {
			mbufs[same++] = mbufs[i];
		} else {
			others[other] = mbufs[i];
			other_txqs[other++] = txqs[i];
		}
	}
	memcpy(mbufs + same, others, other * sizeof(*mbufs));
	memcpy(txqs + same, other_txqs, other);
	return same;
}

/* Sends one burst to each TX queue that a staged packet names. Returns whether all were taken. */
static bool send_staged(struct weft_dispatcher *dispatcher, uint64_t now,
			const struct weft_tx_counters *counters)
{
	struct rte_mbuf **staged = dispatcher->staged;
	unsigned kept = 0;

	for (unsigned first = 0, count; first < dispatcher->staged_count; first += count) {
		struct weft_txq *txq = &dispatcher->port->txq[dispatcher->staged_txq[first]];

		count = group_by_txq(dispatcher, first);

		const int sent = weft_qdisc_send(counters, txq, staged + first, count);
		const unsigned refused = count - RTE_MAX(sent, 0);
		if (!refused)
			continue;
		if (sent != -EBUSY)
			weft_pacer_refused(&dispatcher->pacer, now, txq->ring_size);
		memmove(staged + kept, staged + first + count - refused, refused * sizeof(*staged));
		memset(dispatcher->staged_txq + kept, txq->index, refused);
		kept += refused;
	}
	dispatcher->staged_count = kept;
	return !kept;
}

static void transmit(struct weft_dispatcher *dispatcher, uint64_t now,
		     const struct weft_tx_counters *counters)
{
	dispatcher->pacer.held_back = false;
	for (unsigned bursts = 0; bursts < MOST_BURSTS; bursts++) {
		if (!dispatcher->staged_count && !stage(dispatcher, now, counters))
			break;
		if (!send_staged(dispatcher, now, counters))
			break;
	}
}

static void admit(struct weft_discipline *discipline, struct rte_ring *ring, unsigned count,
		  uint64_t now, const struct weft_tx_counters *counters)
{
	struct weft_qdisc_packet packets[WEFT_QDISC_BURST];
	const unsigned before = discipline->backlog;

	if (!rte_ring_sc_dequeue_bulk_elem(ring, packets, sizeof(*packets), count, NULL))
		return;

	const bool scarce = weft_buffers_scarce(before, packets[0].mbuf);
	discipline->enqueue(discipline, packets, count, now, counters);
	while (scarce && discipline->backlog > before)
		discipline->shed(discipline, counters);
}

bool weft_dispatcher_run(struct weft_dispatcher *dispatcher, struct rte_ring *ring, unsigned count,
			 uint64_t now, const struct weft_tx_counters *counters)
{
	weft_pacer_visit(&dispatcher->pacer, now, weft_dispatcher_is_backlogged(dispatcher));
	do {
		const unsigned burst = RTE_MIN(count, dispatcher->admit_size);

		admit(dispatcher->discipline, ring, burst, now, counters);
		transmit(dispatcher, now, counters);
		count -= burst;
	} while (count);
	return weft_dispatcher_publish(dispatcher);
}

void weft_dispatcher_adopt(struct weft_dispatcher *dispatcher, struct weft_qdisc_packet *packets,
			   unsigned count, uint64_t now, const struct weft_tx_counters *counters)
{
	for (unsigned i = 0; i < count; i++)
		weft_qdisc_classify(&dispatcher->classifier, &packets[i].mbuf, 1, packets[i].txq,
				    &packets[i]);
	weft_pacer_visit(&dispatcher->pacer, now, weft_dispatcher_is_backlogged(dispatcher));
	dispatcher->discipline->enqueue(dispatcher->discipline, packets, count, now, counters);
	weft_dispatcher_publish(dispatcher);
}

unsigned weft_dispatcher_flush(struct weft_dispatcher *dispatcher,
			       struct weft_qdisc_packet *packets,
			       const struct weft_tx_counters *counters)
{
	unsigned count = dispatcher->staged_count;

	for (unsigned i = 0; i < count; i++)
		packets[i] = (struct weft_qdisc_packet){dispatcher->staged[i],
							.txq = dispatcher->staged_txq[i]};
	if (!count)
		count = weft_discipline_flush(dispatcher->discipline, packets, counters);
	dispatcher->staged_count = 0;
	weft_dispatcher_publish(dispatcher);
	return count;
}
