/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These functions look up many lanes of a batch at once. They are inline, so that they are compiled
 * for the same instruction set as the calling stage. Every column must have 64 entries.
 */
#pragma once

#include "fib/descend.h"
#include "fib/direct.h"
#include "fib/fib.h"

/* A table of up to this many prefixes stays in a core's own caches. */
#define WEFT_FIB_SMALL 2048

static inline bool weft_fib_is_large(const struct weft_fib *fib)
{
	return weft_observe(fib->count) > WEFT_FIB_SMALL;
}

static inline bool weft_fib_is_indexed(const struct weft_fib *fib)
{
	return weft_observe(fib->slash24);
}

/*
 * Looks each lane up in a table of its own. The tables share an arena, and need no index. `values`
 * must hold the top entries of their tries.
 */
static __rte_always_inline void weft_fib_lookup_each(const struct weft_fib *const *fibs,
						     struct weft_fib_keys keys, weft_lanes lanes,
						     uint32_t *restrict values, bool is_ip6)
{
	const uint8_t *arena = fibs[weft_first_lane(lanes)]->tree.trie.base;

	for (weft_lanes moving = is_ip6 ? 0 : lanes; moving;)
		moving = weft_fib_step_flat_ip4(arena, keys, moving, values);
	weft_fib_descend(arena, keys, lanes, values, false);
	weft_for_each_lane(lane, lanes & ~weft_where_above(values, lanes, 0))
		values[lane] = weft_observe(fibs[lane]->default_route.value);
}

/* Prefetches the direct table's codes for one vector of IPv4 lanes. */
static __rte_always_inline void weft_fib_prefetch(const struct weft_direct *direct,
						  const uint32_t *slash24)
{
	/* Loading a word again is cheaper than extracting it from a vector register. */
	const volatile uint32_t *stored = slash24;
	const uint16_t *wide = weft_observe(direct->wide);

	if (wide) {
#pragma GCC unroll 8
		for (unsigned n = 0; n < WEFT_WIDTH; n++)
			__builtin_prefetch(&wide[stored[n]]);
	} else {
#pragma GCC unroll 8
		for (unsigned n = 0; n < WEFT_WIDTH; n++)
			__builtin_prefetch(&direct->narrow[stored[n]]);
	}
}

/*
 * Reads the direct table by whole vectors, and returns the lanes that got `least` or more.
 * `is_wide` is a compile-time constant.
 */
static __rte_always_inline weft_lanes weft_fib_read_codes(const struct weft_direct *direct,
							  const uint32_t *slash24, weft_lanes lanes,
							  uint32_t *restrict values, int32_t least,
							  bool is_wide)
{
	const uint16_t *wide = is_wide ? direct->wide : NULL;
	const uint8_t *narrow = direct->narrow;
	weft_lanes found = 0;

	weft_for_each_vector(at, lanes) {
		const weft_vector words = weft_collect(
			lane, at,
			weft_peek(direct->values[is_wide ? weft_peek(wide[slash24[lane]])
							 : weft_peek(narrow[slash24[lane]])]));

		weft_store(&values[at], words);
		found |= weft_where((weft_signed)words > least - 1, at);
	}
	return found;
}

/*
 * Resolves the lanes whose /24 holds longer prefixes, by reading one node with the address's last
 * byte. Flat nodes are read a vector at a time. Lanes that get 0 from that are then looked up one
 * by one.
 */
static __rte_always_inline void weft_fib_read_last_bytes(const struct weft_fib *fib,
							 struct weft_fib_keys keys,
							 weft_lanes lanes,
							 uint32_t *restrict values)
{
	const uint8_t *arena = fib->tree.trie.base;
	const uint32_t *slash24 = fib->slash24;
	uint32_t entries[WEFT_LANES], places[WEFT_LANES];
	weft_lanes missed = 0;

	weft_for_each_vector(at, lanes) {
		const weft_vector in_set = weft_spread(lanes, at);
		const weft_vector key = weft_load(&keys.slash24[at]) & in_set;
		const weft_vector entry = weft_collect(n, 0, weft_peek(slash24[key[n]]));
		const weft_vector byte = weft_collect(lane, at, keys.frames[lane][keys.offset + 3]);
		const weft_vector is_flat = (weft_vector)((weft_signed)(entry << 1) >> 31);

		weft_store(&entries[at], entry);
		/* The other lanes read the arena's first word, which is 0. */
		weft_store(&places[at],
			   (entry * WEFT_ARENA_LINE +
			    (uint32_t)offsetof(struct weft_trie_node, runs) + byte * 4) &
				   is_flat & in_set);
	}
	weft_for_each_vector(at, lanes) {
		/* NOLINTBEGIN(clang-analyzer-core.Undefined*): the loop above set every place. */
		const weft_vector found = weft_collect(
			lane, at, weft_peek(*(const uint32_t *)(arena + places[lane])));
		/* NOLINTEND(clang-analyzer-core.Undefined*) */

		weft_store(&values[at], found | (weft_load(&values[at]) & ~weft_spread(lanes, at)));
		missed |= weft_where(found == 0, at);
	}
	weft_for_each_lane(lane, missed & lanes) {
		const uint32_t entry = entries[lane];

		values[lane] = entry & WEFT_TRIE_NODE
				       ? weft_trie_slot(weft_trie_node(arena, entry),
							keys.frames[lane][keys.offset + 3])
				       : entry;
	}
}

