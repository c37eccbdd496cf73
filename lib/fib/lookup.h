/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Lookups over the lanes of a batch, inline so that they are compiled for the stage's CPU.
 * Columns have 64 entries, and the values of other lanes are left as they are.
 */
#pragma once

#include <rte_byteorder.h>

#include "base/vector.h"
#include "fib/direct.h"
#include "fib/fib.h"
#include "fib/tree.h"

#define WEFT_FIB_SMALL 2048 /* prefixes */

struct weft_fib {
	uint32_t default_value;
	enum weft_family family;
	struct weft_tree tree;
	struct weft_direct direct; /* IPv4 only */
	uint32_t *starts; /* IPv6 only: the trie's entry for each /24 */
	size_t count;
};

/* Whether what lookups read may not all stay in a core's own caches. */
static inline bool weft_fib_is_large(const struct weft_fib *fib)
{
	return weft_observe(fib->count) > WEFT_FIB_SMALL;
}

/* Keeps a lane's entry. If it is a node of a large table, that is then on its way. */
static __rte_always_inline void weft_fib_reach(const uint8_t *arena, uint32_t entry,
					       uint32_t *value, bool large)
{
	if (large)
		__builtin_prefetch(weft_trie_node(arena, entry & (int32_t)entry >> 31));
	*value = entry;
}

/*
 * All lanes go down one level before any goes further, so that their loads overlap. In a `large`
 * table they even keep abreast within a level, where a node's runs are a second cache miss.
 */
static __rte_always_inline void weft_fib_descend(const struct weft_fib *fib, uint8_t *const *frames,
						 size_t offset, weft_lanes lanes, uint32_t *values,
						 bool large)
{
	const uint32_t *starts = fib->starts, *places[WEFT_LANES];
	const uint8_t *arena = fib->tree.trie.arena;

	weft_for_each_lane(lane, lanes) {
		rte_be32_t first;

		memcpy(&first, frames[lane] + offset, sizeof(first));

		const uint32_t *start =
			starts ? &starts[rte_be_to_cpu_32(first) >> 8] : &fib->tree.trie.top;
		weft_fib_reach(arena, weft_observe(*start), &values[lane], large);
	}
	/* WEFT_TRIE_NODE is the sign. */
	while ((lanes &= ~weft_where_above(values, lanes, -1))) {
		weft_for_each_lane(lane, large ? lanes : 0) {
			places[lane] = weft_trie_seek(arena, values[lane], frames[lane] + offset);
			__builtin_prefetch(places[lane]);
		}
		weft_for_each_lane(lane, lanes) {
			const uint32_t *place =
				large ? places[lane]
				      : weft_trie_seek(arena, values[lane], frames[lane] + offset);

			weft_fib_reach(arena, weft_trie_follow(arena, values[lane], place),
				       &values[lane], large);
		}
	}
}

/* A lane's address is at `offset` in its frame, with 16 bytes readable. */
static __rte_always_inline void weft_fib_lookup_frames(const struct weft_fib *fib,
						       uint8_t *const *frames, size_t offset,
						       weft_lanes lanes, uint32_t *values)
{
	const uint32_t otherwise = weft_observe(fib->default_value);

	if (weft_fib_is_large(fib))
		weft_fib_descend(fib, frames, offset, lanes, values, true);
	else
		weft_fib_descend(fib, frames, offset, lanes, values, false);
	weft_for_each_lane(lane, otherwise ? lanes : 0)
		values[lane] = weft_trie_or_else(values[lane], otherwise);
}

/* IPv4's short cut, for the top 24 bits of an address. WEFT_TRIE_NODE: ask
 * weft_fib_lookup_frames(). */
static __rte_always_inline uint32_t weft_fib_direct(const struct weft_direct *direct,
						    const uint8_t *codes, uint32_t block)
{
	return __atomic_load_n(&direct->values[weft_observe(codes[block])], __ATOMIC_RELAXED);
}
