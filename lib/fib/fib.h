/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A prefix table of one family: longest-prefix match from address to value.
 * One writer changes it while any number of RCU readers look up. It needs no EAL.
 */
#pragma once

#include <weft/addr.h>

#include "fib/tree.h"

#define WEFT_FIB_NONE 0 /* This value means that no prefix matches. */
#define WEFT_FIB_MAX_VALUE ((1u << 18) - 1)

/* In IPv4's `slash24` table, this bit marks the entry of a flat node. */
#define WEFT_FIB_FLAT WEFT_TRIE_LONG_KEY

struct weft_fib {
	/* An indexed table reads these before the trie. Only IPv4 has `direct`. */
	struct weft_direct *direct;
	/* It has the trie's entry for each /24; in IPv4, only where the code is DEEPER. */
	uint32_t *slash24;
	uint32_t count;
	struct weft_tree_entry default_route;
	struct weft_tree tree;
};

/* An empty table takes no memory beyond its struct. */
void weft_fib_init(struct weft_fib *fib, enum weft_family family, struct weft_arena *arena);
/* No reader may be able to reach the table any more. */
void weft_fib_fini(struct weft_fib *fib);

/* Adds the flat tables that make lookups fastest. They take up to 32 MB for IPv4, 64 for IPv6. */
int weft_fib_index(struct weft_fib *fib, struct weft_error *error);

/*
 * Adds a prefix, or changes its value, which cannot fail. A lookup under way gets the old result
 * or the new. Bits past the length must be zero. `old` gets what it had, or WEFT_FIB_NONE.
 */
int weft_fib_set(struct weft_fib *fib, const struct weft_prefix *prefix, uint32_t value,
		 uint32_t *old, struct weft_error *error);
/* Returns the value that the prefix had, or WEFT_FIB_NONE. It cannot fail. */
uint32_t weft_fib_remove(struct weft_fib *fib, const struct weft_prefix *prefix);

/* The writer's queries return an entry that is valid until the next change, or NULL. */
struct weft_tree_entry *weft_fib_exact(struct weft_fib *fib, const struct weft_prefix *prefix);
/* Shortens `prefix` to the longest one in the table that covers it. */
const struct weft_tree_entry *weft_fib_longest(const struct weft_fib *fib,
					       struct weft_prefix *prefix);
/*
 * Visits the prefixes within `within`, itself included, in order of address and then length, until
 * `visit` returns non-zero. `visit` may change the table.
 */
int weft_fib_walk(struct weft_fib *fib, const struct weft_prefix *within,
		  int (*visit)(const struct weft_prefix *, uint32_t value, void *context),
		  void *context);
/* This leaves out the trie's nodes, which the arena counts. */
size_t weft_fib_bytes(const struct weft_fib *fib);

/* Readers look up one address with this. lookup.h has the lookups of whole batches. */
uint32_t weft_fib_lookup(const struct weft_fib *fib, const struct weft_ip *ip);
