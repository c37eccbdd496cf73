/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the operations on an index that are not on the workers' fast path. */
#include "flow_table/index.h"

#include <stdlib.h>

#include "base/memory.h"

static size_t bytes_of(const struct weft_flow_index *index)
{
	return (index->last_bucket + (size_t)1) * sizeof(struct weft_bucket);
}

struct weft_flow_index *weft_flow_index_create(uint32_t capacity)
{
	struct weft_flow_index *index = weft_zalloc(sizeof(*index));

	if (!index)
		return NULL;
	/* A bucket then holds at most 5 keys on average, and few keys overflow. */
	index->last_bucket = rte_align32pow2(capacity * 2 / 5) - 1;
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

/* Returns the slot that has a reference, or NULL, and the number of buckets that came before. */
static uint32_t *find_slot(const struct weft_flow_index *index, uint32_t hash, uint32_t reference,
			   uint32_t *step)
{
	const uint32_t slot = weft_slot_tag(index, hash) | reference;

	for (*step = 0; *step <= index->last_bucket; ++*step) {
		struct weft_bucket *bucket = weft_bucket_at(index, hash, *step);
		const weft_lanes found = weft_slots_with(bucket, UINT32_MAX, slot);

		if (found)
			return &bucket->slots[weft_first_lane(found)];
		if (!weft_observe(bucket->overflows))
			break;
	}
	return NULL;
}

void weft_flow_index_add_flow(struct weft_flow_index *index, const uint32_t hashes[2],
			      uint32_t number)
{
	uint32_t steps;

	if (find_slot(index, hashes[0], 2 * number, &steps))
		return;
	weft_flow_index_add(index, hashes[0], 2 * number);
	weft_flow_index_add(index, hashes[1], 2 * number + 1);
}

void weft_flow_index_remove(struct weft_flow_index *index, uint32_t hash, uint32_t reference)
{
	uint32_t steps, *slot = find_slot(index, hash, reference, &steps);

	if (!slot)
		return;
	weft_publish(*slot, 0);
	while (steps--)
		__sync_sub_and_fetch(&weft_bucket_at(index, hash, steps)->overflows, 1);
}
