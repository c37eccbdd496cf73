/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/memory.h"
#include "core/core.h"

int weft_counter_create(struct weft *weft, struct weft_counter **counter, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_counter_pool *pool = &weft->counter_pool;

	pool->memory = pool->memory ?: weft_reserve(sizeof(*pool->memory), false);
	if (!pool->memory)
		return weft_fail_memory(error, "counters");
	if (!pool->freed_count && pool->used == WEFT_MAX_COUNTERS)
		weft_rcu_synchronize(&weft->rcu);
	if (!pool->freed_count && pool->used == WEFT_MAX_COUNTERS)
		return weft_fail(error, ENOSPC, "the limit of %d counters is reached",
				 WEFT_MAX_COUNTERS);

	const unsigned index =
		pool->freed_count ? pool->memory->freed[--pool->freed_count] : pool->used++;
	*counter = (struct weft_counter *)&pool->memory->shares[0][index];
	return 0;
}

static unsigned index_of(const struct weft *weft, const struct weft_counter *counter)
{
	return (const uint64_t *)counter - weft->counter_pool.memory->shares[0];
}

static void recycle(void *engine, void *counter)
{
	struct weft *weft = engine;
	struct weft_counter_pool *pool = &weft->counter_pool;
	const unsigned index = index_of(weft, counter);

	for (unsigned worker = 0; worker < weft->workers; worker++)
		pool->memory->shares[worker][index] = 0;
	pool->memory->freed[pool->freed_count++] = index;
}

void weft_counter_destroy(struct weft *weft, struct weft_counter *counter)
{
	WEFT_LOCKED(weft);

	if (counter)
		weft_rcu_defer(&weft->rcu, recycle, weft, counter);
}

int64_t weft_counter_sum(struct weft *weft, const struct weft_counter *counter)
{
	WEFT_LOCKED(weft);
	const unsigned index = index_of(weft, counter);
	uint64_t sum = 0;

	for (unsigned worker = 0; worker < weft->workers; worker++)
		sum += weft_counter_read(&weft->counter_pool.memory->shares[worker][index]);
	return (int64_t)sum;
}

void weft_counter_pool_fini(struct weft_counter_pool *pool)
{
	weft_unreserve(pool->memory, sizeof(*pool->memory));
}
