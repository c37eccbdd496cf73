/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This file lists a tree's prefixes in order. Each step starts again from the root, so the tree may
 * change between steps.
 */
#include "fib/tree.h"

static bool comes_before(const struct weft_prefix *a, const struct weft_prefix *b)
{
	const int order = memcmp(a->ip.bytes, b->ip.bytes, sizeof(a->ip.bytes));

	return order < 0 || (order == 0 && a->length < b->length);
}

/*
 * Finds the branch's first prefix that ends `bits` bits into its byte and follows `after`. That
 * replaces `best` if it comes earlier.
 */
static void first_of_length(const struct weft_branch *branch, unsigned bits, unsigned from_slot,
			    const struct weft_prefix *after, struct weft_prefix *best,
			    uint32_t *value)
{
	struct weft_prefix prefix = {{after->ip.family}, 8 * branch->depth + bits};

	memcpy(prefix.ip.bytes, branch->key, branch->depth);
	for (unsigned at = weft_branch_seek(branch, (256 + from_slot) >> (8 - bits));
	     at < branch->count && branch->entries[at].place < 2u << bits; at++) {
		prefix.ip.bytes[branch->depth] = branch->entries[at].place << (8 - bits);
		if (!comes_before(after, &prefix))
			continue;
		if (!*value || comes_before(&prefix, best)) {
			*best = prefix;
			*value = branch->entries[at].value;
		}
		return;
	}
}

static uint32_t first_after(const struct weft_branch *branch, const struct weft_prefix *after,
			    struct weft_prefix *best)
{
	const int order = memcmp(branch->key, after->ip.bytes, branch->depth);
	const unsigned from_slot = order ? 0 : after->ip.bytes[branch->depth];
	uint32_t value = 0;

	if (order < 0)
		return 0;
	for (unsigned at = weft_branch_seek(branch, WEFT_TREE_CHILDREN + from_slot);
	     at < branch->count && !value; at++)
		value = first_after(branch->entries[at].child, after, best);
	for (unsigned bits = 1; bits <= 8 && branch->entries->place < WEFT_TREE_CHILDREN; bits++)
		first_of_length(branch, bits, from_slot, after, best, &value);
	return value;
}

uint32_t weft_tree_next(const struct weft_tree *tree, struct weft_prefix *prefix)
{
	const struct weft_prefix after = *prefix;

	return tree->top ? first_after(tree->top, &after, prefix) : 0;
}
