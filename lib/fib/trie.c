/* SPDX-License-Identifier: BSD-3-Clause */
/* Building trie nodes, in an arena that never moves. */
#include "fib/trie.h"

#include "base/memory.h"

static const unsigned class_lines[WEFT_TRIE_SIZE_CLASSES] = {2, 4, 8, 17};

/*
 * A class grows only when none of its nodes is free, so this much address space holds every node,
 * and every retired one, in all classes at once. That is why a removal cannot fail.
 */
#define ARENA_SIZE                                                                    \
	((size_t)(WEFT_TRIE_MAX_NODES + 2 * WEFT_RCU_QUEUE_SIZE) * (2 + 4 + 8 + 17) * \
	 WEFT_TRIE_LINE)

_Static_assert(offsetof(struct weft_trie_node, runs) - offsetof(struct weft_trie_node, inherited) ==
		       8,
	       "weft_trie_seek() counts on it");
_Static_assert(ARENA_SIZE <= UINT32_MAX, "weft_trie_node() works in 32 bits");

int weft_trie_init(struct weft_trie *trie, struct weft_rcu *rcu, struct weft_error *error)
{
	/* Line 0 stays unused, so that 0 can end a free list. */
	*trie = (struct weft_trie){
		.arena = weft_reserve(ARENA_SIZE, true), .rcu = rcu, .used_lines = 2};
	if (!trie->arena)
		return weft_fail(error, ENOMEM,
				 "cannot reserve %zu MB of address space for routes; "
				 "raise `ulimit -v`, or set vm.overcommit_memory to 0",
				 ARENA_SIZE >> 20);
	return 0;
}

void weft_trie_fini(struct weft_trie *trie)
{
	weft_unreserve(trie->arena, ARENA_SIZE);
}

static unsigned class_of(unsigned run_count)
{
	const size_t size = sizeof(struct weft_trie_node) + run_count * sizeof(uint32_t) +
			    WEFT_TRIE_KEY_SIZE - WEFT_TRIE_HEAD_SIZE;
	unsigned size_class = 0;

	while (size_class < WEFT_TRIE_SIZE_CLASSES - 1 &&
	       class_lines[size_class] * WEFT_TRIE_LINE < size)
		size_class++;
	return size_class;
}

static uint32_t allocate(struct weft_trie *trie, unsigned size_class)
{
	uint32_t line = trie->free_lists[size_class];

	if (line) {
		trie->free_lists[size_class] = weft_trie_node(trie->arena, line)->inherited;
		return line;
	}
	line = trie->used_lines;
	trie->used_lines += class_lines[size_class];
	return line;
}

static void release(void *owner, void *item)
{
	struct weft_trie *trie = owner;
	struct weft_trie_node *node = item;
	uint32_t *list = &trie->free_lists[class_of(node->run_count)];

	node->inherited = *list;
	*list = ((uint8_t *)node - trie->arena) / WEFT_TRIE_LINE;
}

void weft_trie_retire(struct weft_trie *trie, uint32_t entry)
{
	trie->retired[trie->retired_count++] = entry;
}

void weft_trie_settle(struct weft_trie *trie)
{
	while (trie->retired_count)
		weft_rcu_defer(trie->rcu, release, trie,
			       weft_trie_node(trie->arena, trie->retired[--trie->retired_count]));
}

uint32_t weft_trie_build(struct weft_trie *trie, const uint32_t slots[256], const uint8_t *key,
			 unsigned depth, uint32_t inherited, bool flat)
{
	struct weft_trie_node head = {.inherited = inherited, .depth = depth};
	uint32_t runs[256 + 1], previous = ~slots[0];
	unsigned count = 0;

	for (unsigned word = 0; word < 8; word++) {
		uint32_t starts = 0;

		head.runs_before[word] = count;
		for (unsigned bit = 0; bit < 32; bit++) {
			const uint32_t entry = slots[word * 32 + bit];
			const bool new_run = flat | (entry != previous);

			runs[count] = entry;
			starts |= (uint32_t)new_run << bit;
			count += new_run;
			previous = entry;
		}
		head.starts[word] = starts;
	}
	head.run_count = count;

	const uint32_t line = allocate(trie, class_of(count));
	struct weft_trie_node *node = weft_trie_node(trie->arena, line);

	*node = head;
	memcpy(node->runs, runs, count * sizeof(*runs));
	memcpy(node->key_head, key, WEFT_TRIE_HEAD_SIZE);
	memcpy(&node->runs[count], key + WEFT_TRIE_HEAD_SIZE,
	       WEFT_TRIE_KEY_SIZE - WEFT_TRIE_HEAD_SIZE);
	return WEFT_TRIE_NODE | depth << WEFT_TRIE_DEPTH_SHIFT | line;
}
