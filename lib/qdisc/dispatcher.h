/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The dispatcher runs a port's one discipline. It dequeues what the pacer allows, and sends each
 * packet on its TX queue. It has one caller at a time.
 */
#pragma once

#include <rte_ring.h>

#include "qdisc/pacer.h"

struct weft_dispatcher {
	/* Every worker that sends to the port reads the classifier. */
	struct weft_qdisc_classifier classifier;
	struct weft_pacer pacer;

	struct weft_discipline *discipline;
	const struct weft_port *port;
	unsigned admit_size; /* It admits this many packets between two attempts to send. */
	uint32_t backlog; /* Any thread may read this count of the packets that it holds. */

	/* These were dequeued, but the device has not taken them yet. Nothing is ever requeued. */
	unsigned staged_count;
	struct rte_mbuf *staged[WEFT_QDISC_BURST];
	uint8_t staged_txq[WEFT_QDISC_BURST];
};

/* `config` has its defaults filled in. It takes ownership of `discipline`, even on failure. */
struct weft_dispatcher *weft_dispatcher_create(const struct weft_port *port,
					       const struct weft_qdisc_config *config,
					       struct weft_discipline *discipline,
					       uint64_t ticks_per_second);
/* The dispatcher must be empty, or NULL. */
void weft_dispatcher_destroy(struct weft_dispatcher *dispatcher);

/*
 * Admits `count` packets from a ring of struct weft_qdisc_packet, and sends what is due. Returns
 * whether it still holds any.
 */
bool weft_dispatcher_run(struct weft_dispatcher *dispatcher, struct rte_ring *ring, unsigned count,
			 uint64_t now, const struct weft_tx_counters *counters);

/* Returns whether any packet waits for the port, rather than for the rate of its VLAN. */
static inline bool weft_dispatcher_is_backlogged(const struct weft_dispatcher *dispatcher)
{
	const struct weft_discipline *discipline = dispatcher->discipline;

	return dispatcher->staged_count || (discipline->backlog && !discipline->throttled);
}

/* Classifies and admits up to a burst of packets from another qdisc. It sends nothing. */
void weft_dispatcher_adopt(struct weft_dispatcher *dispatcher, struct weft_qdisc_packet *packets,
			   unsigned count, uint64_t now, const struct weft_tx_counters *counters);

/* Takes out the next packets, up to a burst. It returns 0 only when none are left. */
unsigned weft_dispatcher_flush(struct weft_dispatcher *dispatcher,
			       struct weft_qdisc_packet *packets,
			       const struct weft_tx_counters *counters);

/* Updates `backlog` after a change to the discipline, and returns it. */
uint32_t weft_dispatcher_publish(struct weft_dispatcher *dispatcher);
