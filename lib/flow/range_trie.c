/* SPDX-License-Identifier: BSD-3-Clause */
/* This builds a read-only trie that maps ranges of keys to 16-bit values, a byte at each level. */
#include "flow/range_trie.h"

#include <stdlib.h>

#include <rte_common.h>

enum {
	BYTE_VALUES = 256,
};

/* Consecutive bytes that lead to the same entry. */
struct value_run {
	uint32_t entry;
	unsigned length;
};

struct trie_builder {
	struct weft_cells *cells;
	const struct weft_key_range *range, *last; /* The ranges are taken in order. */
	bool failed;
};

static uint32_t *add_cells(struct weft_cells *cells, size_t count)
{
	const size_t start = cells->count;
	const size_t end = start + RTE_ALIGN_CEIL(count, WEFT_NODE_ALIGNMENT);

	if (start / WEFT_NODE_ALIGNMENT > UINT16_MAX)
		return NULL;
	if (end > cells->room) {
		uint32_t *grown = reallocarray(cells->cells, 2 * end, sizeof(*grown));

		if (!grown)
			return NULL;
		cells->cells = grown;
		cells->room = 2 * end;
	}
	cells->count = end;
	return &cells->cells[start];
}

/* Stores a node of two or more runs. The longest of them gets only the last cell. */
static uint32_t add_node(struct trie_builder *builder, struct value_run *runs, unsigned count)
{
	unsigned longest = 0, low = 0;

	/* Bytes are counted modulo 256, so the last run may continue in the first. */
	if (runs[0].entry == runs[count - 1].entry) {
		low = BYTE_VALUES - runs[--count].length;
		runs[0].length += runs[count].length;
	}
	for (unsigned n = 1; n < count; n++)
		longest = runs[n].length > runs[longest].length ? n : longest;
	for (unsigned n = 0; n <= longest; n++)
		low += runs[n].length;

	const unsigned span = BYTE_VALUES - runs[longest].length;
	const uint32_t number = builder->cells->count / WEFT_NODE_ALIGNMENT;
	uint32_t *cell = add_cells(builder->cells, span + 1);

	if (!cell) {
		builder->failed = true;
		return 0;
	}
	for (unsigned n = (longest + 1) % count; n != longest; n = (n + 1) % count)
		for (unsigned left = runs[n].length; left; left--)
			*cell++ = runs[n].entry;
	*cell = runs[longest].entry;
	return number << 16 | span << 8 | low % BYTE_VALUES;
}

/* Returns the entry for the keys that differ from `prefix` only in their lowest `bits` bits. */
/* NOLINTNEXTLINE(misc-no-recursion): a key has at most 16 bytes. */
static uint32_t build(struct trie_builder *builder, __uint128_t prefix, unsigned bits)
{
	const unsigned shift = bits - 8;
	struct value_run runs[BYTE_VALUES];
	unsigned count = 0;

	for (unsigned byte = 0; byte < BYTE_VALUES && !builder->failed;) {
		const __uint128_t start = prefix | (__uint128_t)byte << shift;

		if (builder->range != builder->last && builder->range[1].start == start)
			builder->range++;

		/* This many bytes lead only to keys in the current range. */
		const __uint128_t whole = builder->range == builder->last
						  ? BYTE_VALUES
						  : (builder->range[1].start - start) >> shift;
		const unsigned length = RTE_MIN(whole, (__uint128_t)BYTE_VALUES - byte);
		const struct value_run run =
			length ? (struct value_run){(uint32_t)builder->range->value << 16, length}
			       : (struct value_run){build(builder, start, shift), 1};

		if (count && runs[count - 1].entry == run.entry)
			runs[count - 1].length += run.length;
		else
			runs[count++] = run;
		byte += run.length;
	}
	if (builder->failed)
		return 0;
	return count == 1 ? runs[0].entry : add_node(builder, runs, count);
}

bool weft_range_trie_build(struct weft_cells *cells, const struct weft_key_range *ranges,
			   size_t count, uint32_t *root)
{
	struct trie_builder builder = {cells, ranges, ranges + count - 1};

	*root = build(&builder, 0, 128);
	return !builder.failed;
}
