/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A byte queue limit bounds what a device holds. The limit is the least that keeps the link busy
 * between two visits of a worker: it rises when the link ran dry, and falls by what was never
 * needed. Bytes are those on the wire, and times are in the caller's ticks.
 */
#pragma once

#include <stdint.h>

struct weft_byte_limit {
	double limit, least, most;
	double slack; /* In this period the device never held less while packets waited. */
	double mean_frame;
	uint64_t period, period_end;
};

void weft_byte_limit_init(struct weft_byte_limit *bql, double bytes_per_second,
			  uint64_t ticks_per_second);

/*
 * Call this at each visit that follows one at which only the limit kept packets waiting.
 * `in_flight` is what the device still holds, and is negative if the link has run dry.
 */
void weft_byte_limit_adapt(struct weft_byte_limit *bql, double in_flight, uint64_t now);

/* Updates the mean frame size with a burst of `frames` that had `bytes` in all. */
static inline void weft_byte_limit_sample(struct weft_byte_limit *bql, unsigned frames,
					  double bytes)
{
	bql->mean_frame += (bytes - frames * bql->mean_frame) / 256;
}

/* Estimates the bytes in a TX ring that has refused a frame. */
double weft_byte_limit_full_ring(const struct weft_byte_limit *bql, unsigned ring_size);
