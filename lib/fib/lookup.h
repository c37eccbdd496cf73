/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Lookups over the lanes of a batch, inline so that they are compiled for the stage's CPU.
 * Columns have 64 entries.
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

/* The addresses to look up. */
struct weft_fib_keys {
	const uint32_t *blocks; /* their top 24 bits; any such number in the other lanes */
	uint8_t *const *frames;
	size_t offset; /* of the address in a frame, with 16 bytes readable */
};

/* Keeps a lane's entry. If it is a node of a large table, that is then on its way. */
static __rte_always_inline void weft_fib_reach(const uint8_t *arena, uint32_t entry,
					       uint32_t *value, bool large)
{
	if (large)
		__builtin_prefetch(weft_trie_node(arena, entry & (int32_t)entry >> 31));
	*value = entry;
}

static __rte_always_inline const uint32_t *weft_fib_seek(const uint8_t *arena, uint32_t entry,
							 struct weft_fib_keys keys, size_t lane,
							 bool flat)
{
	return weft_trie_seek(arena, entry, keys.frames[lane] + keys.offset, flat);
}

/* One step for lanes that are all at one entry, which is then taken apart only once. */
static __rte_always_inline void weft_fib_step_together(const uint8_t *arena, uint32_t entry,
						       struct weft_fib_keys keys, weft_lanes lanes,
						       uint32_t *values)
{
	if (!(entry & WEFT_TRIE_NODE)) {
		weft_for_each_lane(lane, lanes)
			values[lane] = entry;
	} else if (!(entry & WEFT_TRIE_LONG_KEY) &&
		   weft_trie_node(arena, entry)->run_count == 256) {
		weft_for_each_lane(lane, lanes)
			values[lane] = weft_trie_follow(
				arena, entry, weft_fib_seek(arena, entry, keys, lane, true));
	} else {
		weft_for_each_lane(lane, lanes)
			values[lane] = weft_trie_follow(
				arena, entry, weft_fib_seek(arena, entry, keys, lane, false));
	}
}

/*
 * All lanes go down one level before any goes further, so that their loads overlap. In a `large`
 * table they even keep abreast within a level, where a node's runs are a second cache miss.
 */
static __rte_always_inline void weft_fib_descend(const uint8_t *arena, struct weft_fib_keys keys,
						 weft_lanes lanes, uint32_t *values, bool large)
{
	const uint32_t *places[WEFT_LANES];

	/* WEFT_TRIE_NODE is the sign. */
	while ((lanes &= ~weft_where_above(values, lanes, -1))) {
		weft_for_each_lane(lane, large ? lanes : 0) {
			places[lane] = weft_fib_seek(arena, values[lane], keys, lane, false);
			__builtin_prefetch(places[lane]);
		}
		weft_for_each_lane(lane, lanes) {
			const uint32_t *place =
				large ? places[lane]
				      : weft_fib_seek(arena, values[lane], keys, lane, false);

			weft_fib_reach(arena, weft_trie_follow(arena, values[lane], place),
				       &values[lane], large);
		}
	}
}

/* From the entries that lanes have reached to their values. */
static __rte_always_inline void weft_fib_finish(const struct weft_fib *fib,
						struct weft_fib_keys keys, weft_lanes lanes,
						uint32_t *values)
{
	const uint32_t otherwise = weft_observe(fib->default_value);

	if (weft_fib_is_large(fib))
		weft_fib_descend(fib->tree.trie.arena, keys, lanes, values, true);
	else
		weft_fib_descend(fib->tree.trie.arena, keys, lanes, values, false);
	if (!otherwise)
		return;
	weft_for_each_vector(at, lanes) {
		const weft_vector words = weft_load(&values[at]);

		weft_store(&values[at], words | ((weft_vector)(words == 0) &
						 weft_spread(lanes, at) & otherwise));
	}
}

/*
 * IPv4's short cut. WEFT_TRIE_NODE: ask the trie. The loads are plain, which saves two
 * instructions: neither can tear, and the second depends on the first.
 */
static __rte_always_inline uint32_t weft_fib_direct(const struct weft_fib *fib, uint32_t block)
{
	return fib->direct.values[fib->direct.codes[block]];
}

/* Of one vector of IPv4 blocks. */
static __rte_always_inline void weft_fib_prefetch(const struct weft_fib *fib,
						  const uint32_t *blocks)
{
	const volatile uint32_t *stored = blocks; /* cheaper to load again than to extract */

#pragma GCC unroll 8
	for (unsigned n = 0; n < WEFT_WIDTH; n++)
		__builtin_prefetch(&fib->direct.codes[stored[n]]);
}

/*
 * Gives a set its values, and returns the lanes that got `least` (above 0) or more. May spoil the
 * values of other lanes.
 */
static __rte_always_inline weft_lanes weft_fib_lookup_ip4(const struct weft_fib *fib,
							  struct weft_fib_keys keys,
							  weft_lanes lanes,
							  uint32_t *restrict values, int32_t least)
{
	weft_lanes found = 0;

	if (weft_is_uniform(keys.blocks, lanes)) { /* a train of packets */
		const uint32_t value = weft_fib_direct(fib, keys.blocks[weft_first_lane(lanes)]);

		weft_for_each_vector(at, UINT64_MAX)
			weft_store(&values[at], weft_splat(value));
		found = (int32_t)value >= least ? lanes : 0;
	} else {
		weft_for_each_vector(at, lanes) {
			const weft_vector words =
				weft_collect(lane, at, weft_fib_direct(fib, keys.blocks[lane]));

			weft_store(&values[at], words);
			found |= weft_where((weft_signed)words > least - 1, at);
		}
	}
	if (likely(!(lanes & ~found)))
		return lanes;

	const weft_lanes asking = lanes & ~weft_where_above(values, lanes, -1);
	if (!asking)
		return lanes & found;
	weft_fib_step_together(fib->tree.trie.arena, weft_observe(fib->tree.trie.top), keys, asking,
			       values);
	weft_fib_finish(fib, keys, asking, values);
	return weft_where_above(values, lanes, least - 1);
}

/* The same, but other lanes keep their values. */
static __rte_always_inline weft_lanes weft_fib_lookup_ip6(const struct weft_fib *fib,
							  struct weft_fib_keys keys,
							  weft_lanes lanes,
							  uint32_t *restrict values, int32_t least)
{
	const uint8_t *arena = fib->tree.trie.arena;
	const uint32_t *starts = fib->starts;

	if (weft_is_uniform(keys.blocks, lanes)) { /* as within one site's prefix */
		const uint32_t start = weft_observe(starts[keys.blocks[weft_first_lane(lanes)]]);

		weft_fib_step_together(arena, start, keys, lanes, values);
		if (weft_where_above(values, lanes, least - 1) == lanes)
			return lanes;
	} else {
		weft_for_each_lane(lane, lanes)
			weft_fib_reach(arena, weft_observe(starts[keys.blocks[lane]]),
				       &values[lane], true);
	}
	weft_fib_finish(fib, keys, lanes, values);
	return weft_where_above(values, lanes, least - 1);
}
