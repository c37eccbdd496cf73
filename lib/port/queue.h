/* SPDX-License-Identifier: BSD-3-Clause */
/* The hot path's side of a port. A queue has one user at a time. */
#pragma once

#include <rte_mbuf.h>

#include "port/port.h"

struct weft_rxq {
	struct weft_port *port;
	uint16_t index;
	uint16_t ring_size;
	uint64_t packets;
} __rte_cache_aligned;

struct weft_txq {
	struct weft_port *port;
	uint16_t index;
	uint16_t ring_size;
	uint16_t doorbell_size; /* the most packets that one doorbell announces */
	uint64_t packets;
} __rte_cache_aligned;

/*
 * Up to `room` frames, 8 to 64, each in one segment and with its checksums complete.
 * Counts `received`, and what it drops.
 */
unsigned weft_rxq_poll(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned room,
		       struct weft_counters *counters);

/*
 * One rte_eth_tx_burst() of single-segment frames, from any pool. Returns how many it consumed,
 * and counts those as `sent` or dropped. The rest stay the caller's, in `mbufs`, in order.
 */
unsigned weft_txq_send(struct weft_txq *queue, struct rte_mbuf **mbufs, unsigned count,
		       struct weft_counters *counters);
