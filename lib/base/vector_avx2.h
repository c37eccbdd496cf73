/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the AVX2 versions of the primitives that differ by CPU. Include vector.h instead. */
#pragma once

#include <immintrin.h>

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

/*
 * Writes the two MAC addresses in `start` over those of a frame, and adds the row `add` to the
 * frame's bytes 16 to 31. All 16 bytes of `start` must be readable.
 */
static __rte_always_inline void weft_patch(uint8_t *frame, const uint64_t start[2],
					   const weft_row *add)
{
	const __m256i sum = _mm256_add_epi32(_mm256_loadu_si256((void *)frame),
					     _mm256_load_si256((const void *)add));
	const __m256i fresh = _mm256_castsi128_si256(_mm_loadu_si128((const void *)start));

	_mm256_storeu_si256((void *)frame, _mm256_blend_epi32(sum, fresh, 7));
}

/* Returns the lowest lane of a set. For an empty set, it returns some lane or WEFT_LANES. */
static __rte_always_inline size_t weft_first_lane(weft_lanes lanes)
{
	size_t lane;

	/* With the intrinsic, compilers spend an instruction on clearing the result first. */
	__asm__("tzcnt %1, %0" : "=r"(lane) : "r"(lanes) : "cc");
	return lane;
}

/*
 * Shuffles the bytes of each word. `a` to `d` give the source of each byte, lowest first, as a byte
 * number or WEFT_ZERO.
 */
static __rte_always_inline weft_vector weft_pick(weft_vector words, uint32_t a, uint32_t b,
						 uint32_t c, uint32_t d)
{
	const weft_vector first = (weft_vector){0, 4, 8, 12, 0, 4, 8, 12} * 0x01010101;

	return (weft_vector)_mm256_shuffle_epi8((__m256i)words,
						(__m256i)(first + weft_word(a, b, c, d)));
}

/* Returns nonzero where any byte is outside its own range. weft_word() makes the bounds. */
static __rte_always_inline weft_vector weft_outside(weft_vector words, uint32_t least,
						    uint32_t most)
{
	const __m256i above = _mm256_sub_epi8((__m256i)words, _mm256_set1_epi32(least));

	return (weft_vector)_mm256_subs_epu8(above, _mm256_set1_epi32(most - least));
}

static __rte_always_inline weft_vector weft_at_least(weft_signed words, int32_t floor)
{
	return (weft_vector)_mm256_max_epi32((__m256i)words, _mm256_set1_epi32(floor));
}

static __rte_always_inline weft_signed weft_min(weft_signed a, weft_signed b)
{
	return (weft_signed)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

/* Takes each word from `yes` where a comparison holds, and from `no` elsewhere. */
static __rte_always_inline weft_vector weft_select(weft_signed holds, weft_vector yes,
						   weft_vector no)
{
	return (weft_vector)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)holds);
}

/* Adds a number of bytes to each of a vector's pointers. */
static __rte_always_inline void weft_advance_pointers(uint8_t **out, uint8_t *const *in,
						      weft_vector bytes)
{
	const __m128i halves[] = {_mm256_castsi256_si128((__m256i)bytes),
				  _mm256_extracti128_si256((__m256i)bytes, 1)};

	for (size_t n = 0; n < 2; n++)
		_mm256_storeu_si256((void *)&out[4 * n],
				    _mm256_add_epi64(_mm256_loadu_si256((const void *)&in[4 * n]),
						     _mm256_cvtepu32_epi64(halves[n])));
}

/* Stores byte `n` of each word in a column of bytes. */
static __rte_always_inline void weft_store_byte(uint8_t *column, weft_vector words, int n)
{
	const __m256i picked =
		_mm256_shuffle_epi8((__m256i)words, _mm256_set1_epi32(0x0c080400 + n * 0x01010101));

	_mm_storel_epi64((void *)column, _mm_unpacklo_epi32(_mm256_castsi256_si128(picked),
							    _mm256_extracti128_si256(picked, 1)));
}

/* Adds each word of a vector to the corresponding pointer of a column, in place. */
static __rte_always_inline void weft_advance(uint8_t **pointers, weft_vector amounts)
{
	__m256i *halves = (__m256i *)pointers;
	const __m256i low = _mm256_cvtepu32_epi64(_mm256_castsi256_si128((__m256i)amounts));
	const __m256i high = _mm256_cvtepu32_epi64(_mm256_extracti128_si256((__m256i)amounts, 1));

	_mm256_storeu_si256(halves, _mm256_add_epi64(_mm256_loadu_si256(halves), low));
	_mm256_storeu_si256(halves + 1, _mm256_add_epi64(_mm256_loadu_si256(halves + 1), high));
}

/* Stores the words that are not 0 in a 16-bit column, which they must fit. */
static __rte_always_inline void weft_store_nonzero(uint16_t *column, weft_vector words)
{
	const __m128i fresh = _mm_packus_epi32(_mm256_castsi256_si128((__m256i)words),
					       _mm256_extracti128_si256((__m256i)words, 1));
	const __m128i kept = _mm_and_si128(_mm_cmpeq_epi16(fresh, _mm_setzero_si128()),
					   _mm_loadu_si128((const void *)column));

	_mm_storeu_si128((void *)column, _mm_or_si128(fresh, kept));
}

/* Returns the lanes in which a comparison of the vector at `at` holds. */
static __rte_always_inline weft_lanes weft_where(weft_signed holds, size_t at)
{
	return (weft_lanes)(uint32_t)_mm256_movemask_ps((__m256)holds) << at;
}

/* Returns the lanes in which the comparisons of a whole column hold. */
static __rte_always_inline weft_lanes weft_where_all(const weft_signed holds[WEFT_VECTORS])
{
	const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
	weft_lanes found = 0;

	for (unsigned n = 0; n < WEFT_VECTORS; n += 4) {
		const __m256i bytes = _mm256_packs_epi16(
			_mm256_packs_epi32((__m256i)holds[n], (__m256i)holds[n + 1]),
			_mm256_packs_epi32((__m256i)holds[n + 2], (__m256i)holds[n + 3]));

		found |= (weft_lanes)(uint32_t)_mm256_movemask_epi8(
				 _mm256_permutevar8x32_epi32(bytes, order))
			 << n * WEFT_WIDTH;
	}
	return found;
}

/* Returns the lanes that hold `value` in a column of bytes. */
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
