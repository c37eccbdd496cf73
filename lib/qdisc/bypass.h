/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A qdisc that is empty, and whose rate and byte limit have room, would pass a burst on at once.
 * So a worker skips it, as Linux does with TCQ_F_CAN_BYPASS, and sends on its own TX queue. Workers
 * do this in parallel, and share only the pacer's token buckets.
 */
#pragma once

#include "qdisc/backlog.h"

/*
 * Sends a burst past a backlog that has a dispatcher, if that is allowed for the whole burst.
 * Returns how many packets the device took. The caller must queue the rest.
 */
unsigned weft_qdisc_bypass(struct weft_backlog *backlog, struct weft_txq *txq,
			   struct rte_mbuf **mbufs, unsigned count,
			   const struct weft_tx_counters *counters);
