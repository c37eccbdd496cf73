/* SPDX-License-Identifier: BSD-3-Clause */
/* Fields of descriptors and commands, which are little-endian like the host, and of frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BIT(n) (UINT64_C(1) << (n))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* `width` bits, fewer than 64, from bit `low` up. */
static inline uint64_t bits(uint64_t word, unsigned low, unsigned width)
{
	return word >> low & (BIT(width) - 1);
}

static inline uint64_t get_le(const uint8_t *at, unsigned size)
{
	uint64_t value = 0;

	memcpy(&value, at, size);
	return value;
}

static inline void put_le(uint8_t *at, unsigned size, uint64_t value)
{
	memcpy(at, &value, size);
}

static inline uint16_t get_be16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}
