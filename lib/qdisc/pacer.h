/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The pacer says how many bytes a port may send now, by its rate and by its byte queue limit. No
 * PMD reports portably what it has sent, so the link is modelled as a token bucket with no depth:
 * its debt is what the device still holds. Times are in the caller's ticks.
 */
#pragma once

#include "qdisc/byte_limit.h"
#include "qdisc/discipline.h"
#include "qdisc/shaper.h"

struct weft_pacer {
	const uint32_t *speed_mbps; /* It points to the port's speed, or to the next member. */
	uint32_t configured_mbps;
	uint64_t ticks_per_second;
	bool shaped;
	struct weft_shaper_rates rates;

	/* Every worker that bypasses the qdisc uses these. */
	struct weft_token_bucket shaper __rte_cache_aligned, link;
	uint32_t byte_limit; /* This is 0 while the link's speed is unknown. */

	/* Only the worker that runs the qdisc uses these. */
	struct weft_byte_limit bql __rte_cache_aligned;
	uint32_t bql_mbps; /* The limit was worked out for this speed. */
	bool held_back; /* At the last visit, only the byte limit kept packets waiting. */
};

void weft_pacer_init(struct weft_pacer *pacer, const struct weft_port *port,
		     const struct weft_qdisc_config *config, uint64_t ticks_per_second);

/* Any worker may call these two. `backlogged` says that packets have been waiting for the port. */
struct weft_tx_budget weft_pacer_budget(const struct weft_pacer *pacer, uint64_t now,
					bool backlogged);
void weft_pacer_charge(struct weft_pacer *pacer, uint64_t now, bool backlogged,
		       struct weft_tx_budget spent);

/* The worker that runs the qdisc calls this first. It follows the link and adapts the limit. */
void weft_pacer_visit(struct weft_pacer *pacer, uint64_t now, bool backlogged);

/* The same worker calls this when the device refuses a frame, which shows that its ring is full. */
void weft_pacer_refused(struct weft_pacer *pacer, uint64_t now, unsigned ring_size);
