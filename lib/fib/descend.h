/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These functions take many lanes of a batch down the trie together. `values` holds the entry that
 * each lane has reached: a node, or in the end its result.
 */
#pragma once

#include "base/bytes.h"
#include "base/vector_shared.h"
#include "fib/trie.h"

/* These are the addresses to look up. */
struct weft_fib_keys {
	const uint32_t *slash24; /* Each lane, even an unused one, has a 24-bit number here. */
	uint8_t *const *frames;
	size_t offset; /* The address lies here in a frame, with 16 bytes readable. */
};

/* Stores a lane's entry, and in a large table prefetches the node that it names. */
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

/* Takes one step for lanes that are all at one entry, which is decoded only once. */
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
 * table each level takes two passes, because a node's runs are a second cache miss.
 */
static __rte_always_inline void weft_fib_descend(const uint8_t *arena, struct weft_fib_keys keys,
						 weft_lanes lanes, uint32_t *values, bool large)
{
	const uint32_t *places[WEFT_LANES];

	/* WEFT_TRIE_NODE is the sign bit, so a negative entry is a node. */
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

/*
 * Takes one step, a vector at a time, for the IPv4 lanes that are at flat nodes, as in all small
 * tables. Returns the lanes that have reached another node.
 */
static __rte_always_inline weft_lanes weft_fib_step_flat_ip4(const uint8_t *arena,
							     struct weft_fib_keys keys,
							     weft_lanes lanes,
							     uint32_t *restrict values)
{
	uint32_t places[WEFT_LANES], otherwise[WEFT_LANES];
	weft_lanes stepped = 0, deeper = 0;

	weft_for_each_vector(at, lanes) {
		const weft_vector entry = weft_load(&values[at]);
		/* The other lanes read the arena's first line, which is no flat node. */
		const weft_vector node = entry * WEFT_ARENA_LINE & weft_spread(lanes, at) &
					 (weft_vector)((weft_signed)entry >> 31);
		const weft_vector shift = (entry >> WEFT_TRIE_DEPTH_SHIFT & 3) * 8;
		const weft_vector address =
			weft_collect(lane, at, weft_get_word(keys.frames[lane] + keys.offset));
		const uint8_t *nodes[WEFT_WIDTH];
		/* Two words hold `key_head`, the third `inherited`, and the fourth `run_count`. */
		weft_vector words[4];

		for (size_t n = 0; n < WEFT_WIDTH; n++)
			nodes[n] = arena + node[n];
		weft_transpose_shared((uint8_t *const *)nodes,
				      offsetof(struct weft_trie_node, key_head), words);

		const weft_signed is_flat = (words[3] & 0xffff) == 256;
		const weft_signed matches =
			((words[0] ^ address) & ((weft_splat(1) << shift) - 1)) == 0;

		/* Without a flat node that matches, a lane reads the arena's first word: 0. */
		weft_store(&places[at], (node + (uint32_t)offsetof(struct weft_trie_node, runs) +
					 (address >> shift & 0xff) * 4) &
						(weft_vector)(is_flat & matches));
		weft_store(&otherwise[at], weft_select(is_flat, words[2], entry));
		stepped |= weft_where(is_flat, at);
	}
	/* In a loop of their own, the cache misses of the slots overlap. */
	weft_for_each_vector(at, lanes) {
		/* NOLINTBEGIN(clang-analyzer-core.Undefined*): the loop above set every place. */
		const weft_vector slot = weft_collect(
			lane, at, weft_peek(*(const uint32_t *)(arena + places[lane])));
		/* NOLINTEND(clang-analyzer-core.Undefined*) */
		const weft_vector next =
			slot | (weft_load(&otherwise[at]) & (weft_vector)(slot == 0));

		weft_store(&values[at], next);
		deeper |= weft_where((weft_signed)next < 0, at);
	}
	weft_fence_acquire();
	return deeper & stepped;
}

/* A step by vectors costs as much for an idle lane, so it pays only if 2 lanes in 5 take it. */
static __rte_always_inline bool weft_fib_is_dense(weft_lanes lanes)
{
	return 5 * weft_count_bits(lanes) > 2 * RTE_ALIGN_CEIL(weft_bits_end(lanes), WEFT_WIDTH);
}

/* These columns hold the state of IPv6 lanes that go down a vector at a time. */
struct weft_fib_descent {
	uint32_t address[2][WEFT_LANES]; /* These are its first two words. */
	/* These are offsets in the arena. Idle lanes use its first line, which is all zeros. */
	uint32_t nodes[WEFT_LANES], places[WEFT_LANES];
};

/* Loading an offset again is cheaper than extracting it from a vector register. */
static __rte_always_inline const uint32_t *weft_fib_word(const uint8_t *arena,
							 const volatile uint32_t *offset)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): the pass before has set the offset. */
	return (const uint32_t *)(arena + *offset);
}

