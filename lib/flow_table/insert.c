/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Adds flows, on a worker. A new flow enters the index as pending. It becomes live only if no other
 * live flow then has one of its keys, and it cancels any pending flow that has. No worker waits for
 * another, and no two live flows share a key.
 *
 * A flow's `stamp` holds that phase, its timer and the time of its last use. Credit is a part of
 * the table's limit that a worker has reserved, so that it rarely writes the shared count.
 */
#include "base/counters.h"
#include "flow_table/index.h"

enum {
	/* With less room than this, workers take no credit in advance, so the limit is exact. */
	AMPLE_ROOM = WEFT_FLOW_CACHE * WEFT_MAX_WORKERS,
	EVICTION_SEARCH = 1024, /* One search for a flow to evict examines this many. */
	EVICTION_PREFETCH = 8,
	ATTEMPTS = 4,
};

static bool take_credit(struct weft_flow_table *table, struct weft_flow_worker *worker)
{
	const uint32_t limit = weft_observe(table->limit);

	for (uint32_t charged; (charged = weft_observe(table->charged)) < limit;) {
		const uint32_t amount = limit - charged > AMPLE_ROOM ? WEFT_FLOW_CACHE : 1;

		if (__sync_bool_compare_and_swap(&table->charged, charged, charged + amount)) {
			weft_publish(worker->credit, amount);
			return true;
		}
	}
	return false;
}

/*
 * Ends one evictable flow, and takes its credit. The search goes round the array like the hand of a
 * clock. Flows are reused in the order in which they ended, so it tends to meet the oldest.
 */
static bool evict(struct weft_flow_table *table, struct weft_flow_worker *worker)
{
	const uint32_t highest = weft_observe(table->highest);

	if (worker->searches_skipped) {
		worker->searches_skipped--;
		return false;
	}
	for (uint32_t left = RTE_MIN(highest, (uint32_t)EVICTION_SEARCH); left; left--) {
		worker->hand = worker->hand < highest ? worker->hand + 1 : 1;

		struct weft_flow *flow = weft_flow_at(table, worker->hand);
		const uint32_t stamp = weft_observe(flow->stamp);

		weft_prefetch_to_write(weft_flow_at(table, worker->hand + EVICTION_PREFETCH));
		if (stamp & WEFT_STAMP_LIVE &&
		    weft_observe(table->config.timers[stamp & WEFT_STAMP_TIMER].evictable) &&
		    __sync_bool_compare_and_swap(&flow->stamp, stamp,
						 stamp ^ WEFT_STAMP_LIVE ^ WEFT_STAMP_ENDED)) {
			weft_flow_retire(table, worker->hand);
			weft_count(&worker->evicted, 1);
			weft_publish(worker->credit, 1);
			return true;
		}
	}
	/* A flood against a table of established flows must not pay for a search each time. */
	worker->searches_skipped = highest > EVICTION_SEARCH ? WEFT_LANES : 0;
	return false;
}

static bool take_recycled(struct weft_flow_table *table, struct weft_flow_worker *worker)
{
	for (uint64_t head; (uint32_t)(head = weft_observe(table->free));) {
		uint32_t next = head, count = 0;

		for (; next && count < WEFT_FLOW_CACHE; next = weft_observe(table->links[next]))
			worker->cache[count++] = next;
		if (__sync_bool_compare_and_swap(&table->free, head,
						 ((head >> 32) + 1) << 32 | next)) {
			worker->cached = count;
			return true;
		}
	}
	return false;
}

static bool take_unused(struct weft_flow_table *table, struct weft_flow_worker *worker,
			uint32_t capacity)
{
	for (uint32_t highest;
	     (highest = weft_observe(table->highest)) + WEFT_FLOW_CACHE <= capacity;)
		if (__sync_bool_compare_and_swap(&table->highest, highest,
						 highest + WEFT_FLOW_CACHE)) {
			for (unsigned n = 0; n < WEFT_FLOW_CACHE; n++)
				worker->cache[n] = highest + WEFT_FLOW_CACHE - n;
			worker->cached = WEFT_FLOW_CACHE;
			return true;
		}
	return false;
}

/* Returns the number of a free flow, with credit for it, or 0. */
static uint32_t allocate(struct weft_flow_table *table, struct weft_flow_worker *worker)
{
	if (!worker->cached) {
		if (!take_recycled(table, worker) &&
		    !take_unused(table, worker, weft_observe(table->index)->capacity))
			return 0;
		for (unsigned n = 0; n < worker->cached; n++)
			weft_prefetch_to_write(weft_flow_at(table, worker->cache[n]));
	}
	if (!worker->credit && !take_credit(table, worker) && !evict(table, worker))
		return 0;
	return worker->cache[--worker->cached];
}

