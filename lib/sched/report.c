/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions report the settings and the plan in force. */
#include "sched/state.h"

int weft_sched_walk_pins(struct weft_sched *sched,
			 int (*visit)(const struct weft_pin *, void *context), void *context)
{
	for (unsigned i = 0; i < WEFT_MAX_PORTS; i++) {
		const struct weft_sched_port *entry = &sched->ports[i];

		weft_for_each_bit(queue, entry->pinned) {
			const struct weft_pin pin = {entry->port->config.name, queue,
						     entry->pins[queue]};
			const int status = visit(&pin, context);

			if (status)
				return status;
		}
	}
	return 0;
}

int weft_sched_walk_flows(struct weft_sched *sched,
			  int (*visit)(const struct weft_flow_policy *, void *context),
			  void *context)
{
	int status = 0;

	for (unsigned i = 0; i < sched->flow_count && !status; i++)
		status = visit(&sched->flows[i].flow, context);
	return status;
}

int weft_sched_walk_steered(struct weft_sched *sched,
			    int (*visit)(const struct weft_steered_flow *, void *context),
			    void *context)
{
	int status = 0;

	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		for (unsigned i = 0; i < sched->ports[port].steered_count && !status; i++)
			status = visit(&sched->ports[port].steered[i].flow, context);
	return status;
}

static const char *state_of(const struct weft_sched *sched, const struct weft_worker_thread *thread)
{
	const struct weft_poll_list *list = thread->worker.poll_list;

	if (thread->offline)
		return "offline";
	if (sched->lcores[thread->lcore].disabled)
		return "disabled";
	if (thread->absent)
		return "absent";
	if (!list->count)
		return "idle";
	return list->power_saving && !sched->parts.attached_workers ? "napping" : "polling";
}

static void describe_worker(struct weft_sched *sched, int worker, struct weft_lcore_info *info)
{
	const struct weft_worker_thread *thread = sched->threads[worker];

	info->state = state_of(sched, thread);
	info->worker = worker;
	info->cpu = thread->cpu.id;
	info->numa_node = thread->cpu.node;
	info->core = thread->cpu.core;
	info->isolated = thread->cpu.isolated;
	info->queues = thread->worker.poll_list->count;
	info->sleeps = weft_counter_read(&thread->worker.sleeps);
	weft_for_each_queue(queue, entry, sched)
		if (queue->owner == worker)
			info->load += (double)queue->load / WEFT_FULL_LOAD;
	info->load = RTE_MIN(info->load, 1.0);
}

int weft_sched_walk_lcores(struct weft_sched *sched,
			   int (*visit)(const struct weft_lcore_info *, void *context),
			   void *context)
{
	int status = 0;

	for (unsigned lcore = 0; lcore < RTE_MAX_LCORE && !status; lcore++) {
		const int worker = weft_sched_worker_of(sched, lcore);
		struct weft_lcore_info info = {
			.lcore = lcore,
			.policy = sched->lcores[lcore].policy,
			.disabled = sched->lcores[lcore].disabled,
		};

		if (worker != WEFT_NOBODY)
			describe_worker(sched, worker, &info);
		if (worker != WEFT_NOBODY || info.policy || info.disabled)
			status = visit(&info, context);
	}
	return status;
}

static unsigned buckets_of(const struct weft_sched_port *entry, const struct weft_queue *queue)
{
	const struct weft_rss_table *table = weft_port_rss(entry->port);
	unsigned count = 0;

	for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++)
		count += table->queue[i] == queue - entry->queues;
	return count;
}

int weft_sched_walk_queues(struct weft_sched *sched,
			   int (*visit)(const struct weft_queue_info *, void *context),
			   void *context)
{
	weft_for_each_queue(queue, entry, sched) {
		const struct weft_queue_info info = {
			.port = entry->port->config.name,
			.queue = queue - entry->queues,
			.lcore = queue->owner == WEFT_NOBODY
					 ? -1
					 : (int)sched->threads[queue->owner]->lcore,
			.policy = queue->policy,
			.reason = queue->reason,
			.load = (double)queue->load / WEFT_FULL_LOAD,
			.packets = weft_counter_read(&queue->polled.rxq->packets),
			.rss_buckets = buckets_of(entry, queue),
			.moves = queue->moves,
		};
		const int status = visit(&info, context);

		if (status)
			return status;
	}
	return 0;
}
