/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue discipline decides which packets wait and which leaves next. It has one caller at a
 * time, and neither device nor clock: times are in the caller's ticks.
 */
#pragma once

#include "qdisc/accounting.h"

/* Dequeuing at this time finds no packet late, so it empties a discipline without loss. */
#define WEFT_NEVER_LATE 0

/* The first member of each discipline's own struct. */
struct weft_discipline {
	/* Always takes the packet. Over the limit, it drops this one or others. */
	void (*enqueue)(struct weft_discipline *self, struct rte_mbuf *mbuf, uint64_t now,
			const struct weft_tx_counters *counters);
	/* NULL only when nothing is left. */
	struct rte_mbuf *(*dequeue)(struct weft_discipline *self, uint64_t now,
				    const struct weft_tx_counters *counters);
	/* Drops at least one packet, of those that it values least. It must not be empty. */
	void (*shed)(struct weft_discipline *self, const struct weft_tx_counters *counters);
	/* It must be empty. */
	void (*destroy)(struct weft_discipline *self);
	unsigned backlog; /* packets */
};

/* These return NULL for want of memory. */

struct weft_discipline *weft_fifo_create(unsigned limit);

/* `config` has its defaults filled in. */
struct weft_discipline *weft_fq_codel_create(const struct weft_qdisc_config *config,
					     uint64_t ticks_per_second, uint32_t seed);

/*
 * Puts an urgent FIFO above `normal` and a background FIFO below it, of `limit` packets each.
 * Takes `normal`, even on failure. With `by_dscp`, the DSCP places packets that have no band.
 */
struct weft_discipline *weft_bands_create(struct weft_discipline *normal, unsigned limit,
					  bool by_dscp);
