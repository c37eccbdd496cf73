/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The trie that readers walk: one address byte a node, with runs of equal slots stored once and
 * bytes that choose nothing skipped. A full Internet table fits in a few megabytes.
 */
#pragma once

#include <string.h>

#include <rte_common.h>

#include "base/rcu.h"

/* An entry is a value, or with this bit a node: its place in the arena, in cache lines. */
#define WEFT_TRIE_NODE (UINT32_C(1) << 31)
/* Bytes were skipped on the way to the node, so its key must be compared. */
#define WEFT_TRIE_GUARDED (UINT32_C(1) << 30)
#define WEFT_TRIE_LINE 64
#define WEFT_TRIE_KEY_SIZE 16
#define WEFT_TRIE_SIZE_CLASSES 4
#define WEFT_TRIE_MAX_NODES (1u << 21)

/* Only `inherited` and the entries of children change in place; otherwise a node is replaced. */
struct weft_trie_node {
	uint32_t starts[8]; /* a bit for each of the 256 slots that starts a run */
	uint8_t runs_before[8]; /* that start in earlier words */
	uint32_t inherited; /* the value of the longest prefix above, for slots that hold 0 */
	uint16_t run_count;
	uint8_t depth; /* the address byte that picks the slot */
	uint32_t runs[]; /* then the key: an address whose first `depth` bytes lead here */
};

struct weft_trie {
	uint8_t *arena;
	uint32_t top;

	struct weft_rcu *rcu;
	uint32_t used_lines;
	uint32_t free_lists[WEFT_TRIE_SIZE_CLASSES];
};

int weft_trie_init(struct weft_trie *trie, struct weft_rcu *rcu, struct weft_error *error);
void weft_trie_fini(struct weft_trie *trie);
/* Returns the entry of a new node. Cannot fail while there are at most WEFT_TRIE_MAX_NODES. */
uint32_t weft_trie_build(struct weft_trie *trie, const uint32_t slots[256], const uint8_t *key,
			 unsigned depth, uint32_t inherited);
/* Frees a node once readers have left it. */
void weft_trie_retire(struct weft_trie *trie, uint32_t entry);

static inline struct weft_trie_node *weft_trie_node(const uint8_t *arena, uint32_t entry)
{
	return (void *)(arena + (size_t)(entry & (WEFT_TRIE_GUARDED - 1)) * WEFT_TRIE_LINE);
}

static inline const uint8_t *weft_trie_key(const struct weft_trie_node *node)
{
	return (const uint8_t *)&node->runs[node->run_count];
}

static inline size_t weft_trie_run(const struct weft_trie_node *node, size_t slot)
{
	return (size_t)node->runs_before[slot / 32] - 1 +
	       __builtin_popcount(node->starts[slot / 32] << (~slot % 32));
}

static inline uint32_t weft_trie_slot(const struct weft_trie_node *node, size_t slot)
{
	const uint32_t entry = weft_observe(node->runs[weft_trie_run(node, slot)]);
	const uint32_t inherited = weft_observe(node->inherited);

	return entry ? entry : inherited;
}

static inline bool weft_trie_leads_to(const struct weft_trie_node *node, const uint8_t *address)
{
	static const uint64_t ones_then_zeros[4] = {UINT64_MAX, UINT64_MAX};
	uint64_t key[2], given[2], mask[2];

	memcpy(key, weft_trie_key(node), sizeof(key));
	memcpy(given, address, sizeof(given));
	memcpy(mask, (const uint8_t *)ones_then_zeros + sizeof(mask) - node->depth, sizeof(mask));
	return !(((key[0] ^ given[0]) & mask[0]) | ((key[1] ^ given[1]) & mask[1]));
}

/* From a node's entry to the next entry. Reads WEFT_TRIE_KEY_SIZE bytes of the address. */
static __rte_always_inline uint32_t weft_trie_step(const uint8_t *arena, uint32_t entry,
						   const uint8_t *address)
{
	const struct weft_trie_node *node = weft_trie_node(arena, entry);

	if ((entry & WEFT_TRIE_GUARDED) && !weft_trie_leads_to(node, address))
		return weft_observe(node->inherited);
	return weft_trie_slot(node, address[node->depth]);
}
