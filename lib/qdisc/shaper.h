/* SPDX-License-Identifier: BSD-3-Clause */
/* A token bucket that holds a port to a rate. Times are in the caller's ticks. */
#pragma once

#include <stdbool.h>

#include <rte_common.h>

struct weft_shaper {
	double bytes_per_tick;
	double credit; /* bytes; a frame may overdraw it */
	double burst, catch_up;
	uint64_t updated;
};

static inline void weft_shaper_init(struct weft_shaper *shaper, uint64_t bits_per_second,
				    uint64_t ticks_per_second)
{
	const double bytes_per_second = bits_per_second / 8.0;

	*shaper = (struct weft_shaper){
		.bytes_per_tick = bytes_per_second / ticks_per_second,
		.burst = bytes_per_second * 250e-6,
		.catch_up = bytes_per_second * 20e-3,
	};
}

/* An idle port saves up little. One whose packets waited for a late worker makes up the time. */
static inline void weft_shaper_advance(struct weft_shaper *shaper, uint64_t now, bool backlogged)
{
	if (now <= shaper->updated)
		return;
	shaper->credit += (now - shaper->updated) * shaper->bytes_per_tick;
	shaper->credit = RTE_MIN(shaper->credit, backlogged ? shaper->catch_up : shaper->burst);
	shaper->updated = now;
}

static inline bool weft_shaper_allows(const struct weft_shaper *shaper)
{
	return shaper->credit > 0;
}

static inline void weft_shaper_charge(struct weft_shaper *shaper, uint32_t length)
{
	shaper->credit -= length;
}
