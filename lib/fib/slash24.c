/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This file walks the top three levels of the trie, and reports each range of /24s with its entry.
 */
#include "fib/slash24.h"

struct filler {
	const uint8_t *arena;
	weft_slash24_fill *fill;
	void *table;
};

static void visit(const struct filler *filler, uint32_t entry, uint32_t from, uint32_t to)
{
	if (!(entry & WEFT_TRIE_NODE)) {
		filler->fill(filler->table, from, to, entry);
		return;
	}

	const struct weft_trie_node *node = weft_trie_node(filler->arena, entry);
	const uint32_t span = WEFT_SLASH24S >> RTE_MIN(8 * node->depth, 24);
	const uint32_t start = weft_slash24_of(node->key_head) & -span;

	if (from < start)
		filler->fill(filler->table, from, RTE_MIN(to, start), node->inherited);
	if (to > start + span)
		filler->fill(filler->table, RTE_MAX(from, start + span), to, node->inherited);
	from = RTE_MAX(from, start);
	to = RTE_MIN(to, start + span);
	if (span == 1) {
		filler->fill(filler->table, from, to, entry);
		return;
	}
	for (const uint32_t step = span / 256; from < to;) {
		const uint32_t slot = (from - start) >> __builtin_ctz(step);
		const uint32_t next = RTE_MIN(to, start + (slot + 1) * step);

		visit(filler, weft_trie_slot(node, slot), from, next);
		from = next;
	}
}

void weft_slash24_update(const struct weft_trie *trie, const struct weft_prefix *prefix,
			 weft_slash24_fill *fill, void *table)
{
	const uint32_t first = weft_slash24_of(prefix->ip.bytes);

	visit(&(struct filler){trie->base, fill, table}, trie->top, first,
	      first + (WEFT_SLASH24S >> RTE_MIN(prefix->length, 24)));
}
