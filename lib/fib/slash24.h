/* SPDX-License-Identifier: BSD-3-Clause */
/* The flat tables that are read before the trie get their entry for each /24 from here. */
#pragma once

#include <weft/addr.h>

#include "fib/trie.h"

#define WEFT_SLASH24S (1u << 24)

static inline uint32_t weft_slash24_of(const uint8_t *address)
{
	return address[0] << 16 | address[1] << 8 | address[2];
}

/* Stores `entry` for the /24s from `from` up to `to`. It is a value, or for a single /24 a node. */
typedef void weft_slash24_fill(void *table, uint32_t from, uint32_t to, uint32_t entry);

/* Fills the /24s that a prefix covers, or the one that it lies in. */
void weft_slash24_update(const struct weft_trie *trie, const struct weft_prefix *prefix,
			 weft_slash24_fill *fill, void *table);
