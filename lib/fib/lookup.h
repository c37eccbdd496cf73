/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Lookups over the lanes of a batch, inline so that they are compiled for the stage's CPU.
 * Columns have 64 entries, and the values of other lanes are left as they are.
 */
#pragma once

#include "base/bits.h"
#include "fib/direct.h"
#include "fib/fib.h"
#include "fib/tree.h"

struct weft_fib {
	uint32_t default_value;
	enum weft_family family;
	struct weft_tree tree;
	struct weft_direct direct; /* IPv4 only */
	size_t count;
};

/*
 * A lane's address is at `offset` in its frame, with 16 bytes readable. All lanes go down one
 * level before any goes further, so that their cache misses overlap.
 */
static inline void weft_fib_lookup_frames(const struct weft_fib *fib, uint8_t *const *frames,
					  size_t offset, weft_lanes lanes, uint32_t *values)
{
	const uint32_t top = weft_observe(fib->tree.trie.top);
	const uint32_t otherwise = weft_observe(fib->default_value);
	const uint8_t *arena = fib->tree.trie.arena;

	weft_for_each_lane(lane, lanes)
		values[lane] = top ? top : otherwise;
	while (top && lanes) {
		weft_lanes deeper = 0;

		weft_for_each_lane(lane, lanes) {
			const uint32_t entry =
				weft_trie_step(arena, values[lane], frames[lane] + offset);
			const uint32_t is_node = entry / WEFT_TRIE_NODE;

			__builtin_prefetch(weft_trie_node(arena, entry & -is_node));
			values[lane] = entry ? entry : otherwise;
			deeper |= (weft_lanes)is_node << lane;
		}
		lanes = deeper;
	}
}

/* IPv4's short cut, for an address in host order. WEFT_TRIE_NODE: ask weft_fib_lookup_frames(). */
static __rte_always_inline uint32_t weft_fib_direct(const struct weft_direct *direct,
						    const uint8_t *codes, uint32_t address)
{
	return __atomic_load_n(&direct->values[weft_observe(codes[address >> 8])],
			       __ATOMIC_RELAXED);
}
