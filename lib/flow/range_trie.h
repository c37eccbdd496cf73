/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A read-only trie that maps ranges of keys to 16-bit values, and consumes one byte of the key at
 * each level. Several tries may share one array of cells.
 *
 * A root or a cell is a 32-bit entry with three parts: `low` in bits 0 to 7, `span` in bits 8 to
 * 15, and `number` in the rest. With a span of 0 it is a leaf, whose number is the value. Otherwise
 * the number locates a node. A node has a cell for each of `span` bytes counted from `low`, modulo
 * 256, and then one cell for all other bytes. Most nodes therefore need only two cells.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_NODE_ALIGNMENT 8 /* in cells */

/* These take entries and bytes as numbers or as vectors. */
#define weft_entry_span(entry) ((entry) >> 8 & 0xff)
#define weft_entry_number(entry) ((entry) >> 16)
#define weft_entry_node(entry) (weft_entry_number(entry) * WEFT_NODE_ALIGNMENT)
#define weft_entry_distance(entry, byte) (((byte) - (entry)) & 0xff)

struct weft_cells {
	uint32_t *cells;
	size_t count, room;
};

/* A range ends where the next one starts. A key's first byte is the highest of `start`. */
struct weft_key_range {
	__uint128_t start;
	uint16_t value;
};

/*
 * Builds a trie from ranges in ascending order, of which the first starts at 0. Returns false if
 * memory runs out, or if there would be more cells than an entry can locate.
 */
bool weft_range_trie_build(struct weft_cells *cells, const struct weft_key_range *ranges,
			   size_t count, uint32_t *root);
