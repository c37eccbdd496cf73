/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The writer keeps the prefixes in this tree. It has one branch for each node of the trie, and
 * rebuilds the node whenever its branch changes. The default route is not in it.
 */
#pragma once

#include <weft/addr.h>

#include "fib/trie.h"

/*
 * A branch's entries are numbered as in a binary heap: a prefix that ends n bits into the branch's
 * byte has the place 2^n + those bits. Shorter prefixes thus sort first, and halving a place gives
 * the prefix that covers it. Children have the places from this one on.
 */
#define WEFT_TREE_CHILDREN 512

struct weft_tree_entry {
	uint16_t place;
	uint32_t value;
	union {
		uint64_t data; /* The table's user keeps this beside the value. It starts as 0. */
		struct weft_branch *child;
	};
};

struct weft_branch {
	struct weft_branch *parent;
	struct weft_tree_entry *entries; /* They are sorted by place. */
	uint16_t count, capacity;
	uint8_t depth;
	uint32_t node; /* This is the branch's entry in the trie. */
	uint8_t key[WEFT_TRIE_KEY_SIZE];
};

struct weft_tree {
	struct weft_trie trie;
	enum weft_family family;
	struct weft_branch *top;
	/* This branch, if any, took the last prefix. In a sorted table it often takes the next. */
	struct weft_branch *recent;
	size_t branches, entries;
};

void weft_tree_clear(struct weft_tree *tree);
int weft_tree_set(struct weft_tree *tree, const struct weft_prefix *prefix, uint32_t value,
		  uint32_t *old, struct weft_error *error);
uint32_t weft_tree_remove(struct weft_tree *tree, const struct weft_prefix *prefix);
/* Returns the entry of exactly this prefix, or NULL. It is valid until the next change. */
struct weft_tree_entry *weft_tree_find(const struct weft_tree *tree,
				       const struct weft_prefix *prefix);
/* Shortens `prefix` to the longest one in the tree that covers it. Returns its entry, or NULL. */
const struct weft_tree_entry *weft_tree_longest(const struct weft_tree *tree,
						struct weft_prefix *prefix);
/* Returns false only if the tree has nothing within the prefix. It is much faster than a search. */
bool weft_tree_may_have_within(const struct weft_tree *tree, const struct weft_prefix *prefix);

/* Moves `prefix` to the next one in order of address, then length. Returns its value, or 0. */
uint32_t weft_tree_next(const struct weft_tree *tree, struct weft_prefix *prefix);

/* Returns the index of the first entry at or after a place. */
unsigned weft_branch_seek(const struct weft_branch *branch, unsigned place);
/* Returns the entry at a place, or NULL. */
struct weft_tree_entry *weft_branch_entry(const struct weft_branch *branch, unsigned place);
