/* SPDX-License-Identifier: BSD-3-Clause */
/* The arena allocates trie nodes in four sizes, from address space that is reserved once. */
#include "fib/arena.h"

#include "base/memory.h"

static const unsigned class_lines[WEFT_ARENA_CLASSES] = {2, 4, 8, 17};

/*
 * A class grows only when none of its nodes is free, so this much address space holds every node,
 * and every retired one, in all classes at once. That is why a removal cannot fail.
 */
#define ARENA_SIZE                                                                     \
	((size_t)(WEFT_ARENA_MAX_NODES + 2 * WEFT_RCU_QUEUE_SIZE) * (2 + 4 + 8 + 17) * \
	 WEFT_ARENA_LINE)

_Static_assert(ARENA_SIZE <= UINT32_MAX, "weft_trie_node() works in 32 bits");

int weft_arena_init(struct weft_arena *arena, struct weft_rcu *rcu, struct weft_error *error)
{
	/* Line 0 stays unused, so that 0 can end a free list. */
	*arena = (struct weft_arena){weft_reserve(ARENA_SIZE, true), rcu, .used_lines = 2};
	if (!arena->base)
		return weft_fail(error, ENOMEM,
				 "cannot reserve %zu MB of address space for routes; "
				 "raise `ulimit -v`, or set vm.overcommit_memory to 0",
				 ARENA_SIZE >> 20);
	return 0;
}

void weft_arena_fini(struct weft_arena *arena)
{
	weft_unreserve(arena->base, ARENA_SIZE);
}

static unsigned class_of(size_t size)
{
	unsigned size_class = 0;

	while (size_class < WEFT_ARENA_CLASSES - 1 &&
	       class_lines[size_class] * WEFT_ARENA_LINE < size)
		size_class++;
	return size_class;
}

/* The first word of a free node holds the line of the next free node. */
uint32_t weft_arena_take(struct weft_arena *arena, size_t size)
{
	uint32_t *list = &arena->free_lists[class_of(size)];
	const uint32_t line = *list ?: arena->used_lines;

	if (*list)
		*list = *(uint32_t *)(arena->base + (size_t)line * WEFT_ARENA_LINE);
	else
		arena->used_lines += class_lines[class_of(size)];
	return line;
}

void weft_arena_return(struct weft_arena *arena, void *node, size_t size)
{
	uint32_t *list = &arena->free_lists[class_of(size)];

	*(uint32_t *)node = *list;
	*list = ((uint8_t *)node - arena->base) / WEFT_ARENA_LINE;
}