/* Gives the default route's value to the lanes that no other prefix matched. */
static __rte_always_inline void weft_fib_apply_default(const struct weft_fib *fib, weft_lanes lanes,
						       uint32_t *values)
{
	const uint32_t otherwise = weft_observe(fib->default_route.value);

	if (!otherwise)
		return;
	weft_for_each_vector(at, lanes) {
		const weft_vector words = weft_load(&values[at]);

		weft_store(&values[at], words | ((weft_vector)(words == 0) &
						 weft_spread(lanes, at) & otherwise));
	}
}

/*
 * Gives lanes their values from an indexed IPv4 table, and returns those that got `least` (above 0)
 * or more. It works on whole vectors, so it overwrites the values of other lanes.
 */
static __rte_always_inline weft_lanes weft_fib_lookup_ip4(const struct weft_fib *fib,
							  struct weft_fib_keys keys,
							  weft_lanes lanes,
							  uint32_t *restrict values, int32_t least)
{
	const struct weft_direct *direct = fib->direct;
	weft_lanes found;

	if (weft_is_uniform(keys.slash24, lanes)) {
		const unsigned code = weft_direct_get(direct, keys.slash24[weft_first_lane(lanes)]);
		const uint32_t value = weft_peek(direct->values[code]);

		weft_for_each_vector(at, UINT64_MAX)
			weft_store(&values[at], weft_splat(value));
		found = (int32_t)value >= least ? lanes : 0;
	} else if (weft_observe(direct->wide)) {
		found = weft_fib_read_codes(direct, keys.slash24, lanes, values, least, true);
	} else {
		found = weft_fib_read_codes(direct, keys.slash24, lanes, values, least, false);
	}
	if (likely(!(lanes & ~found)))
		return lanes;

	const weft_lanes deeper = lanes & ~weft_where_above(values, lanes, -1);
	if (!deeper)
		return lanes & found;
	weft_fence_acquire();
	weft_fib_read_last_bytes(fib, keys, deeper, values);
	weft_fib_apply_default(fib, deeper, values);
	return weft_where_above(values, lanes, least - 1);
}

/* Does the same for an indexed IPv6 table, but other lanes keep their values. */
static __rte_always_inline weft_lanes weft_fib_lookup_ip6(const struct weft_fib *fib,
							  struct weft_fib_keys keys,
							  weft_lanes lanes,
							  uint32_t *restrict values, int32_t least)
{
	const uint8_t *arena = fib->tree.trie.base;
	const uint32_t *entries = fib->slash24;
	/* Traffic for one site shares its first 24 bits, and its nodes stay in the cache. */
	const bool one_site = weft_is_uniform(keys.slash24, lanes);

	if (one_site) {
		const uint32_t start = weft_observe(entries[keys.slash24[weft_first_lane(lanes)]]);

		weft_fib_step_together(arena, start, keys, lanes, values);
		if (weft_where_above(values, lanes, least - 1) == lanes)
			return lanes;
	} else if (weft_fib_is_dense(lanes)) {
		weft_fib_descend_ip6(arena, entries, keys, lanes, values);
	} else {
		weft_for_each_lane(lane, lanes)
			weft_fib_reach(arena, weft_observe(entries[keys.slash24[lane]]),
				       &values[lane], true);
	}
	if (!one_site && weft_fib_is_large(fib))
		weft_fib_descend(arena, keys, lanes, values, true);
	else
		weft_fib_descend(arena, keys, lanes, values, false);
	weft_fib_apply_default(fib, lanes, values);
	return weft_where_above(values, lanes, least - 1);
}
