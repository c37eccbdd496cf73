/* SPDX-License-Identifier: BSD-3-Clause */
#include "fib/direct.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fib/blocks.h"
#include "fib/fib.h"

enum {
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
		.codes = weft_reserve(WEFT_BLOCKS, true),
		.values[WEFT_DIRECT_ASK] = WEFT_TRIE_NODE,
		.uses = calloc(WEFT_FIB_MAX_VALUE + 1, sizeof(*direct->uses)),
		.free_codes = 254,
	};
	return direct->codes && direct->uses ? 0 : weft_fail_memory(error, "the IPv4 table");
}

void weft_direct_fini(struct weft_direct *direct)
{
	weft_unreserve(direct->codes, WEFT_BLOCKS);
	free(direct->uses);
}

size_t weft_direct_bytes(void)
{
	return WEFT_BLOCKS + (WEFT_FIB_MAX_VALUE + 1) * sizeof(struct weft_direct_use);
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

static void paint(void *table, uint32_t from, uint32_t to, uint32_t entry)
{
	struct weft_direct *direct = table;
	uint8_t code = entry ? WEFT_DIRECT_ASK : WEFT_DIRECT_DEFAULT;

	if (entry && !(entry & WEFT_TRIE_NODE) && direct->uses[entry].code)
		code = direct->uses[entry].code;
	for (uint32_t block = from; block < to; block++)
		weft_publish(direct->codes[block], code);
}

void weft_direct_update(struct weft_direct *direct, const struct weft_trie *trie,
			const struct weft_prefix *prefix, uint32_t old, uint32_t value)
{
	const bool whole_blocks = prefix->length <= WEFT_BLOCK_BITS;

	if (whole_blocks && value)
		hold(direct, value);
	weft_blocks_paint(trie, prefix, paint, direct);
	if (whole_blocks && old)
		let_go(direct, trie->rcu, old);
}
