/* SPDX-License-Identifier: BSD-3-Clause */
/* An arena holds trie nodes. All tables of one family share an arena, and no node ever moves. */
#pragma once

#include "base/rcu.h"

#define WEFT_ARENA_LINE 64
#define WEFT_ARENA_CLASSES 4
#define WEFT_ARENA_MAX_NODES 2000000u

struct weft_arena {
	uint8_t *base;
	struct weft_rcu *rcu;
	uint32_t used_lines;
	uint32_t nodes; /* This counts the nodes in tries, and not those that wait to be freed. */
	uint32_t free_lists[WEFT_ARENA_CLASSES];
};

int weft_arena_init(struct weft_arena *arena, struct weft_rcu *rcu, struct weft_error *error);
void weft_arena_fini(struct weft_arena *arena);

/* Allocates a node, and returns its offset in cache lines. It cannot fail within the node limit. */
uint32_t weft_arena_take(struct weft_arena *arena, size_t size);
/* No reader may still be able to reach the node. */
void weft_arena_return(struct weft_arena *arena, void *node, size_t size);

static inline size_t weft_arena_bytes(const struct weft_arena *arena)
{
	return (size_t)arena->used_lines * WEFT_ARENA_LINE;
}
