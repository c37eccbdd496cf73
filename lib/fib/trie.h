/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Readers walk this trie. Each node has 256 slots, and one byte of the address picks the slot. A
 * run of equal slots is stored once, and levels with only one child are skipped. A full Internet
 * table fits in a few megabytes.
 */
#pragma once

#include <string.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#include "fib/arena.h"

/* An entry is a value or, with this bit set, the offset of a node in the arena, in cache lines. */
#define WEFT_TRIE_NODE (UINT32_C(1) << 31)
/* This bit says that levels were skipped, and that the key to compare is longer than `key_head`. */
#define WEFT_TRIE_LONG_KEY (UINT32_C(1) << 30)
/* An entry also holds its node's `depth`, so the address byte can be loaded before the node. */
#define WEFT_TRIE_DEPTH_SHIFT 26
#define WEFT_TRIE_KEY_SIZE 16
#define WEFT_TRIE_HEAD_SIZE 8

/* Only `inherited` and the entries of children change in place; otherwise a node is replaced. */
struct weft_trie_node {
	uint32_t starts[8]; /* Each of the 256 slots has a bit, set if the slot starts a run. */
	uint8_t runs_before[8]; /* These count the runs that start in earlier words of `starts`. */
	uint8_t key_head[WEFT_TRIE_HEAD_SIZE]; /* Addresses that lead here start like this. */
	uint32_t inherited; /* A slot that holds 0 has this value, from the covering prefix. */
	uint16_t run_count;
	uint8_t depth; /* This byte of the address picks the slot. */
	uint32_t runs[]; /* The rest of the key follows the runs. */
};

struct weft_trie {
	uint8_t *base; /* This copy of the arena's base saves readers a load. */
	uint32_t top;

	struct weft_arena *arena;
	/* One change retires at most a node at each depth, and two nodes that it rebuilt. */
	uint32_t retired[WEFT_TRIE_KEY_SIZE + 4], retired_count;
};

/*
 * Returns the entry of a new node. With `flat_from` runs or more it is flat: each slot is a run,
 * and can be indexed directly. It cannot fail while the arena has at most WEFT_ARENA_MAX_NODES.
 */
uint32_t weft_trie_build(struct weft_trie *trie, const uint32_t slots[256], const uint8_t *key,
			 unsigned depth, uint32_t inherited, unsigned flat_from);
/*
 * Returns the entry of a copy of the node `old`, with `entry` in the slots from `from` up to `to`.
 * It is much faster than weft_trie_build(), but returns 0 if either node would be flat.
 */
uint32_t weft_trie_splice(struct weft_trie *trie, uint32_t old, const uint8_t *key, unsigned from,
			  unsigned to, uint32_t entry, unsigned flat_from);
/* Notes that a node has left the trie. */
void weft_trie_retire(struct weft_trie *trie, uint32_t entry);
/* Ends a change, once nothing leads to the retired nodes. They are freed when readers have left. */
void weft_trie_commit(struct weft_trie *trie);

static inline struct weft_trie_node *weft_trie_node(const uint8_t *arena, uint32_t entry)
{
	/* The flags of the entry overflow out of the 32-bit product. */
	return (void *)(arena + (uint32_t)(entry * WEFT_ARENA_LINE));
}

static inline size_t weft_trie_run(const struct weft_trie_node *node, size_t slot)
{
	return (size_t)node->runs_before[slot / 32] - 1 +
	       __builtin_popcount(node->starts[slot / 32] << (~slot % 32));
}

/* This has no branch, since a misprediction would discard the loads of the following lanes. */
static inline uint32_t weft_trie_or_else(uint32_t entry, uint32_t otherwise)
{
	return entry | (otherwise & -(uint32_t)!entry);
}

static inline uint32_t weft_trie_slot(const struct weft_trie_node *node, size_t slot)
{
	return weft_trie_or_else(weft_observe(node->runs[weft_trie_run(node, slot)]),
				 weft_observe(node->inherited));
}

/* Returns the bits in which 8 bytes of an address, from byte `at`, differ from a node's key. */
static __rte_always_inline uint64_t weft_trie_mismatch(size_t depth, const void *key,
						       const uint8_t *address, size_t at)
{
	static const uint64_t ones_then_zeros[4] = {UINT64_MAX, UINT64_MAX};
	uint64_t wanted, given, mask;

	memcpy(&wanted, key, sizeof(wanted));
	memcpy(&given, address + at, sizeof(given));
	memcpy(&mask, (const uint8_t *)ones_then_zeros + WEFT_TRIE_KEY_SIZE + at - depth,
	       sizeof(mask));
	return (wanted ^ given) & mask;
}

/*
 * Returns where the next entry lies, so that it can be prefetched. It reads 16 bytes of address.
 * `flat` promises a flat node, and spares the counting of runs.
 */
static __rte_always_inline const uint32_t *weft_trie_seek(const uint8_t *arena, uint32_t entry,
							  const uint8_t *address, bool flat)
{
	const struct weft_trie_node *node = weft_trie_node(arena, entry);
	const size_t depth = entry >> WEFT_TRIE_DEPTH_SHIFT & 15;
	uint64_t mismatch = weft_trie_mismatch(depth, node->key_head, address, 0);

	if (unlikely(entry & WEFT_TRIE_LONG_KEY))
		mismatch |= weft_trie_mismatch(depth, &node->runs[node->run_count], address,
					       WEFT_TRIE_HEAD_SIZE);

	/* Arithmetic avoids a branch here. `inherited` lies two words before the runs. */
	const size_t run = flat ? address[depth] : weft_trie_run(node, address[depth]);
	return &node->inherited + ((run + 2) & -(size_t)!mismatch);
}

/* Returns the entry that weft_trie_seek() found. */
static __rte_always_inline uint32_t weft_trie_follow(const uint8_t *arena, uint32_t entry,
						     const uint32_t *place)
{
	return weft_trie_or_else(weft_observe(*place),
				 weft_observe(weft_trie_node(arena, entry)->inherited));
}
