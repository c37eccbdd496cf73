/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The writer's tree of prefixes. It has the trie's shape, a branch for each node, and rebuilds the
 * node whenever its branch changes. The default route is not in it.
 */
#pragma once

#include <weft/addr.h>

#include "fib/trie.h"

/*
 * A prefix that ends n bits into a branch's byte has the place 2^n + those bits. Shorter prefixes
 * thus sort first, half a place is the prefix that covers it, and children come last.
 */
#define WEFT_TREE_CHILDREN 512

struct weft_twig {
	uint16_t place;
	union {
		uint32_t value;
		struct weft_branch *child;
	};
};

struct weft_branch {
	struct weft_branch *parent;
	struct weft_twig *twigs; /* by place */
	uint16_t count, capacity;
	uint8_t depth;
	uint32_t node; /* its entry in the trie */
	uint8_t key[WEFT_TRIE_KEY_SIZE];
};

struct weft_tree {
	struct weft_trie trie;
	struct weft_branch *top;
	size_t branches, twigs;
};

void weft_tree_clear(struct weft_tree *tree);
int weft_tree_set(struct weft_tree *tree, const struct weft_prefix *prefix, uint32_t value,
		  uint32_t *old, struct weft_error *error);
uint32_t weft_tree_remove(struct weft_tree *tree, const struct weft_prefix *prefix);
uint32_t weft_tree_get(const struct weft_tree *tree, const struct weft_prefix *prefix);

/* Moves `prefix` to the next one in order of address, then length. Returns its value, or 0. */
uint32_t weft_tree_next(const struct weft_tree *tree, struct weft_prefix *prefix);

/* The first twig at or after a place. */
unsigned weft_branch_seek(const struct weft_branch *branch, unsigned place);
/* The twig at a place, or NULL. */
struct weft_twig *weft_branch_twig(const struct weft_branch *branch, unsigned place);
