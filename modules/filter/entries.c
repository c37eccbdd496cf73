/* SPDX-License-Identifier: BSD-3-Clause */
#include "filter/entries.h"

#include "base/counters.h"
#include "base/memory.h"
#include "base/rcu.h"

/* A block is only address space at first. The counters of absent workers are never touched. */
struct weft_filter_block {
	struct weft_filter_count counts[WEFT_MAX_WORKERS][WEFT_FILTER_BLOCK_SIZE];
	LIST_ENTRY(weft_filter_block) link;
	unsigned used;
	struct weft_filter_entries
		freed; /* If this is empty, the first `used` entries are in use. */
	struct weft_filter_entry entries[WEFT_FILTER_BLOCK_SIZE];
};

struct weft_filter_entry *weft_filter_entry_alloc(struct weft_filter_pool *pool, unsigned workers)
{
	struct weft_filter_block *block = LIST_FIRST(&pool->with_room);

	if (!block) {
		block = weft_reserve(sizeof(*block), false);
		if (!block)
			return NULL;
		TAILQ_INIT(&block->freed);
		LIST_INSERT_HEAD(&pool->with_room, block, link);
	}

	struct weft_filter_entry *entry = TAILQ_FIRST(&block->freed);
	if (entry)
		TAILQ_REMOVE(&block->freed, entry, link);
	else
		entry = &block->entries[block->used];
	if (++block->used == WEFT_FILTER_BLOCK_SIZE)
		LIST_REMOVE(block, link);

	const size_t number = entry - block->entries;
	*entry = (struct weft_filter_entry){{&block->counts[0][number], .number = number},
					    .block = block};
	for (unsigned worker = 0; worker < workers; worker++)
		block->counts[worker][number] = (struct weft_filter_count){0};
	return entry;
}

void weft_filter_entry_free(struct weft_filter_pool *pool, struct weft_filter_entry *entry)
{
	struct weft_filter_block *block = entry->block;

	if (block->used-- == WEFT_FILTER_BLOCK_SIZE)
		LIST_INSERT_HEAD(&pool->with_room, block, link);
	TAILQ_INSERT_HEAD(&block->freed, entry, link);
	if (!block->used) {
		LIST_REMOVE(block, link);
		weft_unreserve(block, sizeof(*block));
	}
}

void weft_filter_entries_free(struct weft_filter_pool *pool, struct weft_filter_entries *entries)
{
	for (struct weft_filter_entry *entry = TAILQ_FIRST(entries), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		weft_filter_entry_free(pool, entry);
	}
	TAILQ_INIT(entries);
}

struct weft_filter_count weft_filter_entry_sum(const struct weft_filter_entry *entry,
					       unsigned workers)
{
	struct weft_filter_count sum = {weft_observe(entry->inherited.packets),
					weft_observe(entry->inherited.bytes)};

	for (size_t worker = 0; worker < workers; worker++) {
		const struct weft_filter_count *count =
			&entry->verdict.counts[worker * WEFT_FILTER_BLOCK_SIZE];

		sum.packets += weft_counter_read(&count->packets);
		sum.bytes += weft_counter_read(&count->bytes);
	}
	return sum;
}

const struct weft_filter_entry *weft_filter_entry_of(const struct weft_filter_verdict *verdict)
{
	const struct weft_filter_block *block = (const void *)(verdict->counts - verdict->number);

	_Static_assert(offsetof(struct weft_filter_block, counts) == 0, "the counters come first");
	return &block->entries[verdict->number];
}
