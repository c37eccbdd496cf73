/* SPDX-License-Identifier: BSD-3-Clause */
/* This file builds trie nodes, and frees replaced ones once no reader can reach them. */
#include "fib/trie.h"

_Static_assert(offsetof(struct weft_trie_node, runs) - offsetof(struct weft_trie_node, inherited) ==
		       8,
	       "weft_trie_seek() counts on it");

static size_t node_size(unsigned run_count)
{
	return sizeof(struct weft_trie_node) + run_count * sizeof(uint32_t) + WEFT_TRIE_KEY_SIZE -
	       WEFT_TRIE_HEAD_SIZE;
}

static void release(void *arena, void *item)
{
	const struct weft_trie_node *node = item;

	weft_arena_return(arena, item, node_size(node->run_count));
}

void weft_trie_retire(struct weft_trie *trie, uint32_t entry)
{
	trie->retired[trie->retired_count++] = entry;
	trie->arena->nodes--;
}

void weft_trie_commit(struct weft_trie *trie)
{
	while (trie->retired_count)
		weft_rcu_defer(trie->arena->rcu, release, trie->arena,
			       weft_trie_node(trie->base, trie->retired[--trie->retired_count]));
}

static uint32_t place_node(struct weft_trie *trie, const struct weft_trie_node *head,
			   const uint32_t *runs, const uint8_t *key)
{
	const uint32_t line = weft_arena_take(trie->arena, node_size(head->run_count));
	struct weft_trie_node *node = weft_trie_node(trie->base, line);

	trie->arena->nodes++;
	*node = *head;
	memcpy(node->runs, runs, head->run_count * sizeof(*runs));
	memcpy(node->key_head, key, WEFT_TRIE_HEAD_SIZE);
	memcpy(&node->runs[head->run_count], key + WEFT_TRIE_HEAD_SIZE,
	       WEFT_TRIE_KEY_SIZE - WEFT_TRIE_HEAD_SIZE);
	return WEFT_TRIE_NODE | (uint32_t)head->depth << WEFT_TRIE_DEPTH_SHIFT | line;
}

uint32_t weft_trie_build(struct weft_trie *trie, const uint32_t slots[256], const uint8_t *key,
			 unsigned depth, uint32_t inherited, unsigned flat_from)
{
	struct weft_trie_node head = {.inherited = inherited, .depth = depth};
	uint32_t runs[256 + 1], previous = ~slots[0];
	unsigned count = 0;

	for (unsigned word = 0; word < 8; word++) {
		uint32_t starts = 0;

		head.runs_before[word] = count;
		for (unsigned bit = 0; bit < 32; bit++) {
			const uint32_t entry = slots[word * 32 + bit];
			const bool new_run = entry != previous;

			runs[count] = entry;
			starts |= (uint32_t)new_run << bit;
			count += new_run;
			previous = entry;
		}
		head.starts[word] = starts;
	}
	if (count >= flat_from) {
		for (unsigned word = 0; word < 8; word++) {
			head.starts[word] = UINT32_MAX;
			head.runs_before[word] = word * 32;
		}
		count = 256;
	}
	head.run_count = count;
	return place_node(trie, &head, count == 256 ? slots : runs, key);
}

static void set_start(struct weft_trie_node *head, unsigned slot, bool starts)
{
	head->starts[slot / 32] &= ~(1u << slot % 32);
	head->starts[slot / 32] |= (uint32_t)starts << slot % 32;
}

uint32_t weft_trie_splice(struct weft_trie *trie, uint32_t old, const uint8_t *key, unsigned from,
			  unsigned to, uint32_t entry, unsigned flat_from)
{
	const struct weft_trie_node *node = weft_trie_node(trie->base, old);
	const unsigned before = from ? weft_trie_run(node, from - 1) + 1 : 0;
	unsigned after = to < 256 ? weft_trie_run(node, to) : node->run_count;
	struct weft_trie_node head = *node;
	uint32_t runs[256 + 2];

	if (node->run_count == 256)
		return 0;

	/* The new run joins a neighbour that has the same entry. */
	const bool opens = !before || node->runs[before - 1] != entry;
	const bool closes = to == 256 || node->runs[after] != entry;

	after += !closes;
	head.run_count = before + opens + node->run_count - after;
	if (head.run_count >= flat_from)
		return 0;
	memcpy(runs, node->runs, before * sizeof(*runs));
	runs[before] = entry;
	memcpy(&runs[before + opens], &node->runs[after],
	       (node->run_count - after) * sizeof(*runs));
	for (unsigned slot = from; slot < to; slot++)
		set_start(&head, slot, slot == from && opens);
	if (to < 256)
		set_start(&head, to, closes);
	for (unsigned word = 1; word < 8; word++)
		head.runs_before[word] =
			head.runs_before[word - 1] + __builtin_popcount(head.starts[word - 1]);
	return place_node(trie, &head, runs, key);
}
