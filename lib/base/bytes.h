/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions read and write numbers in network byte order, at any alignment. */
#pragma once

#include <stdint.h>

static inline uint16_t weft_get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static inline uint32_t weft_get32(const uint8_t *at)
{
	return (uint32_t)weft_get16(at) << 16 | weft_get16(at + 2);
}

static inline void weft_put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

static inline void weft_put32(uint8_t *at, uint32_t value)
{
	weft_put16(at, value >> 16);
	weft_put16(at + 2, value);
}

/* Returns four bytes as they lie in memory, without swapping them. */
static inline uint32_t weft_get_word(const uint8_t *at)
{
	uint32_t word;

	__builtin_memcpy(&word, at, sizeof(word));
	return word;
}
