/* SPDX-License-Identifier: BSD-3-Clause */
/* This file creates the graph and each worker's runner, and queues the control thread's packets. */
#include "pipeline/pipeline.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/memory.h"
#include "base/ring.h"
#include "base/time.h"
#include "pipeline/hook.h"
#include "pipeline/recirculate.h"

struct weft_pipeline *weft_pipeline_create(struct weft_rcu *rcu, struct weft_counters *counters,
					   struct weft_error *error)
{
	struct weft_pipeline *pipeline = weft_zalloc(sizeof(*pipeline));
	struct rte_ring *posted = weft_ring_create(sizeof(struct weft_injected), WEFT_POSTED_SIZE);

	if (!pipeline || !posted) {
		free(pipeline);
		free(posted);
		weft_fail_memory(error, "the pipeline");
		return NULL;
	}
	pipeline->rcu = rcu;
	pipeline->counters = counters;
	pipeline->posted = posted;
	memset(pipeline->first_nodes, WEFT_NODE_ETH_INPUT, sizeof(pipeline->first_nodes));
	weft_pipeline_add(pipeline, WEFT_NODE_RECIRCULATE, &weft_recirculate, NULL);
	if (getrandom(&pipeline->hash_seed, sizeof(pipeline->hash_seed), GRND_NONBLOCK) < 0)
		pipeline->hash_seed = weft_now_ns();
	return pipeline;
}

void weft_pipeline_destroy(struct weft_pipeline *pipeline)
{
	if (!pipeline)
		return;
	for (unsigned hook = 0; hook < WEFT_HOOKS; hook++) {
		for (struct weft_attachment *at = pipeline->hooks[hook].first, *next; at;
		     at = next) {
			next = at->next;
			free(at);
		}
	}
	for (unsigned worker = 0; worker < WEFT_MAX_WORKERS; worker++)
		weft_unreserve(pipeline->runners[worker], sizeof(struct weft_runner));
	free(pipeline->posted);
	free(pipeline);
}

void weft_pipeline_add(struct weft_pipeline *pipeline, unsigned number,
		       const struct weft_node *node, void *context)
{
	pipeline->nodes[number] = node;
	if (node->run || node->tick) {
		pipeline->slots[number] = (struct weft_slot){node->run, context};
		return;
	}
	pipeline->hooks[node->hook] = (struct weft_hook_state){.node = number};
	/* The runner knows a hook by its lack of a function. */
	pipeline->slots[number] = (struct weft_slot){NULL, &pipeline->hooks[node->hook]};
}

int weft_pipeline_start(struct weft_pipeline *pipeline, unsigned workers, struct weft_error *error)
{
	for (; pipeline->workers < workers; pipeline->workers++) {
		/* Only the counters of interfaces that are in use then take memory. */
		struct weft_runner *runner = weft_reserve(sizeof(*runner), false);

		if (!runner)
			return weft_fail_memory(error, "a worker's batch");
		runner->pipeline = pipeline;
		for (unsigned node = 0; node < WEFT_MAX_NODES; node++)
			runner->states[node].slot = pipeline->slots[node];
		runner->batch.worker = pipeline->workers;
		pipeline->runners[pipeline->workers] = runner;
	}
	return 0;
}

struct weft_runner *weft_pipeline_runner(struct weft_pipeline *pipeline, unsigned worker)
{
	return pipeline->runners[worker];
}

void weft_pipeline_post(struct weft_pipeline *pipeline, struct weft_injected packet)
{
	packet.generation = weft_generation(pipeline, packet.iface);
	weft_count(&pipeline->counters->generated, 1);
	weft_count(&pipeline->counters->held, 1);
	if (!rte_ring_sp_enqueue_bulk_elem(pipeline->posted, &packet, sizeof(packet), 1, NULL))
		weft_drop_held(pipeline->counters, packet.mbuf, WEFT_DROP_INJECT_FULL);
}

void weft_pipeline_discard(struct weft_pipeline *pipeline)
{
	struct weft_injected packet;

	for (unsigned worker = 0; worker < pipeline->workers; worker++)
		weft_runner_discard(pipeline->runners[worker]);
	while (rte_ring_mc_dequeue_elem(pipeline->posted, &packet, sizeof(packet)) == 0)
		weft_drop_held(pipeline->counters, packet.mbuf, WEFT_DROP_SHUTDOWN);
}
