/* SPDX-License-Identifier: BSD-3-Clause */
/* A queued packet is either sent or dropped. These functions do both, and count it. */
#pragma once

#include <weft/qdisc.h>

#include "port/queue.h"

enum weft_qdisc_drop_reason {
	WEFT_DROP_QDISC_FULL = WEFT_DROPS_OF_QDISC,
	WEFT_DROP_QDISC_CODEL,
	WEFT_DROP_TX_STALLED,
	WEFT_DROP_QDISC_FLUSHED,
	WEFT_DROP_TX_CLOSED,
};

/* The calling thread counts in these. */
struct weft_tx_counters {
	struct weft_counters *thread;
	struct weft_qdisc_stats *port;
	struct weft_qdisc_stats *vlan; /* This is NULL except within a shaped VLAN's qdisc. */
};

static inline void weft_qdisc_count_sent(struct weft_qdisc_stats *stats, const struct weft_txq *txq,
					 unsigned sent)
{
	weft_count(&stats->packets, sent);
	weft_count(&stats->doorbells, (sent + txq->doorbell_size - 1) / txq->doorbell_size);
}

/* The packets given to the next two functions must have been counted as `held`. */

/*
 * Returns how many packets the device took, or -EBUSY without waiting if another worker is sending
 * on this TX queue.
 */
int weft_qdisc_send(const struct weft_tx_counters *counters, struct weft_txq *txq,
		    struct rte_mbuf **mbufs, unsigned count);
void weft_qdisc_drop(const struct weft_tx_counters *counters, struct rte_mbuf **mbufs,
		     unsigned count, enum weft_qdisc_drop_reason reason);

void weft_qdisc_count_mark(const struct weft_tx_counters *counters);

/* Adds `part`, in which another thread may be counting, to `sum`. */
void weft_qdisc_stats_add(struct weft_qdisc_stats *sum, const struct weft_qdisc_stats *part);
