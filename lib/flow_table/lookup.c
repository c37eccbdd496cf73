/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Looks a batch up in three passes, so that the cache misses of each pass overlap: hash the keys,
 * pick a candidate from each bucket, and compare the candidates. The few lanes that this does not
 * settle go through the search for one key.
 */
#include "flow_table/index.h"

struct probes {
	uint32_t kinds[WEFT_LANES], hashes[WEFT_LANES], tags[WEFT_LANES], references[WEFT_LANES];
	uint8_t *buckets[WEFT_LANES], *candidates[WEFT_LANES];
};

static __rte_always_inline weft_vector hash_addresses(const struct weft_flow_table *table,
						      const struct weft_headers *headers, size_t at,
						      unsigned word)
{
	const weft_vector src = weft_load(&headers->src[word][at]);
	const weft_vector dst = weft_load(&headers->dst[word][at]);

	return weft_flow_hash_word(src, table->seeds[WEFT_SEED_SRC + word]) +
	       weft_flow_hash_word(dst, table->seeds[WEFT_SEED_DST + word]);
}

static __rte_always_inline void hash(const struct weft_flow_table *table,
				     const struct weft_flow_index *index,
				     const struct weft_headers *headers, weft_lanes lanes,
				     const uint16_t *zones, struct probes *restrict search)
{
	const weft_lanes ip6 = lanes & headers->ip6;

	weft_for_each_vector_with(at, lanes) {
		const weft_vector ports = weft_load((const uint32_t *)&headers->ports[at]);
		weft_vector kind =
			weft_load((const uint32_t *)&headers->fields[at]) >> 24 | WEFT_IP4 << 8;
		weft_vector sum = hash_addresses(table, headers, at, 0) +
				  weft_flow_hash_word(ports, table->seeds[WEFT_SEED_PORTS]);

		if (zones)
			kind |= weft_collect(lane, at, zones[lane]) << 16;
		if (ip6) {
			const weft_vector wide = weft_spread(ip6, at);

			kind ^= wide & (WEFT_IP4 ^ WEFT_IP6) << 8;
			for (unsigned word = 1; word < 4; word++)
				sum += wide & hash_addresses(table, headers, at, word);
		}
		sum += weft_flow_hash_word(kind, table->seeds[WEFT_SEED_KIND]);

		const weft_vector hashes = weft_flow_hash_end(sum);
		weft_store(&search->kinds[at], kind);
		weft_store(&search->hashes[at], hashes);
		weft_store(&search->tags[at], weft_slot_tag(index, hashes));
		for (size_t n = 0; n < WEFT_WIDTH; n++)
			search->buckets[at + n] = (uint8_t *)index->buckets;
		/* The lanes in the gaps all read the first bucket, which costs no cache miss. */
		weft_advance(&search->buckets[at],
			     (hashes & index->last_bucket & weft_spread(lanes, at)) *
				     (uint32_t)sizeof(struct weft_bucket));
	}
}

/*
 * Takes a slot with the key's tag. Without one, the candidate is flow 0, which is dead. Returns the
 * lanes whose key is surely absent, because their bucket has no such slot and never overflowed.
 */
static __rte_always_inline weft_lanes pick(const struct weft_flow_index *index, weft_lanes lanes,
					   struct probes *restrict search)
{
	weft_lanes absent = 0;

	weft_for_each_vector_with(at, lanes) {
		/* With its top bit flipped, the slot that matches is the least as a signed number.
		 */
		const weft_vector tag = weft_load(&search->tags[at]) ^ 0x80000000u;
		weft_signed least = (weft_signed)weft_splat(INT32_MAX);
		weft_vector words[WEFT_BUCKET_SLOTS + 1];

		weft_transpose_shared(&search->buckets[at], 0, words);
		weft_transpose_shared(&search->buckets[at], 4 * sizeof(uint32_t), words + 4);
		for (unsigned n = 0; n < WEFT_BUCKET_SLOTS; n++)
			least = weft_min(least, (weft_signed)(words[n] ^ tag));

		const weft_vector reference = (weft_vector)least ^ 0x80000000u;
		const weft_signed matches = (reference & ~index->reference_mask) == 0;

		weft_store(&search->references[at], reference & (weft_vector)matches);
		absent |= weft_where(~matches & (words[WEFT_BUCKET_SLOTS] == 0), at);
	}
	return absent;
}

static __rte_always_inline void compare(const struct weft_flow_table *table,
					const struct weft_headers *headers, weft_lanes lanes,
					const struct probes *search,
					struct weft_flows *restrict flows)
{
	const uint32_t now = weft_observe(table->now);
	weft_lanes found = 0, replies = 0, touched = 0;

