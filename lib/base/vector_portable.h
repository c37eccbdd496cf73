/* SPDX-License-Identifier: BSD-3-Clause */
/* These portable variants become SSE or NEON code. vector_avx2.h says what each of them does. */
#pragma once

static __rte_always_inline void weft_transpose(uint8_t *const *frames, size_t offset,
					       weft_vector words[4])
{
	weft_vector rows[4];

	for (unsigned n = 0; n < 4; n++)
		memcpy(&rows[n], frames[n] + offset, sizeof(rows[n]));
	for (unsigned n = 0; n < 4; n++)
		words[n] = (weft_vector){rows[0][n], rows[1][n], rows[2][n], rows[3][n]};
}

static __rte_always_inline void weft_patch(uint8_t *frame, const uint64_t start[2],
					   const weft_row *add)
{
	const uint64_t fresh[2] = {__atomic_load_n(&start[0], __ATOMIC_RELAXED),
				   __atomic_load_n(&start[1], __ATOMIC_RELAXED)};
	weft_vector words;

	memcpy(&words, frame + 16, sizeof(words));
	words += weft_load(&add->words[4]);
	memcpy(frame + 16, &words, sizeof(words));
	memcpy(frame, fresh, 12);
}

static __rte_always_inline size_t weft_first_lane(weft_lanes lanes)
{
	return (unsigned)__builtin_ctzll(lanes | weft_bit(WEFT_LANES - 1));
}

static __rte_always_inline weft_vector weft_pick(weft_vector words, uint32_t a, uint32_t b,
						 uint32_t c, uint32_t d)
{
	const uint32_t from[] = {a, b, c, d};
	weft_vector picked = {0};

#pragma GCC unroll 4
	for (unsigned n = 0; n < 4; n++)
		if (from[n] != WEFT_ZERO)
			picked |= (words >> 8 * from[n] & 0xff) << 8 * n;
	return picked;
}

static __rte_always_inline weft_vector weft_outside(weft_vector words, uint32_t least,
						    uint32_t most)
{
	const weft_bytes above = (weft_bytes)words - (weft_bytes)weft_splat(least);

	return (weft_vector)(above > (weft_bytes)weft_splat(most - least));
}

static __rte_always_inline weft_vector weft_at_least(weft_signed words, int32_t floor)
{
	return (weft_vector)(words + ((floor - words) & (words < floor)));
}

static __rte_always_inline weft_signed weft_min(weft_signed a, weft_signed b)
{
	return b ^ ((a ^ b) & (a < b));
}

static __rte_always_inline weft_vector weft_select(weft_signed holds, weft_vector yes,
						   weft_vector no)
{
	return no ^ ((yes ^ no) & (weft_vector)holds);
}

static __rte_always_inline void weft_advance_pointers(uint8_t **out, uint8_t *const *in,
						      weft_vector bytes)
{
	for (unsigned n = 0; n < WEFT_WIDTH; n++)
		out[n] = in[n] + bytes[n];
}

static __rte_always_inline void weft_store_byte(uint8_t *column, weft_vector words, int n)
{
	words = words >> 8 * n & 0xff;

	const uint32_t bytes = words[0] | words[1] << 8 | words[2] << 16 | words[3] << 24;
	memcpy(column, &bytes, sizeof(bytes));
}

static __rte_always_inline void weft_advance(uint8_t **pointers, weft_vector amounts)
{
	for (unsigned n = 0; n < WEFT_WIDTH; n++)
		pointers[n] += amounts[n];
}

static __rte_always_inline void weft_store_nonzero(uint16_t *column, weft_vector words)
{
	for (unsigned n = 0; n < WEFT_WIDTH; n++)
		column[n] = words[n] ?: column[n];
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
		/* This sets the top bit of each zero byte. The product packs those eight bits. */
		const uint64_t zero = ~(((bytes & low7) + low7) | bytes | low7);
		found |= (zero >> 7) * UINT64_C(0x0102040810204080) >> 56 << at;
	}
	return found;
}

static __rte_always_inline weft_lanes weft_where_all(const weft_signed holds[WEFT_VECTORS])
{
	weft_lanes found = 0;

	for (unsigned n = 0; n < WEFT_VECTORS; n++)
		found |= weft_where(holds[n], n * WEFT_WIDTH);
	return found;
}
