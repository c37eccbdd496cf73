/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Looks a batch up in three passes, so that the cache misses of each pass overlap: hash the keys,
 * pick a candidate from each bucket, and compare the candidates. The few lanes that this does not
 * settle go through the search for one key.
 */
#include "flow_table/table.h"
#include "flow_table/vector.h"

struct probes {
	uint32_t kinds[WEFT_LANES], hashes[WEFT_LANES], tags[WEFT_LANES], offsets[WEFT_LANES];
	uint32_t references[WEFT_LANES];
	uint8_t *candidates[WEFT_LANES];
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
		weft_store(&search->offsets[at],
			   (hashes & index->last_bucket) * (uint32_t)sizeof(struct weft_bucket));
	}
}

/* Takes the first slot with the key's tag. Without one, the candidate is flow 0, which is dead. */
static __rte_always_inline void pick(const struct weft_flow_table *table,
				     const struct weft_flow_index *index,
				     struct probes *restrict search, struct weft_flows *flows,
				     size_t lane)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): hash() has set every lane. */
	const uint32_t *slots = RTE_PTR_ADD(index->buckets, search->offsets[lane]);
	const uint32_t tag = search->tags[lane], mask = index->reference_mask;
	weft_lanes matches = weft_bit(WEFT_BUCKET_SLOTS);

	for (size_t at = 0; at < WEFT_BUCKET_SLOTS; at += WEFT_WIDTH)
		matches |= weft_where((weft_load_shared(slots + at) & ~mask) == tag, at);

	uint32_t reference = weft_peek(slots[weft_first_lane(matches)]) ^ tag;
	reference = reference <= mask ? reference : 0;

	struct weft_flow *flow = weft_flow_at(table, reference / 2);
	__builtin_prefetch(flow);
	search->references[lane] = reference;
	search->candidates[lane] = (uint8_t *)flow;
	flows->flow[lane] = flow;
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
	struct probes search;

	hash(table, &index, headers, lanes, zones, &search);
	/* NOLINTBEGIN(clang-analyzer-core.Undefined*): hash() has set every lane. */
	weft_map_lanes(lane, lanes,
		       __builtin_prefetch(RTE_PTR_ADD(index.buckets, search.offsets[lane])));
	/* NOLINTEND(clang-analyzer-core.Undefined*) */
	/* The comparison reads whole vectors, so the lanes in the gaps need a candidate too. */
	weft_for_each_vector_with(at, lanes) {
		weft_store(&search.references[at], weft_splat(0));
		for (size_t n = 0; n < WEFT_WIDTH; n++)
			search.candidates[at + n] = (uint8_t *)table->flows;
	}
	weft_map_lanes(lane, lanes, pick(table, &index, &search, flows, lane));
	weft_for_each_lane(lane, lanes & headers->ip6)
		__builtin_prefetch(&table->ip6[search.references[lane] / 2]);
	weft_fence_acquire();
	compare(table, headers, lanes, &search, flows);
	if (flows->found & headers->ip6)
		flows->found &= ~compare_ip6(table, headers, flows->found & headers->ip6, &search);
	if (lanes & ~flows->found)
		search_each(table, headers, lanes & ~flows->found, &search, flows);
	flows->replies &= flows->found;
	flows->touched &= flows->found;
}
