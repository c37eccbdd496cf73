/* SPDX-License-Identifier: BSD-3-Clause */
/* These clocks need no EAL. Workers read the TSC instead, except to stamp a traced packet. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t weft_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline uint64_t weft_now_ns(void)
{
	return weft_clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t weft_now_ms(void)
{
	return weft_now_ns() / 1000000;
}

/* Returns the time on CLOCK_MONOTONIC that is `us` microseconds from now. */
static inline struct timespec weft_clock_after_us(uint64_t us)
{
	const uint64_t ns = weft_now_ns() + us * 1000;

	return (struct timespec){ns / 1000000000, ns % 1000000000};
}