static __rte_always_inline void weft_fib_aim(const uint8_t *arena, uint32_t *column,
					     weft_vector offsets)
{
	weft_store(column, offsets);
#pragma GCC unroll 8
	for (unsigned n = 0; n < WEFT_WIDTH; n++)
		__builtin_prefetch(weft_fib_word(arena, &column[n]));
}

/*
 * Stores a vector of entries. Returns the lanes that have reached a node within the first 64 bits
 * of the address, and prefetches those nodes.
 */
static __rte_always_inline weft_lanes weft_fib_reach_vector(const uint8_t *arena,
							    struct weft_fib_descent *descent,
							    weft_lanes lanes, size_t at,
							    weft_vector entry, uint32_t *values)
{
	const uint32_t tested = WEFT_TRIE_NODE | WEFT_TRIE_HEAD_SIZE << WEFT_TRIE_DEPTH_SHIFT;
	const weft_signed moving = (entry & tested & weft_spread(lanes, at)) == WEFT_TRIE_NODE;

	weft_store_lanes(values, at, lanes, entry);
	weft_fib_aim(arena, &descent->nodes[at], entry * WEFT_ARENA_LINE & (weft_vector)moving);
	return weft_where(moving, at);
}

/* Does the work of weft_trie_seek() for a vector of lanes, and prefetches the places. */
static __rte_always_inline void weft_fib_seek_vector(const uint8_t *arena,
						     struct weft_fib_descent *descent, size_t at,
						     weft_vector entry)
{
	const weft_vector node = weft_load(&descent->nodes[at]);
	const weft_vector first = weft_load(&descent->address[0][at]);
	const weft_vector second = weft_load(&descent->address[1][at]);
	const weft_vector depth = entry >> WEFT_TRIE_DEPTH_SHIFT, shift = depth % 4 * 8;
	const weft_signed in_second = (depth & 4) == 4;
	const weft_vector slot = weft_select(in_second, second, first) >> shift & 0xff;
	uint8_t *nodes[WEFT_WIDTH];
	weft_vector head[4]; /* Two words hold `runs_before`, and two `key_head`. */

	weft_store(&descent->places[at], node + slot / 32 * 4);
	for (size_t n = 0; n < WEFT_WIDTH; n++)
		nodes[n] = (uint8_t *)weft_fib_word(arena, &descent->nodes[at + n]);
	weft_transpose_shared(nodes, offsetof(struct weft_trie_node, runs_before), head);

	const weft_vector starts =
		weft_collect(lane, at, *weft_fib_word(arena, &descent->places[lane]));
	const weft_vector counts = weft_select((weft_signed)slot > 127, head[1], head[0]);
	const weft_vector run =
		(counts >> slot / 32 % 4 * 8 & 0xff) - 1 + weft_count_ones(starts << (~slot % 32));
	const weft_vector passed = (weft_splat(1) << shift) - 1;
	const weft_vector mismatch = ((head[2] ^ first) & (passed | (weft_vector)in_second)) |
				     ((head[3] ^ second) & passed & (weft_vector)in_second);

	weft_fib_aim(arena, &descent->places[at],
		     node + (uint32_t)offsetof(struct weft_trie_node, inherited) +
			     ((run + 2) * 4 & (weft_vector)(mismatch == 0)));
}

/*
 * Starts IPv6 lanes from their entries in the index of /24s, and takes them down by vectors for as
 * long as that pays. weft_fib_descend() then finishes the few that are left at nodes.
 */
static __rte_always_inline void weft_fib_descend_ip6(const uint8_t *arena, const uint32_t *entries,
						     struct weft_fib_keys keys, weft_lanes lanes,
						     uint32_t *restrict values)
{
	const uint8_t *inherited = arena + offsetof(struct weft_trie_node, inherited);
	struct weft_fib_descent descent;
	weft_lanes moving = 0;

	weft_for_each_vector(at, lanes) {
		const weft_vector key = weft_load(&keys.slash24[at]) & weft_spread(lanes, at);
		const weft_vector entry = weft_collect(n, 0, weft_peek(entries[key[n]]));
		weft_vector address[4];

		moving |= weft_fib_reach_vector(arena, &descent, lanes, at, entry, values);
		weft_transpose(&keys.frames[at], keys.offset, address);
		weft_store(&descent.address[0][at], address[0]);
		weft_store(&descent.address[1][at], address[1]);
	}
	weft_fence_acquire();
	for (weft_lanes deeper = 0; weft_fib_is_dense(moving); moving = deeper, deeper = 0) {
		weft_for_each_vector(at, moving)
			weft_fib_seek_vector(arena, &descent, at, weft_load(&values[at]));
		weft_for_each_vector(at, moving) {
			const weft_vector found = weft_collect(
				lane, at, weft_peek(*weft_fib_word(arena, &descent.places[lane])));
			const weft_vector otherwise = weft_collect(
				lane, at,
				weft_peek(*weft_fib_word(inherited, &descent.nodes[lane])));

			deeper |= weft_fib_reach_vector(arena, &descent, moving, at,
							weft_select(found == 0, otherwise, found),
							values);
		}
		weft_fence_acquire();
	}
}
