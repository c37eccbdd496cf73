/* SPDX-License-Identifier: BSD-3-Clause */
#include "fib/blocks.h"

struct painter {
	const uint8_t *arena;
	weft_paint *paint;
	void *table;
};

static void visit(const struct painter *painter, uint32_t entry, uint32_t from, uint32_t to)
{
	if (!(entry & WEFT_TRIE_NODE)) {
		painter->paint(painter->table, from, to, entry);
		return;
	}

	const struct weft_trie_node *node = weft_trie_node(painter->arena, entry);
	const uint32_t span = WEFT_BLOCKS >> RTE_MIN(8 * node->depth, WEFT_BLOCK_BITS);
	const uint32_t start = weft_block_of(node->key_head) & -span;

	painter->paint(painter->table, from, RTE_MIN(to, start), node->inherited);
	painter->paint(painter->table, RTE_MAX(from, start + span), to, node->inherited);
	from = RTE_MAX(from, start);
	to = RTE_MIN(to, start + span);
	if (span == 1) {
		painter->paint(painter->table, from, to, entry);
		return;
	}
	for (const uint32_t step = span / 256; from < to;) {
		const uint32_t slot = (from - start) >> __builtin_ctz(step);
		const uint32_t next = RTE_MIN(to, start + (slot + 1) * step);

		visit(painter, weft_trie_slot(node, slot), from, next);
		from = next;
	}
}

void weft_blocks_paint(const struct weft_trie *trie, const struct weft_prefix *prefix,
		       weft_paint *paint, void *table)
{
	const uint32_t first = weft_block_of(prefix->ip.bytes);

	visit(&(struct painter){trie->arena, paint, table}, trie->top, first,
	      first + (WEFT_BLOCKS >> RTE_MIN(prefix->length, WEFT_BLOCK_BITS)));
}
