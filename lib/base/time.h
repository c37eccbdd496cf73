/* SPDX-License-Identifier: BSD-3-Clause */
/* This is the control thread's clock, which needs no EAL. Workers read the TSC instead. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t weft_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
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
