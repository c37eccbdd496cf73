/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A backlog is a lockless ring of packets that wait for a port. Any worker may enqueue. The one
 * that wins the running flag, called the drainer, sends for all of them: straight to a TX queue, or
 * through a dispatcher, which runs a discipline such as fq_codel.
 */
#include "qdisc/backlog.h"

#include <sched.h>
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_ring_peek_zc.h>

#include "base/memory.h"
#include "base/rcu.h"
#include "qdisc/scarcity.h"

enum {
	MOST_PASSES = 4, /* After these the drainer returns to its RX queues, and retries later. */
	MOST_SENT = 256, /* One call of the PMD gets at most this many packets. */
	STALL_SECONDS = 5, /* Linux's TX watchdog waits as long. */
	SPINS_BEFORE_YIELD = 1024,
};

/* These are the bits of a backlog's flag. */
enum {
	FLAG_RUNNING = 1,
	FLAG_BORROWED = 2,
};

#define NOT_IDLE UINT64_MAX

bool weft_backlog_init(struct weft_backlog *backlog, struct weft_txq *txq,
		       struct weft_dispatcher *dispatcher, unsigned limit)
{
	const size_t element = dispatcher ? sizeof(struct weft_qdisc_packet) : sizeof(void *);

	*backlog = (struct weft_backlog){
		.ring = weft_zalloc(rte_ring_get_memsize_elem(element, rte_align32pow2(limit + 1))),
		.txq = txq,
		.dispatcher = dispatcher,
		.drainer = WEFT_NO_DRAINER,
	};
	/*
	 * In rte_ring's default mode producers finish in turn, so a preempted one would hold up the
	 * others. Relaxed tail sync (RTS) avoids that.
	 */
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

/*
 * Packets become visible once all enqueues that overlap have ended. The last producer drains them
 * all.
 */
static unsigned ring_length(const struct weft_backlog *backlog)
{
	/* This is read first, so that it cannot be ahead of the producers' tail. */
	const uint32_t left = weft_backlog_left(backlog);

	return position_of(&backlog->ring->rts_prod.tail) - left;
}

unsigned weft_backlog_length(const struct weft_backlog *backlog)
{
	const struct weft_dispatcher *dispatcher = backlog->dispatcher;

	return ring_length(backlog) + (dispatcher ? weft_observe(dispatcher->backlog) : 0);
}

unsigned weft_backlog_enqueue(struct weft_backlog *backlog, struct rte_mbuf **mbufs, unsigned count,
			      unsigned txq)
{
	struct weft_qdisc_packet packets[MOST_SENT];

	if (!count)
		return 0;
	if (backlog->dispatcher) {
		count = RTE_MIN(count, (unsigned)MOST_SENT);
		weft_qdisc_classify(&backlog->dispatcher->classifier, mbufs, count, txq, packets);
		return rte_ring_mp_rts_enqueue_burst_elem(backlog->ring, packets, sizeof(*packets),
							  count, NULL);
	}
	/* A discipline chooses what to drop when buffers are scarce, but a ring can only refuse. */
	if (rte_ring_get_capacity(backlog->ring) > WEFT_DEFAULT_LIMIT &&
	    weft_buffers_scarce(ring_length(backlog), mbufs[0]))
		return 0;
	return rte_ring_mp_rts_enqueue_burst(backlog->ring, (void **)mbufs, count, NULL);
}

/* Takes out the next packets, up to a burst. It returns 0 only when none are left. */
static unsigned flush(struct weft_backlog *backlog, struct weft_qdisc_packet *packets,
		      const struct weft_tx_counters *counters)
{
	const unsigned count = RTE_MIN(ring_length(backlog), WEFT_QDISC_BURST);
	struct rte_mbuf *mbufs[WEFT_QDISC_BURST];

	if (backlog->dispatcher)
		return weft_dispatcher_flush(backlog->dispatcher, packets, counters)
			       ?: rte_ring_sc_dequeue_bulk_elem(backlog->ring, packets,
								sizeof(*packets), count, NULL);
	if (!rte_ring_sc_dequeue_bulk(backlog->ring, (void **)mbufs, count, NULL))
		return 0;
	for (unsigned i = 0; i < count; i++)
		packets[i] = (struct weft_qdisc_packet){mbufs[i], .txq = backlog->txq->index};
	return count;
}

void weft_backlog_purge(struct weft_backlog *backlog, enum weft_qdisc_drop_reason reason,
			const struct weft_tx_counters *counters)
{
	struct weft_qdisc_packet packets[WEFT_QDISC_BURST];

	/* Counting down ends the loop even if workers keep enqueuing. */
	for (int left = weft_backlog_length(backlog); left > 0;) {
		const unsigned count = flush(backlog, packets, counters);

		for (unsigned i = 0; i < count; i++)
			weft_qdisc_drop(counters, &packets[i].mbuf, 1, reason);
		left -= count;
	}
}

/*
 * Returns 0 if the worker has won the flag, and otherwise the flag's bits. Both winning and
 * releasing write the flag, even when they fail, so they are ordered. If a producer loses, the
 * winner's release follows that, and the look at the ring after it sees what the producer enqueued.
 */
static uint8_t contend(struct weft_backlog *backlog, unsigned worker)
{
	const uint8_t flag = __atomic_fetch_or(&backlog->flag, FLAG_RUNNING, __ATOMIC_ACQ_REL);

	if (!flag)
		__atomic_store_n(&backlog->drainer, worker, __ATOMIC_RELAXED);
	return flag;
}

/* Returns whether the ring has packets, whose producers may have lost the flag and gone. */
static bool release_flag(struct weft_backlog *backlog)
{
	(void)__atomic_exchange_n(&backlog->flag, 0, __ATOMIC_ACQ_REL);
	return ring_length(backlog);
}

/* A wait is long only if the other thread was preempted, and it may then need this very CPU. */
static void relax(unsigned spins)
{
	if (spins < SPINS_BEFORE_YIELD)
		rte_pause();
	else
		sched_yield();
}

/* Takes the running flag for a change of configuration, and waits for it if necessary. */
void weft_backlog_borrow(struct weft_backlog *backlog)
{
	for (unsigned spins = 0;; relax(spins++)) {
		uint8_t unheld = 0;

		if (__atomic_compare_exchange_n(&backlog->flag, &unheld,
						FLAG_RUNNING | FLAG_BORROWED, false,
						__ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
			break;
	}
	/* The borrower may add packets, so nothing bypasses the qdisc until it has run again. */
	weft_publish(backlog->idle_at, NOT_IDLE);
}

void weft_backlog_give_back(struct weft_backlog *backlog)
{
	release_flag(backlog);
}

void weft_backlog_transfer(struct weft_backlog *from, struct weft_backlog *to,
			   const struct weft_tx_counters *counters)
{
	struct weft_qdisc_packet packets[WEFT_QDISC_BURST];

	weft_backlog_borrow(from);

	/* An enqueue that is under way can hide the caller's own packets from it. */
	const uint32_t entered = weft_backlog_entered(from);
	for (unsigned spins = 0; (int32_t)(position_of(&from->ring->rts_prod.tail) - entered) < 0;)
		relax(spins++);

	if (weft_backlog_length(from)) {
		unsigned count;

		weft_backlog_borrow(to);
		while ((count = flush(from, packets, counters)))
			weft_dispatcher_adopt(to->dispatcher, packets, count, rte_rdtsc(),
					      counters);
		weft_backlog_give_back(to);
	}
	weft_backlog_give_back(from);
}

/* Peeks, sends, and commits what the device took. Returns whether it refused any. */
static bool send_from_ring(struct weft_backlog *backlog, unsigned count,
			   const struct weft_tx_counters *counters)
{
	struct rte_ring_zc_data peeked;
	struct rte_mbuf *joined[MOST_SENT];

	count = RTE_MIN(count, (unsigned)MOST_SENT);
	if (!rte_ring_dequeue_zc_bulk_start(backlog->ring, count, &peeked, NULL))
		return false;

	struct rte_mbuf **mbufs = peeked.ptr1;
	const unsigned first = peeked.n1;

	/* Where the ring wraps, a copy is cheaper than a second doorbell. */
	if (unlikely(first < count)) {
		mbufs = memcpy(joined, peeked.ptr1, first * sizeof(*mbufs));
		memcpy(joined + first, peeked.ptr2, (count - first) * sizeof(*mbufs));
	}

	const unsigned sent = RTE_MAX(weft_qdisc_send(counters, backlog->txq, mbufs, count), 0);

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

static bool dispatch(struct weft_backlog *backlog, unsigned count,
		     const struct weft_tx_counters *counters)
{
	struct weft_dispatcher *dispatcher = backlog->dispatcher;
	const bool blocked =
		weft_dispatcher_run(dispatcher, backlog->ring, count, rte_rdtsc(), counters);

	weft_publish(backlog->idle_at, weft_dispatcher_is_backlogged(dispatcher)
					       ? NOT_IDLE
					       : weft_backlog_left(backlog));
	return blocked;
}

/* The caller holds the flag. Returns whether packets must wait, for the device or for a rate. */
static bool run(struct weft_backlog *backlog, const struct weft_tx_counters *counters)
{
	/* Counting first lets the checks below see every packet older than those counted. */
	const unsigned count = ring_length(backlog);

	if (unlikely((backlog->ahead && weft_observe(backlog->ahead->dispatcher->backlog)) ||
		     weft_observe(backlog->closed)))
		return true;

	const uint64_t sent_before = counters->port->packets;
	const bool blocked = backlog->dispatcher ? dispatch(backlog, count, counters)
						 : send_from_ring(backlog, count, counters);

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
		const uint8_t lost = contend(backlog, worker);

		if (lost)
			return lost & FLAG_BORROWED;

		const bool blocked = run(backlog, counters);
		const bool more = release_flag(backlog);

		if (blocked || !more)
			return blocked;
	}
	return true;
}

bool weft_backlog_displace(struct weft_backlog *backlog, struct rte_mbuf *mbuf, unsigned worker,
			   const struct weft_tx_counters *counters)
{
	struct rte_mbuf *oldest;

	if (backlog->dispatcher || contend(backlog, worker))
		return false;
	if (rte_ring_sc_dequeue(backlog->ring, (void **)&oldest) == 0)
		weft_qdisc_drop(counters, &oldest, 1, WEFT_DROP_QDISC_FULL);

	const bool queued = rte_ring_mp_rts_enqueue_bulk(backlog->ring, (void **)&mbuf, 1, NULL);
	release_flag(backlog);
	return queued;
}

void weft_backlog_abandon(struct weft_backlog *backlog, unsigned worker,
			  const struct weft_tx_counters *counters)
{
	const uint32_t drainer = __atomic_load_n(&backlog->drainer, __ATOMIC_RELAXED);

	if (drainer != worker && drainer != WEFT_NO_DRAINER)
		return;
	while (!contend(backlog, worker)) {
		weft_backlog_purge(backlog, WEFT_DROP_QDISC_FLUSHED, counters);
		backlog->stuck_since = 0;
		if (!release_flag(backlog))
			break;
	}
}
