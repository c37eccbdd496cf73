/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The hash index of a flow table. A key goes to the first bucket with room, counted from its own.
 * Adding a key is a full barrier, so of two workers that add the same key and then search for it,
 * at least one finds the other's.
 */
#pragma once

#include "base/vector_shared.h"
#include "flow_table/table.h"

/* Returns NULL for want of memory. */
struct weft_flow_index *weft_flow_index_create(uint32_t capacity);
void weft_flow_index_destroy(struct weft_flow_index *index);
/* Adds both keys of a flow, unless the index has them. Two threads must not add the same flow. */
void weft_flow_index_add_flow(struct weft_flow_index *index, const uint32_t hashes[2],
			      uint32_t number);
/* Only the control thread may remove a reference. It need not be there. */
void weft_flow_index_remove(struct weft_flow_index *index, uint32_t hash, uint32_t reference);

/* The second bucket to try shares a cache line with the first. */
static inline struct weft_bucket *weft_bucket_at(const struct weft_flow_index *index, uint32_t hash,
						 uint32_t step)
{
	return &index->buckets[((hash + (step & ~1u)) ^ (step & 1)) & index->last_bucket];
}

/* Returns the slots that have `value` in the bits of `mask`. It spares a branch for each slot. */
static __rte_always_inline weft_lanes weft_slots_with(const struct weft_bucket *bucket,
						      uint32_t mask, uint32_t value)
{
	weft_lanes found = 0;

	for (size_t at = 0; at < WEFT_BUCKET_SLOTS; at += WEFT_WIDTH)
		found |= weft_where((weft_load_shared(&bucket->slots[at]) & mask) == value, at);
	return found & weft_first_bits(WEFT_BUCKET_SLOTS);
}

/* The loop ends because there are more slots than keys. */
static __rte_always_inline void weft_flow_index_add(struct weft_flow_index *index, uint32_t hash,
						    uint32_t reference)
{
	const uint32_t slot = weft_slot_tag(index, hash) | reference;

	for (uint32_t step = 0;; step++) {
		struct weft_bucket *bucket = weft_bucket_at(index, hash, step);

		weft_for_each_lane(n, weft_slots_with(bucket, UINT32_MAX, 0))
			if (__sync_bool_compare_and_swap(&bucket->slots[n], 0, slot))
				return;
		__sync_add_and_fetch(&bucket->overflows, 1);
	}
}

static inline bool weft_flow_has_key(const struct weft_flow_table *table, uint32_t reference,
				     const struct weft_flow_key *key)
{
	const struct weft_flow *flow = weft_flow_at(table, reference / 2);
	const struct weft_flow_ip6 *rest = &table->ip6[reference / 2];
	const bool reply = reference % 2;
	const struct weft_tuple *tuple = weft_flow_tuple(flow, reply);

	if (tuple->src != key->src[0] || tuple->dst != key->dst[0] ||
	    tuple->ports.src != key->ports.src || tuple->ports.dst != key->ports.dst ||
	    flow->kind != weft_key_kind(key))
		return false;
	return key->family != WEFT_IP6 ||
	       (!memcmp(reply ? rest->dst : rest->src, key->src + 1, sizeof(rest->src)) &&
		!memcmp(reply ? rest->src : rest->dst, key->dst + 1, sizeof(rest->dst)));
}

/* Returns the reference of a flow with this key, other than `self`, that is in one of `phases`. */
static __rte_always_inline uint32_t weft_flow_index_find(const struct weft_flow_table *table,
							 const struct weft_flow_key *key,
							 uint32_t hash, uint32_t phases,
							 uint32_t self)
{
	const struct weft_flow_index *index = weft_observe(table->index);
	const uint32_t tag = weft_slot_tag(index, hash), mask = index->reference_mask;

	for (uint32_t step = 0; step <= index->last_bucket; step++) {
		const struct weft_bucket *bucket = weft_bucket_at(index, hash, step);

		weft_for_each_lane(n, weft_slots_with(bucket, ~mask, tag)) {
			const uint32_t reference = weft_observe(bucket->slots[n]) ^ tag;

			if (reference <= mask && reference / 2 != self &&
			    weft_flow_has_key(table, reference, key) &&
			    weft_observe(weft_flow_at(table, reference / 2)->stamp) & phases)
				return reference;
		}
		if (!weft_observe(bucket->overflows))
			break;
	}
	return 0;
}

/* Does weft_flow_find() for a key whose hash is known. It ends an expired flow that it meets. */
static __rte_always_inline struct weft_flow *weft_flow_find_hashed(struct weft_flow_table *table,
								   const struct weft_flow_key *key,
								   uint32_t hash, bool *reply)
{
	for (uint32_t found;
	     (found = weft_flow_index_find(table, key, hash, WEFT_STAMP_LIVE, 0));) {
		struct weft_flow *flow = weft_flow_at(table, found / 2);
		const uint32_t stamp = weft_observe(flow->stamp);

		if (!weft_stamp_is_expired(table, stamp)) {
			*reply = found % 2;
			return flow;
		}
		if (stamp & WEFT_STAMP_LIVE && weft_flow_end(table, flow, stamp))
			__atomic_add_fetch(&table->expired, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}
