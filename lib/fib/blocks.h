/* SPDX-License-Identifier: BSD-3-Clause */
/* What the trie says of each /24, for the flat tables that spare lookups its upper levels. */
#pragma once

#include <weft/addr.h>

#include "fib/trie.h"

#define WEFT_BLOCK_BITS 24
#define WEFT_BLOCKS (1u << WEFT_BLOCK_BITS)

static inline uint32_t weft_block_of(const uint8_t *address)
{
	return address[0] << 16 | address[1] << 8 | address[2];
}

/* `entry` holds for the blocks from `from` up to `to`: a value, or for one block a node. */
typedef void weft_paint(void *table, uint32_t from, uint32_t to, uint32_t entry);

/* Paints the blocks that a prefix covers, or the one that it lies in. */
void weft_blocks_paint(const struct weft_trie *trie, const struct weft_prefix *prefix,
		       weft_paint *paint, void *table);
