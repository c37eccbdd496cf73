/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Where whole queues cannot be spread evenly, a port's RSS buckets move between its queues. The
 * planner decides that too, given the buckets as its queues. Each move can reorder the bucket's
 * flows, so it is left until a core is nearly full.
 */
#include "sched/state.h"

#define CROWDED (WEFT_FULL_LOAD * 70 / 100)

/* Returns the worker's first queue that gets packets by RSS, or WEFT_NOBODY. */
static int queue_of(const struct weft_sched_port *entry, int worker)
{
	for (unsigned i = 0; i < weft_bulk_queues(entry); i++)
		if (entry->queues[i].owner == worker)
			return i;
	return WEFT_NOBODY;
}

/*
 * The plan gets the buckets as its queues, and then one pinned queue for the rest of each worker's
 * load. Returns whether a worker is crowded.
 */
static bool describe(struct weft_sched *sched, const struct weft_sched_port *entry,
		     struct weft_sched_plan *plan)
{
	const struct weft_rss_table *table = weft_port_rss(entry->port);
	int64_t rest[WEFT_MAX_WORKERS] = {0};
	bool crowded = false;

	weft_for_each_queue(queue, other, sched)
		if (queue->owner != WEFT_NOBODY)
			rest[queue->owner] += queue->load;
	plan->eager = false;
	plan->worker_count = sched->count;
	for (unsigned worker = 0; worker < sched->count; worker++) {
		plan->workers[worker] = (struct weft_plan_worker){
			.cpu = sched->threads[worker]->cpu,
			.available = queue_of(entry, worker) != WEFT_NOBODY,
		};
		crowded |= plan->workers[worker].available && rest[worker] > CROWDED;
	}
	for (plan->queue_count = 0; plan->queue_count < WEFT_RSS_BUCKETS; plan->queue_count++) {
		const uint32_t load = entry->bucket_loads[plan->queue_count];
		const int owner = entry->queues[table->queue[plan->queue_count]].owner;

		if (owner == WEFT_NOBODY)
			return false;
		/* An idle bucket's load is unknown rather than small, so it stays. */
		plan->queues[plan->queue_count] =
			(struct weft_plan_queue){.node = -1,
						 .load = load,
						 .pin = load ? WEFT_NOBODY : owner,
						 .worker = owner};
		rest[owner] -= load;
	}
	for (int worker = 0; worker < (int)sched->count; worker++)
		if (plan->workers[worker].available && rest[worker] > 0)
			plan->queues[plan->queue_count++] = (struct weft_plan_queue){
				.node = -1, .load = rest[worker], .pin = worker, .worker = worker};
	return crowded;
}

/* Returns whether any bucket is to move. */
static bool propose(struct weft_sched *sched, const struct weft_sched_port *entry,
		    struct weft_rss_table *table)
{
	bool moves = false;

	if (!describe(sched, entry, &sched->plan))
		return false;
	weft_plan_make(&sched->plan);
	for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++) {
		const int worker = sched->plan.queues[i].worker;

		if (worker != entry->queues[table->queue[i]].owner) {
			table->queue[i] = queue_of(entry, worker);
			moves = true;
		}
	}
	return moves;
}

void weft_sched_balance_buckets(struct weft_sched *sched, struct weft_sched_port *entry)
{
	if (!entry->queues || weft_bulk_queues(entry) < 2 || !weft_port_rss_movable(entry->port))
		return;

	const struct weft_rss_table old = *weft_port_rss(entry->port);
	struct weft_rss_table table = old;

	/* A bucket waits twice as long as a queue, because a queue moves without reordering. */
	entry->bucket_moves_wanted =
		propose(sched, entry, &table) ? entry->bucket_moves_wanted + 1 : 0;
	if (entry->bucket_moves_wanted < 2 * WEFT_HOLD_DOWN ||
	    weft_port_set_rss(entry->port, &table, NULL))
		return;
	entry->bucket_moves_wanted = 0;

	/* Each bucket's load moves with it now, since the averages would take periods to adjust. */
	for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++) {
		struct weft_queue *from = &entry->queues[old.queue[i]];
		const uint32_t load = RTE_MIN((uint32_t)entry->bucket_loads[i], from->load);

		from->load -= load;
		entry->queues[table.queue[i]].load += load;
	}
}
