/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A token bucket that any number of threads can share without a lock. Its whole state is the time
 * at which it was or will be empty, so it needs no refilling, and its rate may change at any time.
 * Times are in the caller's ticks. Each charge is rounded to a tick, so at a high rate charge for
 * a burst of packets at once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <rte_common.h>

/* A bucket of zeros has been filling since the clock began. */
struct weft_token_bucket {
	int64_t empty_at;
};

struct weft_token_rate {
	double ticks_per_token;
	int64_t depth; /* An empty bucket is full after this many ticks. */
};

/* Describes a bucket that gains `per_second` tokens a second and holds `burst` of them. */
static inline struct weft_token_rate weft_token_rate(double per_second, double burst,
						     uint64_t ticks_per_second)
{
	const double ticks_per_token = (double)ticks_per_second / per_second;

	/* The extra half token keeps rounding from costing a burst its last packet. */
	return (struct weft_token_rate){ticks_per_token,
					(int64_t)((burst + 0.5) * ticks_per_token + 0.5)};
}

/* Makes the bucket full, whatever its rate. */
static inline void weft_token_bucket_fill(struct weft_token_bucket *bucket)
{
	__atomic_store_n(&bucket->empty_at, INT64_MIN, __ATOMIC_RELAXED);
}

static inline int64_t weft_token_bucket_empty_at(const struct weft_token_bucket *bucket)
{
	return __atomic_load_n(&bucket->empty_at, __ATOMIC_RELAXED);
}

/* Returns the tokens in the bucket. The result is negative while the bucket is overdrawn. */
static inline double weft_token_bucket_level(const struct weft_token_bucket *bucket,
					     const struct weft_token_rate *rate, int64_t now)
{
	const int64_t empty_at = RTE_MAX(weft_token_bucket_empty_at(bucket), now - rate->depth);

	return (double)(now - empty_at) / rate->ticks_per_token;
}

/* Takes `tokens` if there are that many, or always with `overdraw`. A refusal writes nothing. */
static inline bool weft_token_bucket_draw(struct weft_token_bucket *bucket,
					  const struct weft_token_rate *rate, int64_t now,
					  int64_t tokens, bool overdraw)
{
	const int64_t cost = (int64_t)((double)tokens * rate->ticks_per_token + 0.5);
	int64_t seen = weft_token_bucket_empty_at(bucket), next;

	do {
		next = RTE_MAX(seen, now - rate->depth) + cost;
		if (next > now && !overdraw)
			return false;
	} while (!__atomic_compare_exchange_n(&bucket->empty_at, &seen, next, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return true;
}

/* A policer takes all the tokens that it asks for, or none. */
static inline bool weft_token_bucket_take(struct weft_token_bucket *bucket,
					  const struct weft_token_rate *rate, int64_t now,
					  int64_t tokens)
{
	return weft_token_bucket_draw(bucket, rate, now, tokens, false);
}

/* A shaper pays for what it has sent, and waits until any debt is paid off. */
static inline void weft_token_bucket_charge(struct weft_token_bucket *bucket,
					    const struct weft_token_rate *rate, int64_t now,
					    int64_t tokens)
{
	weft_token_bucket_draw(bucket, rate, now, tokens, true);
}
