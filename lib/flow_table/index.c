/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the operations on an index that only the control thread does. */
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

void weft_flow_index_remove(struct weft_flow_index *index, uint32_t hash, uint32_t reference)
{
	const uint32_t slot = weft_slot_tag(index, hash) | reference;

	for (uint32_t step = 0;; step++) {
		struct weft_bucket *bucket = weft_bucket_at(index, hash, step);
		const weft_lanes found = weft_slots_with(bucket, UINT32_MAX, slot);

		if (found) {
			weft_publish(bucket->slots[weft_first_lane(found)], 0);
			return;
		}
		__sync_sub_and_fetch(&bucket->overflows, 1);
	}
}
