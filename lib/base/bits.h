/* SPDX-License-Identifier: BSD-3-Clause */
/* Sets of up to 64 things, as words. */
#pragma once

#include <weft/stage.h>

#define weft_for_each_bit(bit, word) weft_for_each_lane(bit, word)

static inline uint64_t weft_bit(unsigned n)
{
	return UINT64_C(1) << n;
}

/* Bits 0 to n - 1, for n up to 64. */
static inline uint64_t weft_first_bits(unsigned n)
{
	return n < 64 ? weft_bit(n) - 1 : UINT64_MAX;
}

static inline unsigned weft_count_bits(uint64_t word)
{
	return __builtin_popcountll(word);
}

/* One past the highest bit of a word that is not 0. */
static inline unsigned weft_bits_end(uint64_t word)
{
	return 64 - __builtin_clzll(word);
}

/* How many bits are set from bit 0 on, without a gap. */
static inline unsigned weft_bits_unbroken(uint64_t word)
{
	return ~word ? __builtin_ctzll(~word) : 64;
}
