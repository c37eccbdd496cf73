/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs a port's one discipline: paces it by the rate and the byte limit, and spreads what it
 * gives over the TX queues. It has one caller at a time.
 */
#pragma once

#include <rte_ring.h>

#include "qdisc/byte_limit.h"
#include "qdisc/discipline.h"
#include "qdisc/shaper.h"

#define WEFT_DISPATCH_BURST 64u

struct weft_dispatcher {
	struct weft_discipline *discipline;
	const struct weft_port *port;
	struct weft_qdisc_config config;
	uint64_t ticks_per_second;
	struct weft_shaper shaper;
	struct weft_byte_limit bql;
	uint32_t speed_mbps; /* that `bql` runs at; 0: it is off */
	bool held_back; /* by `bql` alone, at the last visit */

	/* Dequeued, and not yet taken by the device. They go first, so nothing is requeued. */
	unsigned staged_count;
	struct rte_mbuf *staged[WEFT_DISPATCH_BURST];

	/* For any thread to read. */
	uint32_t backlog, byte_limit;
};

/* Takes `discipline`, even on failure. `config` has its defaults filled in. */
struct weft_dispatcher *weft_dispatcher_create(const struct weft_port *port,
					       const struct weft_qdisc_config *config,
					       struct weft_discipline *discipline,
					       uint64_t ticks_per_second);
/* It must be empty. NULL is allowed. */
void weft_dispatcher_destroy(struct weft_dispatcher *dispatcher);

/* Admits `count` packets from the ring, and sends what is due. Returns whether any are left. */
bool weft_dispatcher_run(struct weft_dispatcher *dispatcher, struct rte_ring *ring, unsigned count,
			 uint64_t now, const struct weft_tx_counters *counters);

/* One packet in, or the next one out, without sending. */
void weft_dispatcher_push(struct weft_dispatcher *dispatcher, struct rte_mbuf *mbuf, uint64_t now,
			  const struct weft_tx_counters *counters);
struct rte_mbuf *weft_dispatcher_pop(struct weft_dispatcher *dispatcher,
				     const struct weft_tx_counters *counters);
