/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Column primitives: the only SIMD in Weft. A vector holds one 32-bit word from each of WEFT_WIDTH
 * lanes, and takes C's operators; a comparison gives all ones where it holds. Stages that include
 * this are compiled twice, with AVX2 and with the portable twins.
 */
#pragma once

#include <string.h>

#include <rte_common.h>

#include "base/bits.h"
#include "base/variant.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stages read words as little-endian");

#ifdef __AVX2__
#include <immintrin.h>
#define WEFT_WIDTH 8
#else
#define WEFT_WIDTH 4
#endif

typedef uint32_t weft_vector __attribute__((vector_size(WEFT_WIDTH * 4)));
/* What comparisons give; also for words known to be small, which compare faster as signed. */
typedef int32_t weft_signed __attribute__((vector_size(WEFT_WIDTH * 4)));

typedef uint8_t weft_bytes __attribute__((vector_size(WEFT_WIDTH * 4)));

/* Steps `at` over the vectors that hold a set. Lanes outside it hold harmless values. */
#define weft_for_each_vector(at, lanes) \
	for (size_t at = 0, at##_end = weft_bits_end(lanes); (at) < at##_end; (at) += WEFT_WIDTH)

/* Evaluates `step` for each `lane` of a set. Counting is cheaper, as far as there is no gap. */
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

static __rte_always_inline weft_vector weft_load(const uint32_t *column)
{
	weft_vector words;

	memcpy(&words, column, sizeof(words));
	return words;
}

static __rte_always_inline void weft_store(uint32_t *column, weft_vector words)
{
	memcpy(column, &words, sizeof(words));
}

#ifdef __AVX2__

/* words[n] gets, from each frame, the 32-bit word at offset + 4n. */
static __rte_always_inline void weft_transpose(uint8_t *const *frames, size_t offset,
					       weft_vector words[4])
{
	__m256i rows[4];

	for (unsigned n = 0; n < 4; n++)
		rows[n] = _mm256_loadu2_m128i((const void *)(frames[n + 4] + offset),
					      (const void *)(frames[n] + offset));

	const __m256i low01 = _mm256_unpacklo_epi32(rows[0], rows[1]);
	const __m256i low23 = _mm256_unpacklo_epi32(rows[2], rows[3]);
	const __m256i high01 = _mm256_unpackhi_epi32(rows[0], rows[1]);
	const __m256i high23 = _mm256_unpackhi_epi32(rows[2], rows[3]);

	words[0] = (weft_vector)_mm256_unpacklo_epi64(low01, low23);
	words[1] = (weft_vector)_mm256_unpackhi_epi64(low01, low23);
	words[2] = (weft_vector)_mm256_unpacklo_epi64(high01, high23);
	words[3] = (weft_vector)_mm256_unpackhi_epi64(high01, high23);
}

/* Of an empty set, some lane or WEFT_LANES. */
static __rte_always_inline size_t weft_first_lane(weft_lanes lanes)
{
	return _tzcnt_u64(lanes);
}

/* Between network and host order. */
static __rte_always_inline weft_vector weft_swap(weft_vector words)
{
	const __m128i order = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);

	return (weft_vector)_mm256_shuffle_epi8((__m256i)words, _mm256_set_m128i(order, order));
}

static __rte_always_inline weft_vector weft_at_least(weft_signed words, int32_t floor)
{
	return (weft_vector)_mm256_max_epi32((__m256i)words, _mm256_set1_epi32(floor));
}

/* Byte `n` of each word, to a byte column. */
static __rte_always_inline void weft_store_byte(uint8_t *column, weft_vector words, int n)
{
	const __m256i picked =
		_mm256_shuffle_epi8((__m256i)words, _mm256_set1_epi32(0x0c080400 + n * 0x01010101));

	_mm_storel_epi64((void *)column, _mm_unpacklo_epi32(_mm256_castsi256_si128(picked),
							    _mm256_extracti128_si256(picked, 1)));
}

