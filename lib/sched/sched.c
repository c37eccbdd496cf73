/* SPDX-License-Identifier: BSD-3-Clause */
/* This file creates the scheduler, and attaches ports to it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "sched/state.h"

struct weft_sched *weft_sched_create(const struct weft_sched_parts *parts, struct weft_error *error)
{
	struct weft_sched *sched = calloc(1, sizeof(*sched));
	if (sched)
		sched->parts = *parts;
	else
		weft_fail_memory(error, "the scheduler");
	return sched;
}

void weft_sched_destroy(struct weft_sched *sched)
{
	if (!sched)
		return;
	for (unsigned i = 0; i < WEFT_MAX_PORTS; i++)
		free(sched->ports[i].queues);
	for (unsigned i = 0; i < sched->count; i++) {
		close(sched->threads[i]->worker.wake_fd);
		free(sched->threads[i]);
	}
	weft_classifier_destroy(sched->classifier);
	free(sched);
}

/* Counts the cores on the port's NUMA node, or all if it has none. SMT siblings count as one. */
static unsigned cores_for(const struct weft_sched *sched, const struct weft_port *port)
{
	unsigned local = 0, all = 0;
	cpu_set_t counted;

	CPU_ZERO(&counted);
	for (unsigned i = 0; i < sched->count; i++) {
		const struct weft_cpu *cpu = &sched->threads[i]->cpu;

		if (cpu->core >= 0 && CPU_ISSET(cpu->core, &counted))
			continue;
		if (cpu->core >= 0)
			CPU_SET(cpu->core, &counted);
		all++;
		local += cpu->node == port->node;
	}
	return local ?: all;
}

unsigned weft_sched_rx_queues(const struct weft_sched *sched, const struct weft_port *port)
{
	const struct weft_sched_port *entry = &sched->ports[port->index];
	const unsigned pinned = entry->pinned ? weft_bits_end(entry->pinned) : 0;

	if (port->config.queues)
		return port->config.queues;
	if (sched->config.pinned_only)
		return pinned;

	const unsigned wanted = cores_for(sched, port) + (entry->policy == WEFT_POLICY_MIX);
	const unsigned useful = RTE_MIN(wanted, port->useful_rx_queues);
	return RTE_MAX(pinned, useful);
}

void weft_sched_tune(const struct weft_sched *sched, struct weft_port *port)
{
	const enum weft_policy policy = sched->ports[port->index].policy;

	port->tuning = policy == WEFT_POLICY_CPU       ? WEFT_TUNE_CPU
		       : policy == WEFT_POLICY_LATENCY ? WEFT_TUNE_LATENCY
						       : WEFT_TUNE_BULK;
	port->interrupts = false;
	for (unsigned lcore = 0; lcore < RTE_MAX_LCORE; lcore++)
		port->interrupts |= sched->lcores[lcore].policy == WEFT_POLICY_CPU;
}

static void warn_of_idle_rules(const struct weft_sched *sched, const struct weft_sched_port *entry)
{
	for (unsigned i = 0; i < entry->steered_count; i++) {
		const struct weft_steered_flow *flow = &entry->steered[i].flow;

		if (!flow->to_lcore && flow->target >= entry->queue_count)
			weft_log(sched->parts.log, WEFT_LOG_WARNING,
				 "port %s has no RX queue %u, so '%s' is not steered; give it "
				 "`queues %u`",
				 flow->port, flow->target, weft_match_text(&flow->match).s,
				 flow->target + 1);
	}
}

int weft_sched_attach(struct weft_sched *sched, struct weft_port *port, struct weft_error *error)
{
	struct weft_sched_port *entry = &sched->ports[port->index];

	entry->port = port;

	const int status = weft_sched_check_pins(sched, port, port->rx_queues, error);
	if (status || !port->rx_queues)
		return status;
	entry->queues = weft_zalloc(port->rx_queues * sizeof(*entry->queues));
	if (!entry->queues)
		return weft_fail_memory(error, "a port's queues");
	entry->queue_count = port->rx_queues;
	entry->stale = true;
	for (unsigned i = 0; i < entry->queue_count; i++)
		entry->queues[i] = (struct weft_queue){
			.polled = {.rxq = &port->rxq[i], .port = port->index},
			.owner = WEFT_NOBODY,
			.target = WEFT_NOBODY,
			.seen_packets = port->rxq[i].packets,
		};
	warn_of_idle_rules(sched, entry);
	weft_sched_replan(sched);
	return 0;
}

void weft_sched_detach(struct weft_sched *sched, struct weft_port *port)
{
	struct weft_sched_port *entry = &sched->ports[port->index];

	if (!entry->queues)
		return;
	weft_for_each_queue(queue, other, sched)
		queue->target = other == entry ? WEFT_NOBODY : queue->owner;
	weft_sched_hand_over(sched);
	free(entry->queues);
	entry->queues = NULL;
	entry->queue_count = 0;
}

void weft_sched_forget(struct weft_sched *sched, struct weft_port *port)
{
	weft_sched_detach(sched, port);
	memset(&sched->ports[port->index], 0, sizeof(*sched->ports));
	for (unsigned i = 0; i < sched->flow_count; i++)
		sched->flows[i].flow.offloaded &= ~weft_bit(port->index);
	weft_sched_replan(sched);
}

void weft_sched_service(struct weft_sched *sched, uint64_t now_ms)
{
	if (!sched->started)
		return;
	if (now_ms >= sched->measured_ms + WEFT_PERIOD_MS) {
		weft_sched_watch_workers(sched, now_ms);
		weft_sched_learn(sched, now_ms);
		weft_sched_balance(sched, now_ms - sched->measured_ms);
		sched->measured_ms = now_ms;
	}
	weft_sched_wake_for_posted(sched);
}

void weft_sched_wake_for_posted(struct weft_sched *sched)
{
	if (weft_pipeline_has_posted(sched->parts.pipeline))
		for (unsigned i = 0; i < sched->count; i++)
			if (weft_observe(sched->threads[i]->worker.running)) {
				weft_worker_wake(&sched->threads[i]->worker);
				break;
			}
}
