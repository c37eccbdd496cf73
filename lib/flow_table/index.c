/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The hash index of a flow table. A key goes to the first bucket with room, counted from its own.
 * The accesses are sequentially consistent, so of two workers that add the same key and then search
 * for it, at least one finds the other's.
 */
#include <stdlib.h>

#include "base/memory.h"
#include "flow_table/table.h"

#define load(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)

static size_t bytes_of(const struct weft_flow_index *index)
{
	return (index->last_bucket + (size_t)1) * sizeof(struct weft_bucket);
}

struct weft_flow_index *weft_flow_index_create(uint32_t capacity)
{
	struct weft_flow_index *index = weft_zalloc(sizeof(*index));

	if (!index)
		return NULL;
	/* A bucket then holds at most 4.5 keys on average, and few keys overflow. */
	index->last_bucket = rte_align32pow2(capacity * 4 / 9) - 1;
	index->reference_mask = rte_align32pow2(2 * (capacity + 1)) - 1;
	index->capacity = capacity;
	index->buckets = weft_reserve(bytes_of(index), true);
	if (!index->buckets) {
		free(index);
		return NULL;
	}
	/* Writing it now spares the workers the page faults. */
	memset(index->buckets, 0, bytes_of(index));
	return index;
}

void weft_flow_index_destroy(struct weft_flow_index *index)
{
	if (index)
		weft_unreserve(index->buckets, bytes_of(index));
	free(index);
}

/* The loop ends because there are more slots than keys. */
void weft_flow_index_add(struct weft_flow_index *index, uint32_t hash, uint32_t reference)
{
	const uint32_t slot = weft_slot_tag(index, hash) | reference;

	for (;; hash++) {
		struct weft_bucket *bucket = &index->buckets[hash & index->last_bucket];

		for (unsigned n = 0; n < WEFT_BUCKET_SLOTS; n++)
			if (!load(bucket->slots[n]) &&
			    __sync_bool_compare_and_swap(&bucket->slots[n], 0, slot))
				return;
		__atomic_add_fetch(&bucket->overflows, 1, __ATOMIC_SEQ_CST);
	}
}

void weft_flow_index_remove(struct weft_flow_index *index, uint32_t hash, uint32_t reference)
{
	const uint32_t slot = weft_slot_tag(index, hash) | reference;

	for (;; hash++) {
		struct weft_bucket *bucket = &index->buckets[hash & index->last_bucket];

		for (unsigned n = 0; n < WEFT_BUCKET_SLOTS; n++)
			if (load(bucket->slots[n]) == slot) {
				weft_publish(bucket->slots[n], 0);
				return;
			}
		__atomic_sub_fetch(&bucket->overflows, 1, __ATOMIC_SEQ_CST);
	}
}

static bool has_key(const struct weft_flow_table *table, uint32_t reference,
		    const struct weft_flow_key *key)
{
	const struct weft_flow *flow = weft_flow_at(table, reference / 2);
	const struct weft_flow_ip6 *rest = &table->ip6[reference / 2];
	const bool reply = reference % 2;
	const struct weft_tuple *tuple = weft_flow_tuple(flow, reply);

	if (tuple->src != key->src[0] || tuple->dst != key->dst[0] ||
	    weft_ports_word(tuple->ports) != weft_ports_word(key->ports) ||
	    flow->kind != weft_key_kind(key))
		return false;
	return key->family != WEFT_IP6 ||
	       (!memcmp(reply ? rest->dst : rest->src, key->src + 1, sizeof(rest->src)) &&
		!memcmp(reply ? rest->src : rest->dst, key->dst + 1, sizeof(rest->dst)));
}

uint32_t weft_flow_index_find(const struct weft_flow_table *table, const struct weft_flow_key *key,
			      uint32_t hash, uint32_t phases, uint32_t self)
{
	const struct weft_flow_index *index = weft_observe(table->index);
	const uint32_t tag = weft_slot_tag(index, hash), mask = index->reference_mask;

	for (uint32_t step = 0; step <= index->last_bucket; step++) {
		const struct weft_bucket *bucket =
			&index->buckets[(hash + step) & index->last_bucket];

		for (unsigned n = 0; n < WEFT_BUCKET_SLOTS; n++) {
			const uint32_t reference = load(bucket->slots[n]) ^ tag;

			if (reference <= mask && reference / 2 != self &&
			    has_key(table, reference, key) &&
			    load(weft_flow_at(table, reference / 2)->stamp) & phases)
				return reference;
		}
		if (!load(bucket->overflows))
			break;
	}
	return 0;
}
