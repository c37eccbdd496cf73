/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread's calls on flow tables, and the module that keeps their clocks going. */
#include "flow_table/table.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/memory.h"
#include "base/time.h"
#include "core/core.h"
#include "flow_table/index.h"

enum {
	YIELD_EVERY = 1024, /* flows */
};

LIST_HEAD(flow_tables, weft_flow_table);

extern const struct weft_module weft_flow_module;

/* Returns the length of the arrays, which includes the unused number 0. */
static size_t places_of(const struct weft_flow_table *table)
{
	return (size_t)table->config.highest_limit + WEFT_FLOW_SLACK + 1;
}

static int check_limit(uint32_t limit, uint32_t highest, struct weft_error *error)
{
	if (!limit || limit > highest)
		return weft_fail(error, EINVAL, "the limit must be from 1 to %u flows", highest);
	return 0;
}

static int check_timer(struct weft_flow_timer timer, struct weft_error *error)
{
	if (timer.seconds > WEFT_MAX_FLOW_TIMEOUT)
		return weft_fail(error, EINVAL, "a timeout is at most %u seconds",
				 WEFT_MAX_FLOW_TIMEOUT);
	return 0;
}

static int check_config(const struct weft_flow_table_config *config, struct weft_error *error)
{
	const uint32_t highest = config->highest_limit ?: config->limit;
	int status = check_limit(highest, WEFT_MAX_FLOWS, error)
			     ?: check_limit(config->limit, highest, error);

	for (unsigned n = 0; n < WEFT_FLOW_TIMERS && !status; n++)
		status = check_timer(config->timers[n], error);
	if (!status && config->state_size > WEFT_MAX_FLOW_STATE)
		return weft_fail(error, EINVAL, "a flow has at most %u bytes of state",
				 WEFT_MAX_FLOW_STATE);
	return status;
}

static void free_table(struct weft_flow_table *table)
{
	weft_flow_index_destroy(table->index);
	weft_unreserve(table->flows, places_of(table) * table->stride);
	weft_unreserve(table->ip6, places_of(table) * sizeof(*table->ip6));
	weft_unreserve(table->links, places_of(table) * sizeof(*table->links));
	free(table);
}

int weft_flow_table_create(struct weft *weft, const struct weft_flow_table_config *config,
			   struct weft_flow_table **created, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int status = check_config(config, error);
	struct weft_flow_table *table = status ? NULL : weft_zalloc(sizeof(*table));

	*created = NULL;
	if (!table)
		return status ?: weft_fail_memory(error, "a flow table");
	table->weft = weft;
	table->avx2 = weft->avx2;
	table->config = *config;
	table->config.highest_limit = config->highest_limit ?: config->limit;
	table->limit = config->limit;
	table->stride = sizeof(struct weft_flow) + RTE_ALIGN_CEIL(config->state_size, 8);
	if (getrandom(table->seeds, sizeof(table->seeds), 0) != sizeof(table->seeds)) {
		free(table);
		return weft_fail(error, EIO, "the kernel gave no random seed for a flow table");
	}
	weft_flow_table_service(table, weft_now_ms());
	table->flows = weft_reserve(places_of(table) * table->stride, true);
	table->ip6 = weft_reserve(places_of(table) * sizeof(*table->ip6), true);
	table->links = weft_reserve(places_of(table) * sizeof(*table->links), true);
	table->index = weft_flow_index_create(config->limit + WEFT_FLOW_SLACK);
	if (!table->flows || !table->ip6 || !table->links || !table->index) {
		free_table(table);
		return weft_fail_memory(error, "a flow table");
	}
	LIST_INSERT_HEAD((struct flow_tables *)weft_module_state(weft, &weft_flow_module), table,
			 link);
	*created = table;
	return 0;
}

void weft_flow_table_destroy(struct weft_flow_table *table)
{
	if (!table)
		return;

	WEFT_LOCKED(table->weft);
	LIST_REMOVE(table, link);
	for (uint32_t number = 1; table->config.release && number <= table->highest; number++)
		if (weft_flow_at(table, number)->stamp & (WEFT_STAMP_LIVE | WEFT_STAMP_ENDED))
			table->config.release(weft_flow_at(table, number), table->config.context);
	free_table(table);
}

/*
 * Workers add their new flows to both indexes, before those are live. Housekeeping takes ended
 * flows out of both, but runs only at a yield, so a flow that is seen live is still to be taken
 * out.
 */
