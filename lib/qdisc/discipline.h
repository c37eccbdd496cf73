/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue discipline decides which packets wait and which leave next. It has one caller at a time,
 * and neither a device nor a clock: times are in the caller's ticks.
 */
#pragma once

#include "qdisc/accounting.h"
#include "qdisc/packet.h"

/* Dequeuing at this time drops nothing and ignores every rate, so it empties a discipline. */
#define WEFT_FLUSH_TIME 0
#define WEFT_QDISC_BURST 64u

/* Packets may leave while both numbers are positive, so the last one can overdraw them. */
struct weft_tx_budget {
	int64_t bytes; /* A rate counts frames without their FCS. */
	int64_t wire_bytes; /* The byte limit also counts padding, FCS, preamble and gap. */
};

#define WEFT_NO_LIMIT INT64_MAX
#define WEFT_WIRE_OVERHEAD 24

static inline uint32_t weft_wire_bytes(uint32_t length)
{
	return RTE_MAX(length, (uint32_t)(RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)) +
	       WEFT_WIRE_OVERHEAD;
}

static inline bool weft_budget_allows(const struct weft_tx_budget *budget)
{
	return budget->bytes > 0 && budget->wire_bytes > 0;
}

static inline void weft_budget_spend(struct weft_tx_budget *budget, uint32_t length)
{
	budget->bytes -= length;
	budget->wire_bytes -= weft_wire_bytes(length);
}

/* This is the first member of each discipline's own struct. */
struct weft_discipline {
	/* Takes all the packets, at most a burst. Over its limit, it drops these or others. */
	void (*enqueue)(struct weft_discipline *self, const struct weft_qdisc_packet *packets,
			unsigned count, uint64_t now, const struct weft_tx_counters *counters);
	/* Gives as many packets as `room` and the budget allow, and spends the budget on them. */
	unsigned (*dequeue)(struct weft_discipline *self, struct weft_qdisc_packet *packets,
			    unsigned room, struct weft_tx_budget *budget, uint64_t now,
			    const struct weft_tx_counters *counters);
	/* Drops at least one of the packets that it values least. It must not be empty. */
	void (*shed)(struct weft_discipline *self, const struct weft_tx_counters *counters);
	/* The discipline must be empty. */
	void (*destroy)(struct weft_discipline *self);

	unsigned backlog; /* It holds this many packets. */
	bool throttled; /* All of them wait for the discipline's own rates, not for the port. */
};

/* Dequeues up to a burst without loss. It returns 0 only when the discipline is empty. */
static inline unsigned weft_discipline_flush(struct weft_discipline *self,
					     struct weft_qdisc_packet *packets,
					     const struct weft_tx_counters *counters)
{
	struct weft_tx_budget budget = {WEFT_NO_LIMIT, WEFT_NO_LIMIT};

	return self->dequeue(self, packets, WEFT_QDISC_BURST, &budget, WEFT_FLUSH_TIME, counters);
}

/* The functions that create a discipline return NULL when memory runs out. */

struct weft_discipline *weft_fifo_create(unsigned limit);

/*
 * Puts an urgent FIFO above `normal` and a background FIFO below it, of `limit` packets each.
 * It takes ownership of `normal`, even on failure.
 */
struct weft_discipline *weft_bands_create(struct weft_discipline *normal, unsigned limit);
