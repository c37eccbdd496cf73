/* SPDX-License-Identifier: BSD-3-Clause */
/* Looks up a batch's MAC addresses in a forwarding database, a vector at a time. */
#pragma once

#include "base/vector.h"
#include "iface/fdb.h"

/* Adds two more entries of each bucket to a search. An earlier entry wins. */
static __rte_always_inline weft_vector weft_fdb_compare(uint8_t *const *buckets, size_t offset,
							weft_vector low, weft_vector high,
							weft_vector found)
{
	weft_vector words[4];

#if defined(WEFT_TSAN) || defined(__SANITIZE_THREAD__)
	/* ThreadSanitizer does not know that a vector load reads each aligned entry whole. */
	for (unsigned n = 0; n < 2 * WEFT_WIDTH; n++) {
		const uint64_t entry = weft_peek(((uint64_t *)(buckets[n / 2] + offset))[n % 2]);

		words[n % 2 * 2][n / 2] = entry;
		words[n % 2 * 2 + 1][n / 2] = entry >> 32;
	}
#else
	weft_transpose(buckets, offset, words);
#endif
	found = weft_select((words[2] == low) & ((words[3] & 0xffff) == high), words[3], found);
	return weft_select((words[0] == low) & ((words[1] & 0xffff) == high), words[1], found);
}

/*
 * Takes the address at `offset` of each frame, and gives its lane the upper half of its entry, or
 * 0. It tries only the first bucket, so after a miss, ask weft_fdb_find().
 */
static __rte_always_inline void weft_fdb_lookup(const struct weft_fdb *fdb,
						const struct weft_batch *batch, weft_lanes lanes,
						size_t offset, uint32_t *found)
{
	const struct weft_fdb_table table = *weft_observe(fdb->table);
	uint32_t lows[WEFT_LANES], highs[WEFT_LANES], numbers[WEFT_LANES];

	/* Short loops let the CPU overlap the multiplications, and then the cache misses. */
	weft_for_each_vector_with(at, lanes) {
		weft_vector words[4];

		weft_transpose(&batch->frame[at], offset, words);
		weft_store(&lows[at], words[0]);
		weft_store(&highs[at], words[1] & 0xffff);
		weft_store(&numbers[at], (weft_fdb_hash(&table, words[0], words[1] & 0xffff) &
					  table.bucket_mask) *
						 WEFT_FDB_BUCKET);
	}
	if (table.bucket_mask >= WEFT_FDB_CACHED_BUCKETS)
		weft_for_each_lane(lane, lanes)
			__builtin_prefetch(&table.entries[numbers[lane]]);
	weft_for_each_vector_with(at, lanes) {
		const weft_vector low = weft_load(&lows[at]), high = weft_load(&highs[at]);
		uint8_t *buckets[WEFT_WIDTH];

#pragma GCC unroll 8
		for (size_t n = 0; n < WEFT_WIDTH; n++)
			buckets[n] = (uint8_t *)&table.entries[numbers[at + n]];

		const weft_vector later =
			weft_fdb_compare(buckets, 2 * sizeof(uint64_t), low, high, weft_splat(0));

		weft_store(&found[at], weft_fdb_compare(buckets, 0, low, high, later));
	}
}

static __rte_always_inline weft_vector weft_fdb_targets(weft_vector found)
{
	return found >> 16 & (WEFT_FDB_TARGETS - 1);
}