static void fill(struct weft_flow_table *table, uint32_t number,
		 const struct weft_flow_key *const keys[2], const void *state)
{
	struct weft_flow *flow = weft_flow_at(table, number);

	flow->original = (struct weft_tuple){keys[0]->src[0], keys[0]->dst[0], keys[0]->ports};
	flow->reply = (struct weft_tuple){keys[1]->src[0], keys[1]->dst[0], keys[1]->ports};
	flow->kind = weft_key_kind(keys[0]);
	if (keys[0]->family == WEFT_IP6) {
		memcpy(table->ip6[number].src, keys[0]->src + 1, sizeof(table->ip6->src));
		memcpy(table->ip6[number].dst, keys[0]->dst + 1, sizeof(table->ip6->dst));
	}
	if (state)
		memcpy(weft_flow_state(flow), state, table->config.state_size);
	else
		memset(weft_flow_state(flow), 0, table->config.state_size);
	weft_publish(flow->stamp, WEFT_STAMP_PENDING);
}

/* Cancels the other pending flows that have this key. Returns false if a live one has it. */
static __rte_always_inline bool claim(struct weft_flow_table *table,
				      const struct weft_flow_key *key, uint32_t hash, uint32_t self)
{
	const uint32_t phases = WEFT_STAMP_LIVE | WEFT_STAMP_PENDING;

	for (uint32_t other; (other = weft_flow_index_find(table, key, hash, phases, self));)
		if (__sync_val_compare_and_swap(&weft_flow_at(table, other / 2)->stamp,
						WEFT_STAMP_PENDING, 0) &
		    WEFT_STAMP_LIVE)
			return false;
	return true;
}

static bool publish(struct weft_flow_table *table, uint32_t number,
		    const struct weft_flow_key *const keys[2], const uint32_t hashes[2],
		    unsigned timer)
{
	struct weft_flow_index *index = weft_observe(table->index);
	struct weft_flow_index *next = weft_observe(table->next_index);
	struct weft_flow *flow = weft_flow_at(table, number);

	weft_flow_index_add(index, hashes[0], 2 * number);
	weft_flow_index_add(index, hashes[1], 2 * number + 1);
	/* A claim reads `table->index` again, so it meets a worker that has only the new index. */
	if (unlikely(next && next != index))
		weft_flow_index_add_flow(next, hashes, number);
	if (claim(table, keys[0], hashes[0], number) && claim(table, keys[1], hashes[1], number) &&
	    __sync_bool_compare_and_swap(&flow->stamp, WEFT_STAMP_PENDING,
					 weft_observe(table->now) | WEFT_STAMP_LIVE |
						 timer % WEFT_FLOW_TIMERS))
		return true;
	weft_publish(flow->stamp, 0);
	weft_flow_retire(table, number);
	return false;
}

int WEFT_VARIANT(weft_flow_add)(struct weft_flow_table *table, const struct weft_batch *batch,
				const struct weft_flow_key *key, const struct weft_flow_key *reply,
				unsigned timer, const void *state, struct weft_flow **flow)
{
	struct weft_flow_worker *worker = &table->workers[batch->worker];
	struct weft_flow_key reverse;

	if (!reply || key->family == WEFT_IP6)
		reverse = weft_flow_key_reverse(key);

	const struct weft_flow_key *const keys[] = {key, reply ?: &reverse};
	const uint32_t hashes[] = {weft_flow_key_hash(table, keys[0]),
				   weft_flow_key_hash(table, keys[1])};
	bool unwanted;

	*flow = NULL;
	if (reply && (weft_key_kind(reply) != weft_key_kind(key) ||
		      (key->family == WEFT_IP6 && memcmp(reply, &reverse, sizeof(reverse)) != 0)))
		return -EINVAL;
	for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
		if ((*flow = weft_flow_find_hashed(table, keys[0], hashes[0], &unwanted)))
			return -EEXIST;
		if ((*flow = weft_flow_find_hashed(table, keys[1], hashes[1], &unwanted))) {
			/* The other worker's flow may have become live between the two searches. */
			struct weft_flow *same =
				weft_flow_find_hashed(table, keys[0], hashes[0], &unwanted);

			*flow = same ?: *flow;
			return same ? -EEXIST : -EADDRINUSE;
		}

		const uint32_t number = allocate(table, worker);
		if (!number)
			break;
		fill(table, number, keys, state);
		if (publish(table, number, keys, hashes, timer)) {
			weft_publish(worker->credit, worker->credit - 1);
			weft_count(&worker->inserted, 1);
			*flow = weft_flow_at(table, number);
			return 0;
		}
	}
	weft_count(&worker->refused, 1);
	return -ENOSPC;
}
