/* SPDX-License-Identifier: BSD-3-Clause */
#include "fib/direct.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fib/fib.h"

enum {
	BLOCK_BITS = 24,
	BLOCKS = 1 << BLOCK_BITS,
	/* The last codes are kept for values of many prefixes, however late those come. */
	RESERVED_CODES = 128,
	MANY_PREFIXES = 64,
};

struct weft_direct_use {
	uint32_t prefixes : 24;
	uint32_t code : 8; /* 0: none */
};

int weft_direct_init(struct weft_direct *direct, struct weft_error *error)
{
	*direct = (struct weft_direct){
		.codes = weft_reserve(BLOCKS, true),
		.values[WEFT_DIRECT_ASK] = WEFT_TRIE_NODE,
		.uses = calloc(WEFT_FIB_MAX_VALUE + 1, sizeof(*direct->uses)),
		.free_codes = 254,
	};
	return direct->codes && direct->uses ? 0 : weft_fail_memory(error, "the IPv4 table");
}

void weft_direct_fini(struct weft_direct *direct)
{
	weft_unreserve(direct->codes, BLOCKS);
	free(direct->uses);
}

size_t weft_direct_bytes(void)
{
	return BLOCKS + (WEFT_FIB_MAX_VALUE + 1) * sizeof(struct weft_direct_use);
}

static void hold(struct weft_direct *direct, uint32_t value)
{
	struct weft_direct_use *use = &direct->uses[value];
	unsigned code = 1;

	use->prefixes++;
	if (use->code || direct->free_codes <= (use->prefixes < MANY_PREFIXES ? RESERVED_CODES : 0))
		return;
	while (direct->values[code])
		code++;
	direct->free_codes--;
	use->code = code;
	weft_publish(direct->values[code], value);
}

static void free_code(void *owner, void *value)
{
	struct weft_direct *direct = owner;

	*(uint32_t *)value = 0;
	direct->free_codes++;
}

static void let_go(struct weft_direct *direct, struct weft_rcu *rcu, uint32_t value)
{
	struct weft_direct_use *use = &direct->uses[value];

	if (--use->prefixes || !use->code)
		return;
	weft_rcu_defer(rcu, free_code, direct, &direct->values[use->code]);
	use->code = 0;
}

static uint32_t block_of(const uint8_t *address)
{
	return address[0] << 16 | address[1] << 8 | address[2];
}

static void fill(struct weft_direct *direct, uint32_t from, uint32_t to, uint32_t value)
{
	uint8_t code = WEFT_DIRECT_DEFAULT;

	if (value)
		code = direct->uses[value].code ? direct->uses[value].code : WEFT_DIRECT_ASK;
	for (uint32_t block = from; block < to; block++)
		weft_publish(direct->codes[block], code);
}

/* Copies what `entry` says about the blocks from `from` up to `to`. */
static void paint(struct weft_direct *direct, const uint8_t *arena, uint32_t entry, uint32_t from,
		  uint32_t to)
{
	if (!(entry & WEFT_TRIE_NODE)) {
		fill(direct, from, to, entry);
		return;
	}

	const struct weft_trie_node *node = weft_trie_node(arena, entry);
	const uint32_t span = BLOCKS >> 8 * node->depth;
	const uint32_t start = block_of(weft_trie_key(node)) & -span;

	fill(direct, from, RTE_MIN(to, start), node->inherited);
	fill(direct, RTE_MAX(from, start + span), to, node->inherited);
	from = RTE_MAX(from, start);
	to = RTE_MIN(to, start + span);
	if (span == 1 && from < to) {
		weft_publish(direct->codes[start], WEFT_DIRECT_ASK);
		return;
	}
	for (const uint32_t step = span / 256; from < to;) {
		const uint32_t slot = (from - start) >> __builtin_ctz(step);
		const uint32_t next = RTE_MIN(to, start + (slot + 1) * step);

		paint(direct, arena, weft_trie_slot(node, slot), from, next);
		from = next;
	}
}

void weft_direct_update(struct weft_direct *direct, const struct weft_trie *trie,
			const struct weft_prefix *prefix, uint32_t old, uint32_t value)
{
	const bool whole_blocks = prefix->length <= BLOCK_BITS;
	const uint32_t first = block_of(prefix->ip.bytes);

	if (whole_blocks && value)
		hold(direct, value);
	paint(direct, trie->arena, trie->top, first,
	      first + (whole_blocks ? BLOCKS >> prefix->length : 1));
	if (whole_blocks && old)
		let_go(direct, trie->rcu, old);
}
