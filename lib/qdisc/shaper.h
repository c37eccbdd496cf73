/* SPDX-License-Identifier: BSD-3-Clause */
/* A shaper holds a port or a VLAN to a rate. Times are in the caller's ticks. */
#pragma once

#include "base/token_bucket.h"

/*
 * An idle queue saves up only a small burst. One whose packets have been waiting saves up more, so
 * that it can make up for a worker that came late.
 */
struct weft_shaper_rates {
	struct weft_token_rate idle, backlogged;
};

static inline struct weft_shaper_rates weft_shaper_rates(uint64_t bits_per_second,
							 uint64_t ticks_per_second)
{
	const double bytes_per_second = bits_per_second / 8.0;

	return (struct weft_shaper_rates){
		weft_token_rate(bytes_per_second, bytes_per_second * 250e-6, ticks_per_second),
		weft_token_rate(bytes_per_second, bytes_per_second * 20e-3, ticks_per_second),
	};
}

/* Call this when an idle queue gets a packet. It discards the tokens above the small burst. */
static inline void weft_shaper_leave_idle(struct weft_token_bucket *bucket,
					  const struct weft_shaper_rates *rates, uint64_t now)
{
	weft_token_bucket_charge(bucket, &rates->idle, now, 0);
}

/* Turns a bucket's level into a budget, in which any fraction of a token lets a frame pass. */
static inline int64_t weft_whole_tokens(double level)
{
	return level > 0 ? (int64_t)level + 1 : 0;
}
