/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These vector primitives are the only SIMD code in Weft. A vector holds one 32-bit word from each
 * of WEFT_WIDTH consecutive lanes, starting at lane `at`. C's operators work on it, and a
 * comparison gives all ones where it holds. A stage that includes this header is compiled twice,
 * with AVX2 and in portable C.
 */
#pragma once

#include <string.h>

#include <rte_common.h>

#include "base/bits.h"
#include "base/variant.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stages read words as little-endian");

#ifdef __AVX2__
#define WEFT_WIDTH 8
#else
#define WEFT_WIDTH 4
#endif
#define WEFT_VECTORS (WEFT_LANES / WEFT_WIDTH)

typedef uint32_t weft_vector __attribute__((vector_size(WEFT_WIDTH * 4)));
/* Comparisons give this type. Words that are known to be small also compare faster as signed. */
typedef int32_t weft_signed __attribute__((vector_size(WEFT_WIDTH * 4)));

typedef uint16_t weft_halves __attribute__((vector_size(WEFT_WIDTH * 4)));
typedef uint8_t weft_bytes __attribute__((vector_size(WEFT_WIDTH * 4)));

/* Steps `at` over the vectors that hold a set. Lanes outside it hold harmless values. */
#define weft_for_each_vector(at, lanes) \
	for (size_t at = 0, at##_end = weft_bits_end(lanes); (at) < at##_end; (at) += WEFT_WIDTH)

/* The same, but it starts at the vector of the set's first lane. */
#define weft_for_each_vector_with(at, lanes)                               \
	for (size_t at##_end = weft_bits_end(lanes),                       \
		    at = weft_first_lane(lanes) / WEFT_WIDTH * WEFT_WIDTH; \
	     (at) < at##_end; (at) += WEFT_WIDTH)

/*
 * Evaluates `step` for each `lane` of a set. The lanes before the first gap run in an unrolled
 * loop, which is cheaper than scanning bits.
 */
#define weft_map_lanes(lane, lanes, step)                                                \
	do {                                                                             \
		const size_t lane##_counted = weft_bits_unbroken(lanes) / 8 * 8;         \
                                                                                         \
		for (size_t lane##_at = 0; lane##_at < lane##_counted; lane##_at += 8) { \
			_Pragma("GCC unroll 8") for (size_t lane##_n = 0; lane##_n < 8;  \
						     lane##_n++)                         \
			{                                                                \
				const size_t lane = lane##_at + lane##_n;                \
				(step);                                                  \
			}                                                                \
		}                                                                        \
		weft_for_each_lane(lane, (lanes) & ~weft_first_bits(lane##_counted))     \
			(step);                                                          \
	} while (0)

/*
 * Builds the vector at `at` by evaluating `word` for each `lane`. Hardware gathers are no faster.
 */
#define weft_collect(lane, at, word)                                                     \
	({                                                                               \
		weft_vector lane##_words = {0};                                          \
                                                                                         \
		_Pragma("GCC unroll 8") for (size_t lane##_n = 0; lane##_n < WEFT_WIDTH; \
					     lane##_n++)                                 \
		{                                                                        \
			const size_t lane = (at) + lane##_n;                             \
			lane##_words[lane##_n] = (word);                                 \
		}                                                                        \
		lane##_words;                                                            \
	})

/*
 * Returns the lanes of a set in which `holds`, a comparison of the vector at `at`, is true. It
 * evaluates the whole column, which is cheaper than a loop that stops at the set's end.
 */
#define weft_filter_lanes(at, lanes, holds)                                                       \
	({                                                                                        \
		weft_signed at##_holds[WEFT_VECTORS];                                             \
                                                                                                  \
		_Pragma("GCC unroll 16") for (size_t at = 0; (at) < WEFT_LANES;                   \
					      (at) += WEFT_WIDTH) at##_holds[(at) / WEFT_WIDTH] = \
			(holds);                                                                  \
		weft_where_all(at##_holds) & (lanes);                                             \
	})

/* A row covers the first 32 bytes of a frame. weft_patch() adds one to the frame. */
typedef struct {
	uint32_t words[8];
} __rte_aligned(32) weft_row;

static __rte_always_inline weft_vector weft_load(const uint32_t *column)
{
	weft_vector words;

	memcpy(&words, column, sizeof(words));
	return words;
}

/* Loads a vector from a column of 16-bit words. */
static __rte_always_inline weft_vector weft_load_halves(const uint16_t *column)
{
	return weft_collect(n, 0, column[n]);
}

static __rte_always_inline void weft_store(uint32_t *column, weft_vector words)
{
	memcpy(column, &words, sizeof(words));
}

static __rte_always_inline weft_vector weft_splat(uint32_t word)
{
	return (weft_vector){0} + word;
}

/* Returns the word whose bytes lie in memory in this order. */
static __rte_always_inline uint32_t weft_word(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
	return a | b << 8 | c << 16 | d << 24;
}

#define WEFT_ZERO 0x80 /* This makes weft_pick() produce a zero byte. */

#ifdef __AVX2__
#include "base/vector_avx2.h"
#else
#include "base/vector_portable.h"
#endif

/* Moves the first 12 bytes of a frame back by four, and puts a word in the gap behind them. */
static __rte_always_inline void weft_push_word(uint8_t *frame, uint32_t word)
{
	uint32_t __attribute__((vector_size(16))) head;

	memcpy(&head, frame, sizeof(head));
	head[3] = word;
	memcpy(frame - sizeof(word), &head, sizeof(head));
}

/* Zeroes a small struct of 64-bit words. For memset(), gcc picks a slow string instruction. */
static __rte_always_inline void weft_clear(void *memory, size_t size)
{
#pragma GCC unroll 32
	for (size_t at = 0; at < size; at += sizeof(weft_vector)) {
		char *place = (char *)memory + RTE_MIN(at, size - sizeof(weft_vector));

		weft_store((uint32_t *)place, weft_splat(0));
	}
}

/* Copies a whole column. For memcpy(), gcc picks a string instruction that is slow to start. */
static __rte_always_inline void weft_copy_pointers(void *out, const void *column)
{
#pragma GCC unroll 32
	for (size_t at = 0; at < WEFT_LANES * sizeof(void *) / 4; at += WEFT_WIDTH)
		weft_store((uint32_t *)out + at, weft_load((const uint32_t *)column + at));
}

/*
 * Copies the pointers of a set to `out`, in lane order and without gaps. It copies eight at a time
 * to avoid branch mispredictions, so it may write seven too many, and read the word after the
 * column.
 */
static __rte_always_inline void weft_compress(void **out, void *const *column, weft_lanes lanes)
{
	for (void *const *end = out + weft_count_bits(lanes); out < end; out += 8) {
#pragma GCC unroll 8
		for (unsigned n = 0; n < 8; n++, lanes &= lanes - 1)
			out[n] = column[weft_first_lane(lanes)];
	}
}

/* Extracts from each word the big-endian number of `size` bytes that starts at byte `first`. */
static __rte_always_inline weft_vector weft_field(weft_vector words, uint32_t first, uint32_t size)
{
	const uint32_t last = first + size - 1;

	return weft_pick(words, last, size > 1 ? last - 1 : WEFT_ZERO,
			 size > 2 ? last - 2 : WEFT_ZERO, size > 3 ? last - 3 : WEFT_ZERO);
}

/* Packs the first byte of each of four words into one word. */
static __rte_always_inline weft_vector weft_firsts(weft_vector a, weft_vector b, weft_vector c,
						   weft_vector d)
{
	return (a & 0xff) | weft_pick(b, WEFT_ZERO, 0, WEFT_ZERO, WEFT_ZERO) |
	       weft_pick(c, WEFT_ZERO, WEFT_ZERO, 0, WEFT_ZERO) | d << 24;
}

/* Returns all ones in the lanes of a set, and zero elsewhere. It is the reverse of weft_where(). */
static __rte_always_inline weft_vector weft_spread(weft_lanes lanes, size_t at)
{
	const weft_vector bits = weft_collect(n, 0, 1u << n);

	return (weft_vector)((bits & (uint32_t)(lanes >> at)) == bits);
}

/* Returns whether all lanes of a set hold the same word. */
static __rte_always_inline bool weft_is_uniform(const uint32_t *column, weft_lanes lanes)
{
	const uint32_t first = column[weft_first_lane(lanes)];

	/* The first vector usually tells if they differ. */
	if (weft_where(weft_load(column) != first, 0) & lanes)
		return false;
	return !(lanes >> WEFT_WIDTH) ||
	       weft_filter_lanes(at, lanes, weft_load(&column[at]) == first) == lanes;
}

/* Returns the lanes of a set whose words, taken as signed, are above `floor`. */
static __rte_always_inline weft_lanes weft_where_above(const uint32_t *column, weft_lanes lanes,
						       int32_t floor)
{
	return weft_filter_lanes(at, lanes, (weft_signed)weft_load(&column[at]) > floor);
}

/* Counts the bits that are set in each word. */
static __rte_always_inline weft_vector weft_count_ones(weft_vector words)
{
	words -= words >> 1 & 0x55555555;
	words = (words & 0x33333333) + (words >> 2 & 0x33333333);
	return ((words + (words >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* Returns the sum of the words of a set. */
static __rte_always_inline uint32_t weft_sum(const uint32_t *column, weft_lanes lanes)
{
	weft_vector sums = {0};
	uint32_t sum = 0;

	if (lanes == UINT64_MAX) {
#pragma GCC unroll 16
		for (size_t at = 0; at < WEFT_LANES; at += WEFT_WIDTH)
			sums += weft_load(&column[at]);
	} else {
		weft_for_each_vector_with(at, lanes)
			sums += weft_load(&column[at]) & weft_spread(lanes, at);
	}
	for (unsigned n = 0; n < WEFT_WIDTH; n++)
		sum += sums[n];
	return sum;
}

/* Stores the vector at `at` in the lanes of a set, and leaves the column's other lanes alone. */
static __rte_always_inline void weft_store_lanes(uint32_t *column, size_t at, weft_lanes lanes,
						 weft_vector words)
{
	weft_store(&column[at],
		   weft_select((weft_signed)weft_spread(lanes, at), words, weft_load(&column[at])));
}
