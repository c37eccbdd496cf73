/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A backlog is a lockless ring on which any worker enqueues. Whoever wins its running flag drains
 * it in bulk, either straight into one TX queue or through a dispatcher. A worker that loses the
 * flag does not wait. tests/unit/qdisc/running_flag.pml models the protocol.
 */
#pragma once

#include "qdisc/dispatcher.h"

#define WEFT_NO_DRAINER UINT32_MAX

struct weft_backlog {
	/* It holds mbufs for `txq`, or struct weft_qdisc_packet if there is a dispatcher. */
	struct rte_ring *ring;
	struct weft_txq *txq;
	struct weft_dispatcher *dispatcher;
	const struct weft_backlog *ahead; /* If this is set, its packets must all leave first. */
	bool exclusive; /* Only one worker uses the backlog and its TX queue. */
	bool closed; /* Its packets are passing to a new qdisc, so it must send no more. */

	uint8_t flag __rte_cache_aligned;
	uint32_t drainer; /* This worker was the last to win the flag. */
	/* The device has taken nothing since this TSC value, unless it is 0. */
	uint64_t stuck_since;
	/* Nothing waits for the port for as long as the ring's head stays at this position. */
	uint64_t idle_at;
};

/*
 * Give either a TX queue or a dispatcher, which the backlog then owns. It returns false when memory
 * runs out. Call weft_backlog_fini() in either case, once the backlog is empty.
 */
bool weft_backlog_init(struct weft_backlog *backlog, struct weft_txq *txq,
		       struct weft_dispatcher *dispatcher, unsigned limit);
void weft_backlog_fini(struct weft_backlog *backlog);

/*
 * Returns how many packets fitted, and a drain must follow. A dispatcher will send them on the TX
 * queue with the index `txq`.
 */
unsigned weft_backlog_enqueue(struct weft_backlog *backlog, struct rte_mbuf **mbufs, unsigned count,
			      unsigned txq);

/*
 * Drops the oldest packet of a plain FIFO that is full, and queues this one. It fails if another
 * worker holds the flag or takes the room. Either way, the caller must drain afterwards.
 */
bool weft_backlog_displace(struct weft_backlog *backlog, struct rte_mbuf *mbuf, unsigned worker,
			   const struct weft_tx_counters *counters);

/* Sends what it can, unless another worker is doing so. True means that the caller must retry. */
bool weft_backlog_drain(struct weft_backlog *backlog, unsigned worker,
			const struct weft_tx_counters *counters);

/* Drops every packet, unless a worker other than this one, which has left, will retry them. */
void weft_backlog_abandon(struct weft_backlog *backlog, unsigned worker,
			  const struct weft_tx_counters *counters);

/*
 * A change of configuration borrows the flag, and waits for it if it must. The borrower does not
 * drain, so workers that lose the flag to it are told to retry.
 */
void weft_backlog_borrow(struct weft_backlog *backlog);
void weft_backlog_give_back(struct weft_backlog *backlog);

/* Moves every packet, in order, from a closed backlog into the dispatcher of another. */
void weft_backlog_transfer(struct weft_backlog *from, struct weft_backlog *to,
			   const struct weft_tx_counters *counters);

/* Drops every packet. The caller holds the flag, or is the only thread that can reach it. */
void weft_backlog_purge(struct weft_backlog *backlog, enum weft_qdisc_drop_reason reason,
			const struct weft_tx_counters *counters);

/* Any thread may call the rest. */

unsigned weft_backlog_length(const struct weft_backlog *backlog);

/* These are running counts of the packets that have entered and left the ring. */
uint32_t weft_backlog_entered(const struct weft_backlog *backlog);
uint32_t weft_backlog_left(const struct weft_backlog *backlog);

/* If so, all that was enqueued has reached the device, or waits only for the rate of its VLAN. */
static inline bool weft_backlog_is_idle(const struct weft_backlog *backlog)
{
	return __atomic_load_n(&backlog->idle_at, __ATOMIC_ACQUIRE) ==
	       weft_backlog_entered(backlog);
}