static void copy_flows(struct weft_flow_table *table)
{
	const uint32_t highest = weft_observe(table->highest);

	for (uint32_t number = 1; number <= highest; number++) {
		const struct weft_flow *flow = weft_flow_at(table, number);
		uint32_t hashes[2];

		if (number % YIELD_EVERY == 0)
			weft_yield(table->weft, NULL);
		if (!(weft_observe(flow->stamp) & WEFT_STAMP_LIVE))
			continue;
		for (unsigned reply = 0; reply < 2; reply++) {
			const struct weft_flow_key key = weft_flow_get_key(table, flow, reply);

			hashes[reply] = weft_flow_key_hash(table, &key);
		}
		weft_flow_index_add_flow(table->next_index, hashes, number);
	}
}

int weft_flow_table_set_limit(struct weft_flow_table *table, uint32_t limit,
			      struct weft_error *error)
{
	WEFT_LOCKED_BULK(table->weft);
	struct weft_flow_index *old = table->index;
	const int status = check_limit(limit, table->config.highest_limit, error);

	if (status)
		return status;
	if (limit + WEFT_FLOW_SLACK > old->capacity) {
		const struct weft_hold hold = weft_pause(table->weft);
		struct weft_flow_index *index = weft_flow_index_create(limit + WEFT_FLOW_SLACK);

		weft_resume(table->weft, hold);
		if (!index)
			return weft_fail_memory(error, "a larger flow table");
		weft_publish(table->next_index, index);
		/* After this, no worker is adding a flow to the old index alone. */
		weft_rcu_synchronize(&table->weft->rcu);
		copy_flows(table);
		weft_publish(table->index, index);
		weft_rcu_synchronize(&table->weft->rcu);
		weft_publish(table->next_index, NULL);
		weft_flow_index_destroy(old);
	}
	weft_publish(table->limit, limit);
	return 0;
}

int weft_flow_table_set_timer(struct weft_flow_table *table, unsigned number,
			      struct weft_flow_timer timer, struct weft_error *error)
{
	WEFT_LOCKED(table->weft);

	if (number >= WEFT_FLOW_TIMERS)
		return weft_fail(error, EINVAL, "a table has %u timers", WEFT_FLOW_TIMERS);
	if (check_timer(timer, error))
		return -EINVAL;
	weft_publish(table->config.timers[number].seconds, timer.seconds);
	weft_publish(table->config.timers[number].evictable, timer.evictable);
	return 0;
}

void weft_flow_table_get_stats(struct weft_flow_table *table, struct weft_flow_table_stats *stats)
{
	int64_t flows = weft_observe(table->charged);

	weft_lock_concurrent(table->weft);
	*stats = (struct weft_flow_table_stats){
		.limit = table->limit,
		.expired = weft_observe(table->expired),
		.bytes = (table->index->last_bucket + (size_t)1) * sizeof(struct weft_bucket) +
			 weft_observe(table->highest) * (table->stride + sizeof(*table->links)),
	};
	weft_unlock(table->weft);
	for (const struct weft_flow_worker *worker = table->workers;
	     worker < table->workers + WEFT_MAX_WORKERS; worker++) {
		flows -= weft_observe(worker->credit);
		stats->inserted += weft_counter_read(&worker->inserted);
		stats->evicted += weft_counter_read(&worker->evicted);
		stats->refused += weft_counter_read(&worker->refused);
	}
	stats->flows = RTE_MAX(flows, 0);
}

int weft_flow_table_walk(struct weft_flow_table *table,
			 int (*visit)(struct weft_flow *flow, void *context), void *context,
			 struct weft_error *error)
{
	WEFT_LOCKED_BULK(table->weft);
	const uint32_t highest = weft_observe(table->highest);
	int status = 0;

	for (uint32_t number = 1; number <= highest && !status; number++) {
		struct weft_flow *flow = weft_flow_at(table, number);
		const uint32_t stamp = weft_observe(flow->stamp);

		if (stamp & WEFT_STAMP_LIVE && !weft_stamp_is_expired(table, stamp))
			status = visit(flow, context);
		else if (stamp & WEFT_STAMP_LIVE && weft_flow_end(table, flow, stamp))
			__atomic_add_fetch(&table->expired, 1, __ATOMIC_RELAXED);
		if (!status && number % YIELD_EVERY == 0)
			status = weft_yield(table->weft, error);
	}
	return status;
}

static void service(struct weft *weft, void *state, uint64_t now_ms)
{
	struct weft_flow_table *table;

	LIST_FOREACH(table, (struct flow_tables *)state, link)
		weft_flow_table_service(table, now_ms);
}

const struct weft_module weft_flow_module = {
	.name = "flow",
	.state_size = sizeof(struct flow_tables),
	.periodic = service,
};
