/* SPDX-License-Identifier: BSD-3-Clause */
#include "qdisc/backlog.h"

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_ring_peek_zc.h>

#include "base/memory.h"

enum {
	MOST_PASSES = 4, /* then the winner goes back to its RX queues, and retries next round */
	MOST_SENT = 256, /* in one burst */
	STALL_SECONDS = 5, /* as Linux's TX watchdog */
};

bool weft_backlog_init(struct weft_backlog *backlog, struct weft_txq *txq, unsigned limit,
		       bool exclusive)
{
	*backlog = (struct weft_backlog){
		.ring = weft_zalloc(rte_ring_get_memsize(rte_align32pow2(limit + 1))),
		.txq = txq,
		.exclusive = exclusive,
		.drainer = WEFT_NO_DRAINER,
	};
	/* By default producers finish in turn, so one preemption can leave them in a convoy. */
	return backlog->ring &&
	       rte_ring_init(backlog->ring, "qdisc", limit,
			     RING_F_EXACT_SZ | RING_F_MP_RTS_ENQ | RING_F_SC_DEQ) == 0;
}

void weft_backlog_fini(struct weft_backlog *backlog)
{
	weft_dispatcher_destroy(backlog->dispatcher);
	free(backlog->ring);
}

static uint32_t position_of(const volatile union __rte_ring_rts_poscnt *end)
{
	const union __rte_ring_rts_poscnt now = {
		.raw = __atomic_load_n(&end->raw, __ATOMIC_ACQUIRE)};

	return now.val.pos;
}

uint32_t weft_backlog_entered(const struct weft_backlog *backlog)
{
	return position_of(&backlog->ring->rts_prod.head);
}

uint32_t weft_backlog_left(const struct weft_backlog *backlog)
{
	return __atomic_load_n(&backlog->ring->cons.tail, __ATOMIC_ACQUIRE);
}

/* Packets show once all enqueues that overlap have ended. The last producer drains them all. */
static unsigned ring_length(const struct weft_backlog *backlog)
{
	const uint32_t left = weft_backlog_left(backlog); /* first, so that it cannot be ahead */

	return position_of(&backlog->ring->rts_prod.tail) - left;
}

unsigned weft_backlog_length(const struct weft_backlog *backlog)
{
	const struct weft_dispatcher *dispatcher = backlog->dispatcher;

	return ring_length(backlog) +
	       (dispatcher ? __atomic_load_n(&dispatcher->backlog, __ATOMIC_RELAXED) : 0);
}

struct rte_mbuf *weft_backlog_pop(struct weft_backlog *backlog,
				  const struct weft_tx_counters *counters)
{
	struct rte_mbuf *mbuf = NULL;

	if (backlog->dispatcher)
		mbuf = weft_dispatcher_pop(backlog->dispatcher, counters);
	if (!mbuf)
		rte_ring_sc_dequeue(backlog->ring, (void **)&mbuf);
	return mbuf;
}

void weft_backlog_purge(struct weft_backlog *backlog, enum weft_qdisc_drop_reason reason,
			const struct weft_tx_counters *counters)
{
	for (unsigned count = weft_backlog_length(backlog); count; count--) {
		struct rte_mbuf *mbuf = weft_backlog_pop(backlog, counters);

		weft_qdisc_drop(counters, &mbuf, 1, reason);
	}
}

/*
 * Both are exchanges, so they are ordered on the flag. If a producer's comes first and fails, the
 * winner's release reads from it, and the look that follows sees what the producer enqueued.
 */
static bool win_flag(struct weft_backlog *backlog, unsigned worker)
{
	if (__atomic_exchange_n(&backlog->running, true, __ATOMIC_ACQ_REL))
		return false;
	__atomic_store_n(&backlog->drainer, worker, __ATOMIC_RELAXED);
	return true;
}

/* Returns whether the ring has packets, whose producers may have lost the flag and gone. */
static bool release_flag(struct weft_backlog *backlog)
{
	(void)__atomic_exchange_n(&backlog->running, false, __ATOMIC_ACQ_REL);
	return ring_length(backlog);
}

/* Peeks, sends, and commits what the device took. Returns whether it refused any. */
static bool send_from_ring(struct weft_backlog *backlog, const struct weft_tx_counters *counters)
{
	struct rte_ring_zc_data peeked;
	struct rte_mbuf *joined[MOST_SENT];
	const unsigned count = RTE_MIN(ring_length(backlog), (unsigned)MOST_SENT);

	if (!rte_ring_dequeue_zc_bulk_start(backlog->ring, count, &peeked, NULL))
		return false;

	struct rte_mbuf **mbufs = peeked.ptr1;
	const unsigned first = peeked.n1;

	/* Where the ring wraps, a copy is cheaper than a second doorbell. */
	if (unlikely(first < count)) {
		mbufs = memcpy(joined, peeked.ptr1, first * sizeof(*mbufs));
		memcpy(joined + first, peeked.ptr2, (count - first) * sizeof(*mbufs));
	}

	const unsigned sent = weft_qdisc_send(counters, backlog->txq, mbufs, count);

	/* The port may have swapped a refused frame for a copy. */
	for (unsigned i = sent; mbufs == joined && i < count; i++)
		*(i < first ? (void **)peeked.ptr1 + i : (void **)peeked.ptr2 + i - first) =
			joined[i];
	rte_ring_dequeue_zc_finish(backlog->ring, sent);
	return sent < count;
}

/* A port whose link is down must not keep a worker awake, or send stale packets much later. */
static bool is_stalled(struct weft_backlog *backlog)
{
	const uint64_t now = rte_rdtsc();

	if (!backlog->stuck_since)
		backlog->stuck_since = now;
	return now > backlog->stuck_since + STALL_SECONDS * rte_get_tsc_hz();
}

/* Under the flag. Returns whether packets must wait for the device or for a clock. */
static bool run(struct weft_backlog *backlog, const struct weft_tx_counters *counters)
{
	const uint64_t sent_before = counters->port->packets;
	const bool blocked =
		backlog->dispatcher
			? weft_dispatcher_run(backlog->dispatcher, backlog->ring,
					      ring_length(backlog), rte_rdtsc(), counters)
			: send_from_ring(backlog, counters);

	if (!blocked || counters->port->packets != sent_before) {
		backlog->stuck_since = 0;
		return blocked;
	}
	if (!is_stalled(backlog))
		return true;
	weft_backlog_purge(backlog, WEFT_DROP_TX_STALLED, counters);
	backlog->stuck_since = 0;
	return false;
}

bool weft_backlog_drain(struct weft_backlog *backlog, unsigned worker,
			const struct weft_tx_counters *counters)
{
	for (unsigned pass = 0; pass < MOST_PASSES; pass++) {
		if (!win_flag(backlog, worker))
			return false;

		const bool blocked = run(backlog, counters);
		const bool more = release_flag(backlog);

		if (blocked || !more)
			return blocked;
	}
	return true;
}

void weft_backlog_abandon(struct weft_backlog *backlog, unsigned worker,
			  const struct weft_tx_counters *counters)
{
	const uint32_t drainer = __atomic_load_n(&backlog->drainer, __ATOMIC_RELAXED);

	if (drainer != worker && drainer != WEFT_NO_DRAINER)
		return;
	while (win_flag(backlog, worker)) {
		weft_backlog_purge(backlog, WEFT_DROP_QDISC_FLUSHED, counters);
		backlog->stuck_since = 0;
		if (!release_flag(backlog))
			break;
	}
}