/* The lanes where a comparison of the vector at `at` holds. */
static __rte_always_inline weft_lanes weft_where(weft_signed holds, size_t at)
{
	return (weft_lanes)(uint32_t)_mm256_movemask_ps((__m256)holds) << at;
}

/* The lanes of a byte column that hold `value`. */
static __rte_always_inline weft_lanes weft_where_byte(const uint8_t *column, uint8_t value)
{
	weft_lanes found = 0;

	for (unsigned at = 0; at < WEFT_LANES; at += 32) {
		const __m256i bytes = _mm256_loadu_si256((const void *)(column + at));
		const __m256i equal = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)value));

		found |= (weft_lanes)(uint32_t)_mm256_movemask_epi8(equal) << at;
	}
	return found;
}

#else /* The portable twins, which compilers turn into SSE or NEON. */

static __rte_always_inline void weft_transpose(uint8_t *const *frames, size_t offset,
					       weft_vector words[4])
{
	weft_vector rows[4];

	for (unsigned n = 0; n < 4; n++)
		memcpy(&rows[n], frames[n] + offset, sizeof(rows[n]));
	for (unsigned n = 0; n < 4; n++)
		words[n] = (weft_vector){rows[0][n], rows[1][n], rows[2][n], rows[3][n]};
}

static __rte_always_inline size_t weft_first_lane(weft_lanes lanes)
{
	return (unsigned)__builtin_ctzll(lanes | weft_bit(WEFT_LANES - 1));
}

static __rte_always_inline weft_vector weft_swap(weft_vector words)
{
	words = words << 16 | words >> 16;
	return (words & 0x00ff00ff) << 8 | (words >> 8 & 0x00ff00ff);
}

static __rte_always_inline weft_vector weft_at_least(weft_signed words, int32_t floor)
{
	return (weft_vector)(words + ((floor - words) & (words < floor)));
}

static __rte_always_inline void weft_store_byte(uint8_t *column, weft_vector words, int n)
{
	words = words >> 8 * n & 0xff;

	const uint32_t bytes = words[0] | words[1] << 8 | words[2] << 16 | words[3] << 24;
	memcpy(column, &bytes, sizeof(bytes));
}

static __rte_always_inline weft_lanes weft_where(weft_signed holds, size_t at)
{
	const weft_signed bits = holds & (weft_signed){1, 2, 4, 8};

	return (weft_lanes)(bits[0] | bits[1] | bits[2] | bits[3]) << at;
}

static __rte_always_inline weft_lanes weft_where_byte(const uint8_t *column, uint8_t value)
{
	const uint64_t ones = UINT64_MAX / 0xff, low7 = ones * 0x7f;
	weft_lanes found = 0;

	for (unsigned at = 0; at < WEFT_LANES; at += 8) {
		uint64_t bytes;

		memcpy(&bytes, column + at, sizeof(bytes));
		bytes ^= ones * value;
		/* The top bit of each zero byte; the product gathers the eight into one byte. */
		const uint64_t zero = ~(((bytes & low7) + low7) | bytes | low7);
		found |= (zero >> 7) * UINT64_C(0x0102040810204080) >> 56 << at;
	}
	return found;
}

#endif

/*
 * Packs a set's pointers in lane order. It goes by eights, which spares most wrong guesses of the
 * loop's end, so it may write seven too many, and read the word after the column.
 */
static __rte_always_inline void weft_compress(void **out, void *const *column, weft_lanes lanes)
{
	for (void *const *end = out + weft_count_bits(lanes); out < end; out += 8) {
#pragma GCC unroll 8
		for (unsigned n = 0; n < 8; n++, lanes &= lanes - 1)
			out[n] = column[weft_first_lane(lanes)];
	}
}

/* The lanes of a set whose words, as signed, are above `floor`. */
static __rte_always_inline weft_lanes weft_where_above(const uint32_t *column, weft_lanes lanes,
						       int32_t floor)
{
	weft_lanes found = 0;

	weft_for_each_vector(at, lanes)
		found |= weft_where((weft_signed)weft_load(&column[at]) > floor, at);
	return found & lanes;
}