	weft_for_each_vector_with(at, lanes) {
		const weft_signed reply =
			(weft_signed)(weft_load(&search->references[at]) << 31) >> 31;
		weft_vector first[4], second[4];

		weft_transpose_shared(&search->candidates[at], 0, first);
		weft_transpose_shared(&search->candidates[at], offsetof(struct weft_flow, reply),
				      second);

		const weft_vector stamp = second[3];
		const weft_vector difference = (weft_select(reply, second[0], first[0]) ^
						weft_load(&headers->src[0][at])) |
					       (weft_select(reply, second[1], first[1]) ^
						weft_load(&headers->dst[0][at])) |
					       (weft_select(reply, second[2], first[2]) ^
						weft_load((const uint32_t *)&headers->ports[at])) |
					       (first[3] ^ weft_load(&search->kinds[at])) |
					       (~stamp & WEFT_STAMP_LIVE);
		const weft_signed age =
			(weft_signed)((now | 0xff) - stamp) >> WEFT_STAMP_TIME_SHIFT;

		/* No timeout is shorter than a second, so only older flows can have expired. */
		found |= weft_where((difference == 0) & (age < 2), at);
		touched |= weft_where(age == 0, at);
		replies |= weft_where(reply, at);
		weft_store_byte(&flows->timer[at], stamp & WEFT_STAMP_TIMER, 0);
	}
	flows->found = found & lanes;
	flows->replies = replies;
	flows->touched = touched;
}

/* Returns the lanes whose candidates differ in the words that only IPv6 has. */
static __rte_noinline weft_lanes compare_ip6(const struct weft_flow_table *table,
					     const struct weft_headers *headers, weft_lanes lanes,
					     const struct probes *search)
{
	weft_lanes different = 0;

	weft_for_each_lane(lane, lanes) {
		const struct weft_flow_ip6 *rest = &table->ip6[search->references[lane] / 2];
		const bool reply = search->references[lane] % 2;
		const uint32_t *src = reply ? rest->dst : rest->src;
		const uint32_t *dst = reply ? rest->src : rest->dst;
		uint32_t difference = 0;

		for (unsigned word = 1; word < 4; word++)
			difference |= (src[word - 1] ^ headers->src[word][lane]) |
				      (dst[word - 1] ^ headers->dst[word][lane]);
		different |= (weft_lanes)(difference != 0) << lane;
	}
	return different;
}

static __rte_noinline void search_each(struct weft_flow_table *table,
				       const struct weft_headers *headers, weft_lanes lanes,
				       const struct probes *search, struct weft_flows *flows)
{
	flows->replies &= ~lanes;
	flows->touched &= ~lanes;
	weft_for_each_lane(lane, lanes) {
		const struct weft_flow_key key =
			weft_flow_key_of(headers, lane, search->kinds[lane] >> 16);
		bool reply;

		flows->flow[lane] =
			weft_flow_find_hashed(table, &key, search->hashes[lane], &reply);
		if (!flows->flow[lane])
			continue;
		flows->found |= weft_bit(lane);
		flows->replies |= (weft_lanes)reply << lane;
		flows->timer[lane] = weft_flow_get_timer(flows->flow[lane]);
	}
}

void WEFT_VARIANT(weft_flow_search)(struct weft_flow_table *table,
				    const struct weft_headers *headers, weft_lanes lanes,
				    const uint16_t *zones, struct weft_flows *restrict flows)
{
	const struct weft_flow_index index = *weft_observe(table->index);
	uint8_t *const table_flows = (uint8_t *)table->flows;
	const size_t stride = table->stride;
	struct probes search;

	hash(table, &index, headers, lanes, zones, &search);
	/* NOLINTBEGIN(clang-analyzer-core.*): each pass sets every lane of the set for the next. */
	weft_map_lanes(lane, lanes, __builtin_prefetch(search.buckets[lane]));

	const weft_lanes absent = pick(&index, lanes, &search);

	weft_for_each_vector_with(at, lanes)
		for (size_t lane = at; lane < at + WEFT_WIDTH; lane++)
			search.candidates[lane] =
				table_flows + search.references[lane] / 2 * stride;
	weft_map_lanes(lane, lanes, flows->flow[lane] = (void *)search.candidates[lane]);
	weft_for_each_lane(lane, lanes & headers->ip6)
		__builtin_prefetch(&table->ip6[search.references[lane] / 2]);
	/* NOLINTEND(clang-analyzer-core.*) */
	weft_fence_acquire();
	compare(table, headers, lanes, &search, flows);
	if (flows->found & headers->ip6)
		flows->found &= ~compare_ip6(table, headers, flows->found & headers->ip6, &search);
	if (lanes & ~(flows->found | absent))
		search_each(table, headers, lanes & ~(flows->found | absent), &search, flows);
	flows->replies &= flows->found;
	flows->touched &= flows->found;
}

struct weft_flow *WEFT_VARIANT(weft_flow_search_one)(struct weft_flow_table *table,
						     const struct weft_flow_key *key, bool *reply)
{
	return weft_flow_find_hashed(table, key, weft_flow_key_hash(table, key), reply);
}
