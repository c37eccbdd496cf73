/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The control thread ends idle flows, takes ended ones out of the index, and recycles them. A flow
 * passes through these lists: `ended`, `unlinking` (being taken out of the index), `unlinked`,
 * `resting` (waiting for an RCU grace period) and `free`.
 */
#include <sys/mman.h>

#include "core/core.h"
#include "flow_table/index.h"

enum {
	SWEEP_MS = 1000, /* Every flow is examined once in this time, unless there are very many. */
	MOST_SWEPT = 1 << 16, /* One turn of housekeeping examines at most this many flows. */
	SLICE = 1024, /* So many flows leave the index between looks at the grace period. */
	MOST_SLICES = 48, /* One turn of housekeeping unlinks at most this many slices. */
	GROUP = 16, /* So many flows have their buckets fetched together. */
	POPULATED_AHEAD = 1 << 15, /* The pages of this many unused flows are faulted in early. */
};

static void sweep(struct weft_flow_table *table, uint64_t elapsed_ms)
{
	const uint32_t highest = weft_observe(table->highest);
	const uint64_t share = (highest * elapsed_ms + SWEEP_MS - 1) / SWEEP_MS;
	uint64_t expired = 0;

	for (uint64_t left = RTE_MIN(share, (uint64_t)MOST_SWEPT); left; left--) {
		table->swept = table->swept < highest ? table->swept + 1 : 1;

		struct weft_flow *flow = weft_flow_at(table, table->swept);
		const uint32_t stamp = weft_observe(flow->stamp);

		if (stamp & WEFT_STAMP_LIVE && weft_stamp_is_expired(table, stamp))
			expired += weft_flow_end(table, flow, stamp);
	}
	__atomic_add_fetch(&table->expired, expired, __ATOMIC_RELAXED);
}

/* Moves a few flows from the list `unlinking` to `unlinked`. */
static void unlink_group(struct weft_flow_table *table)
{
	struct weft_flow_index *index = table->index;
	uint32_t numbers[GROUP], hashes[GROUP][2], count = 0;

	for (; count < GROUP && table->unlinking;
	     table->unlinking = table->links[table->unlinking]) {
		numbers[count++] = table->unlinking;
		__builtin_prefetch(weft_flow_at(table, table->unlinking));
	}
	for (unsigned n = 0; n < count; n++)
		for (unsigned reply = 0; reply < 2; reply++) {
			const struct weft_flow_key key =
				weft_flow_get_key(table, weft_flow_at(table, numbers[n]), reply);

			hashes[n][reply] = weft_flow_key_hash(table, &key);
			weft_prefetch_to_write(
				&index->buckets[hashes[n][reply] & index->last_bucket]);
		}
	for (unsigned n = 0; n < count; n++) {
		for (unsigned reply = 0; reply < 2; reply++) {
			const uint32_t reference = 2 * numbers[n] + reply;

			weft_flow_index_remove(index, hashes[n][reply], reference);
			if (table->next_index)
				weft_flow_index_remove(table->next_index, hashes[n][reply],
						       reference);
		}
		weft_publish(table->links[numbers[n]], table->unlinked);
		table->unlinked = numbers[n];
	}
}

/* Returns false if there was no flow to take out of the index. */
static bool unlink_slice(struct weft_flow_table *table)
{
	if (!table->unlinking && weft_observe(table->ended))
		table->unlinking = __atomic_exchange_n(&table->ended, 0, __ATOMIC_ACQUIRE);
	if (!table->unlinking)
		return false;
	for (unsigned n = 0; n < SLICE && table->unlinking; n += GROUP)
		unlink_group(table);
	return true;
}

/* No worker may still hold a flow of the list, which this empties. */
static void recycle(struct weft_flow_table *table, uint32_t *list)
{
	uint32_t last = 0;

	for (uint32_t number = *list; number; number = table->links[number]) {
		struct weft_flow *flow = weft_flow_at(table, last = number);

		if (weft_observe(flow->stamp) & WEFT_STAMP_ENDED && table->config.release)
			table->config.release(flow, table->config.context);
		weft_publish(flow->stamp, 0);
	}
	while (*list) {
		const uint64_t head = weft_observe(table->free);

		weft_publish(table->links[last], (uint32_t)head);
		if (__sync_bool_compare_and_swap(&table->free, head,
						 ((head >> 32) + 1) << 32 | *list))
			*list = 0;
	}
}

/* Recycles the flows whose grace period is over, and starts one for those that have come since. */
static void advance(struct weft_flow_table *table)
{
	if (table->resting && rte_rcu_qsbr_check(table->weft->rcu.qsbr, table->token, false))
		recycle(table, &table->resting);
	if (table->resting || !table->unlinked)
		return;
	table->resting = table->unlinked;
	table->unlinked = 0;
	table->token = rte_rcu_qsbr_start(table->weft->rcu.qsbr);
	/* This pairs with the fence of a worker that goes online, as in weft_rcu_reclaim(). */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* A worker that was the first to write a page would stall while the kernel cleared it. */
static void populate(struct weft_flow_table *table)
{
	const uint32_t highest = weft_observe(table->highest);
	const uint32_t end = RTE_MIN(table->populated + POPULATED_AHEAD, table->index->capacity);

	if (!highest || highest + POPULATED_AHEAD < table->populated || end <= table->populated)
		return;

	char *start =
		RTE_PTR_ALIGN_FLOOR((char *)weft_flow_at(table, table->populated), RTE_PGSIZE_64K);
	madvise(start, (char *)weft_flow_at(table, end) - start, MADV_POPULATE_WRITE);
	table->populated = end;
}

void weft_flow_table_service(struct weft_flow_table *table, uint64_t now_ms)
{
	now_ms = RTE_MAX(now_ms + table->clock_offset_ms, table->last_ms);

	const uint32_t now = now_ms / 1000 << WEFT_STAMP_TIME_SHIFT;
	if (now != table->now)
		weft_publish(table->now, now);
	if (!table->index)
		return;
	populate(table);
	sweep(table, RTE_MIN(now_ms - table->last_ms, (uint64_t)SWEEP_MS));
	table->last_ms = now_ms;
	advance(table);
	for (unsigned slice = 0; slice < MOST_SLICES && unlink_slice(table); slice++)
		advance(table);
}

void weft_flow_table_drain(struct weft_flow_table *table)
{
	WEFT_LOCKED_BULK(table->weft);

	/* A worker may have ended a flow, and not yet put it on the list. */
	weft_rcu_synchronize(&table->weft->rcu);
	/* The first round finishes the list that housekeeping began, and the second the rest. */
	for (unsigned round = 0; round < 2; round++)
		do {
			weft_yield(table->weft, NULL);
			for (unsigned slice = 0; slice < MOST_SLICES; slice++)
				if (!unlink_slice(table))
					break;
			weft_rcu_synchronize(&table->weft->rcu);
			recycle(table, &table->resting);
			recycle(table, &table->unlinked);
		} while (table->unlinking);
}
