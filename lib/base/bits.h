/* SPDX-License-Identifier: BSD-3-Clause */
/* A 64-bit word serves as a set of up to 64 members. */
#pragma once

#include <weft/stage.h>

#define weft_for_each_bit(bit, word) weft_for_each_lane(bit, word)

static inline uint64_t weft_bit(unsigned n)
{
	return UINT64_C(1) << n;
}

/* Returns a word with bits 0 to n - 1 set, for n up to 64. */
static inline uint64_t weft_first_bits(unsigned n)
{
	return n < 64 ? weft_bit(n) - 1 : UINT64_MAX;
}

static inline unsigned weft_count_bits(uint64_t word)
{
	return __builtin_popcountll(word);
}

/* Returns the position after the highest set bit, or 0 if no bit is set. */
static inline unsigned weft_bits_end(uint64_t word)
{
	return word ? 64 - __builtin_clzll(word) : 0;
}

/* Returns how many consecutive bits are set, starting at bit 0. */
static inline unsigned weft_bits_unbroken(uint64_t word)
{
	return ~word ? __builtin_ctzll(~word) : 64;
}
