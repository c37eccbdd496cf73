/* SPDX-License-Identifier: BSD-3-Clause */
/* This file describes the running system to the planner, and applies its plan. */
#include <string.h>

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

static enum weft_policy port_policy(const struct weft_sched_port *entry,
				    const struct weft_queue *queue)
{
	if (entry->policy != WEFT_POLICY_MIX)
		return entry->policy;
	return queue - entry->queues < weft_bulk_queues(entry) ? WEFT_POLICY_BULK
							       : WEFT_POLICY_LATENCY;
}

/* The most demanding policy of its recent packets, where those of no flow have the `usual` one. */
static enum weft_policy traffic_policy(const struct weft_sched_port *entry,
				       const struct weft_queue *queue, enum weft_policy usual)
{
	static const enum weft_policy demands[] = {WEFT_POLICY_LATENCY, WEFT_POLICY_BULK,
						   WEFT_POLICY_CPU};

	for (unsigned i = 0; i < RTE_DIM(demands) && entry->policy != WEFT_POLICY_MIX; i++) {
		if (queue->recent[WEFT_POLICY_NONE] && demands[i] == (usual ?: WEFT_POLICY_BULK))
			break;
		if (queue->recent[demands[i]])
			return demands[i];
	}
	return usual;
}

/* Were a queue to move away from the flows' consumer, they would be steered back, for ever. */
static int pin_of(const struct weft_sched *sched, const struct weft_sched_port *entry,
		  const struct weft_queue *queue)
{
	const unsigned index = queue - entry->queues;

	if (is_pinned(entry, queue))
		return weft_sched_worker_of(sched, entry->pins[index]);
	if (entry->anchored & weft_bit(index) && queue->owner != WEFT_NOBODY &&
	    weft_thread_available(sched, sched->threads[queue->owner]))
		return queue->owner;
	return WEFT_NOBODY;
}

static void describe(struct weft_sched *sched, struct weft_sched_plan *plan)
{
	plan->worker_count = sched->count;
	for (unsigned i = 0; i < sched->count; i++)
		plan->workers[i] = (struct weft_plan_worker){
			.cpu = sched->threads[i]->cpu,
			.policy = sched->lcores[sched->threads[i]->lcore].policy,
			.available = weft_thread_available(sched, sched->threads[i]),
		};
	plan->queue_count = 0;
	weft_for_each_queue(queue, entry, sched) {
		const enum weft_policy policy = port_policy(entry, queue);

		if (is_polled(sched, entry, queue))
			plan->queues[plan->queue_count++] = (struct weft_plan_queue){
				.node = entry->port->node,
				.policy = sched->config.fixed
						  ? policy
						  : traffic_policy(entry, queue, policy),
				.load = queue->load,
				.pin = pin_of(sched, entry, queue),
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

/* Whether some flow policy is left to software on this port. */
static bool must_classify(const struct weft_sched *sched, const struct weft_port *port)
{
	for (unsigned i = 0; i < sched->flow_count; i++)
		if (!(sched->flows[i].flow.offloaded & weft_bit(port->index)))
			return true;
	return false;
}

/* The narrowest policy wins: the flow's, then the worker's, then the port's. */
static void set_policy(const struct weft_sched *sched, const struct weft_sched_port *entry,
		       struct weft_queue *queue)
{
	const enum weft_policy of_worker =
		queue->target == WEFT_NOBODY
			? WEFT_POLICY_NONE
			: sched->lcores[sched->threads[queue->target]->lcore].policy;
	const enum weft_policy usual = of_worker ?: port_policy(entry, queue) ?: WEFT_POLICY_BULK;
	const bool classifies = must_classify(sched, entry->port);
	const bool urgent =
		usual == WEFT_POLICY_LATENCY || queue - entry->queues >= weft_bulk_queues(entry);

	if (!classifies)
		memset(queue->recent, 0, sizeof(queue->recent));
	queue->policy = traffic_policy(entry, queue, usual);
	weft_publish(queue->polled.flows, classifies ? sched->classifier : NULL);
	weft_publish(queue->polled.urgent, urgent);
	weft_publish(queue->polled.classifies, classifies || urgent);
}

void weft_sched_apply(struct weft_sched *sched)
{
	weft_for_each_queue(queue, entry, sched)
		set_policy(sched, entry, queue);
	weft_sched_hand_over(sched);
	weft_sched_steer(sched);
}

void weft_sched_commit(struct weft_sched *sched)
{
	const struct weft_plan_queue *planned = sched->plan.queues;

	weft_for_each_queue(queue, entry, sched) {
		if (!is_polled(sched, entry, queue)) {
			queue->reason = "only pinned queues are polled";
			continue;
		}
		queue->reason = planned->pin == WEFT_NOBODY || is_pinned(entry, queue)
					? planned->reason
					: "it carries flows steered to its lcore";
		planned++;
	}
	weft_sched_apply(sched);
	sched->moves_wanted = 0;
}

void weft_sched_replan(struct weft_sched *sched)
{
	if (!sched->started)
		return;
	weft_sched_steer(sched);
	weft_sched_propose(sched, true);
	weft_sched_commit(sched);
}
