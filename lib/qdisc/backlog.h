/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The ring qdisc. Producers enqueue on a lockless ring, and whoever wins the running flag drains
 * it in bulk: straight into one TX queue, or through a dispatcher. The protocol's model is
 * tests/unit/qdisc/running_flag.pml.
 */
#pragma once

#include "qdisc/dispatcher.h"

#define WEFT_NO_DRAINER UINT32_MAX

struct weft_backlog {
	struct rte_ring *ring;
	struct weft_txq *txq;
	struct weft_dispatcher *dispatcher; /* or NULL; the backlog's to destroy */
	bool exclusive;

	bool running __rte_cache_aligned;
	uint32_t drainer; /* the last worker to win the flag */
	uint64_t stuck_since; /* the TSC when the device began to take nothing, or 0 */
};

/* Returns false for want of memory. Finish it either way; it must then be empty. */
bool weft_backlog_init(struct weft_backlog *backlog, struct weft_txq *txq, unsigned limit,
		       bool exclusive);
void weft_backlog_fini(struct weft_backlog *backlog);

/* Returns how many fitted. A drain must follow. */
static inline unsigned weft_backlog_enqueue(struct weft_backlog *backlog, struct rte_mbuf **mbufs,
					    unsigned count)
{
	return rte_ring_mp_rts_enqueue_burst(backlog->ring, (void **)mbufs, count, NULL);
}

/* Sends what it can, unless another worker is doing so. True: the caller must call again. */
bool weft_backlog_drain(struct weft_backlog *backlog, unsigned worker,
			const struct weft_tx_counters *counters);

/* Drops it all, unless a worker other than this one, which has left, looks after it. */
void weft_backlog_abandon(struct weft_backlog *backlog, unsigned worker,
			  const struct weft_tx_counters *counters);

/* For the only thread that can drain: the next packet or NULL, and dropping all of them. */
struct rte_mbuf *weft_backlog_pop(struct weft_backlog *backlog,
				  const struct weft_tx_counters *counters);
void weft_backlog_purge(struct weft_backlog *backlog, enum weft_qdisc_drop_reason reason,
			const struct weft_tx_counters *counters);

/* For any thread: packets waiting, and running counts of those that entered and left the ring. */
unsigned weft_backlog_length(const struct weft_backlog *backlog);
uint32_t weft_backlog_entered(const struct weft_backlog *backlog);
uint32_t weft_backlog_left(const struct weft_backlog *backlog);
