/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts the live state to the planner. */
#include "sched/state.h"

static bool is_pinned(const struct weft_sched_port *entry, const struct weft_queue *queue)
{
	return entry->pinned & weft_bit(queue - entry->queues);
}

static bool is_polled(const struct weft_sched *sched, const struct weft_sched_port *entry,
		      const struct weft_queue *queue)
{
	return !sched->config.pinned_only || is_pinned(entry, queue);
}

static enum weft_policy policy_of(const struct weft_sched_port *entry)
{
	return entry->policy == WEFT_POLICY_MIX ? WEFT_POLICY_BULK : entry->policy;
}

static void describe(struct weft_sched *sched, struct weft_plan *plan)
{
	plan->worker_count = sched->count;
	for (unsigned i = 0; i < sched->count; i++)
		plan->workers[i] = (struct weft_plan_worker){
			.cpu = sched->seats[i]->cpu,
			.policy = sched->lcores[sched->seats[i]->lcore].policy,
			.available = weft_seat_available(sched, sched->seats[i]),
		};
	plan->queue_count = 0;
	weft_for_each_queue(queue, entry, sched) {
		const unsigned lcore = entry->pins[queue - entry->queues];

		if (is_polled(sched, entry, queue))
			plan->queues[plan->queue_count++] = (struct weft_plan_queue){
				.node = entry->port->node,
				.policy = policy_of(entry),
				.load = queue->load,
				.pin = is_pinned(entry, queue) ? weft_sched_worker_of(sched, lcore)
							       : WEFT_NOBODY,
				.worker = queue->owner,
			};
	}
}

bool weft_sched_propose(struct weft_sched *sched, bool eager)
{
	const struct weft_plan_queue *planned = sched->plan.queues;
	bool moves = false;

	sched->plan.eager = eager;
	describe(sched, &sched->plan);
	weft_plan_make(&sched->plan);
	weft_for_each_queue(queue, entry, sched) {
		const bool polled = is_polled(sched, entry, queue);

		queue->target = polled ? planned->worker : WEFT_NOBODY;
		moves |= queue->target != queue->owner;
		planned += polled;
	}
	return moves;
}

void weft_sched_commit(struct weft_sched *sched)
{
	const struct weft_plan_queue *planned = sched->plan.queues;

	weft_for_each_queue(queue, entry, sched) {
		const bool polled = is_polled(sched, entry, queue);
		const enum weft_policy of_worker =
			queue->target == WEFT_NOBODY ? WEFT_POLICY_NONE
						     : sched->plan.workers[queue->target].policy;

		queue->policy = of_worker ?: policy_of(entry) ?: WEFT_POLICY_BULK;
		queue->reason = polled ? planned->reason : "only pinned queues are polled";
		planned += polled;
	}
	weft_sched_hand_over(sched);
	sched->restless = 0;
}

void weft_sched_replan(struct weft_sched *sched)
{
	if (!sched->started)
		return;
	weft_sched_propose(sched, true);
	weft_sched_commit(sched);
}
