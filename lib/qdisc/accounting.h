/* SPDX-License-Identifier: BSD-3-Clause */
/* The two ways out for a queued packet, and their accounting. */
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

/* Where the calling thread counts, in all and for one port. */
struct weft_tx_counters {
	struct weft_counters *thread;
	struct weft_qdisc_stats *port;
};

static inline void weft_qdisc_count_sent(struct weft_qdisc_stats *stats, const struct weft_txq *txq,
					 unsigned sent)
{
	weft_count(&stats->packets, sent);
	weft_count(&stats->doorbells, (sent + txq->doorbell_size - 1) / txq->doorbell_size);
}

/* Both take packets that count as `held`. Sending returns how many the device took. */
unsigned weft_qdisc_send(const struct weft_tx_counters *counters, struct weft_txq *txq,
			 struct rte_mbuf **mbufs, unsigned count);
void weft_qdisc_drop(const struct weft_tx_counters *counters, struct rte_mbuf **mbufs,
		     unsigned count, enum weft_qdisc_drop_reason reason);

/* Adds what another thread is counting to `sum`. */
void weft_qdisc_stats_add(struct weft_qdisc_stats *sum, const struct weft_qdisc_stats *part);
