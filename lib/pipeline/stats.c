/* SPDX-License-Identifier: BSD-3-Clause */
/* This file sums the workers' counters for each stage. */
#include "pipeline/hook.h"

enum {
	/* With fewer timed batches, one cold cache or one interrupt would decide the mean. */
	MIN_SAMPLES = 32,
};

struct walk {
	const struct weft_pipeline *pipeline;
	int worker;
	int (*visit)(const struct weft_stage_stats *, void *context);
	void *context;
};

static void add(struct weft_stage_counters *sum, const struct weft_stage_counters *counters)
{
	sum->calls += weft_counter_read(&counters->calls);
	sum->lanes += weft_counter_read(&counters->lanes);
	sum->timed_calls += weft_counter_read(&counters->timed_calls);
	sum->timed_cycles += weft_counter_read(&counters->timed_cycles);
	sum->timed_lanes += weft_counter_read(&counters->timed_lanes);
}

/*
 * Reports a node, or the attached stage `added` unless that is NULL. A hook reports the sums of its
 * stages.
 */
static int report(const struct walk *walk, unsigned node, const struct weft_attachment *added,
		  struct weft_stage_stats stats)
{
	const struct weft_hook_state *hook = walk->pipeline->slots[node].context;
	struct weft_stage_counters sum = {0};

	for (unsigned worker = 0; worker < walk->pipeline->workers; worker++) {
		if (walk->worker != WEFT_ALL_WORKERS && walk->worker != (int)worker)
			continue;
		add(&sum, added ? &added->counters[worker].of
				: &walk->pipeline->runners[worker]->states[node].counters);
		for (const struct weft_attachment *at = stats.is_hook ? hook->first : NULL; at;
		     at = at->next)
			add(&sum, &at->counters[worker].of);
	}
	stats.calls = sum.calls;
	stats.lanes = sum.lanes;
	if (sum.timed_calls >= MIN_SAMPLES && sum.timed_lanes)
		stats.cycles_per_packet = (double)sum.timed_cycles / sum.timed_lanes;
	return walk->visit(&stats, walk->context);
}

static int report_node(const struct walk *walk, unsigned number)
{
	const struct weft_node *node = walk->pipeline->nodes[number];
	const char *next[WEFT_MAX_NODES + 1] = {NULL}, *none[] = {NULL};
	unsigned count = 0;

	weft_for_each_bit(successor, node->next)
		if (walk->pipeline->nodes[successor])
			next[count++] = walk->pipeline->nodes[successor]->name;

	int status = report(
		walk, number, NULL,
		(struct weft_stage_stats){.name = node->name, .next = next, .is_hook = !node->run});
	if (node->run)
		return status;
	for (const struct weft_attachment *at = walk->pipeline->hooks[node->hook].first;
	     at && !status; at = at->next)
		status = report(walk, number, at,
				(struct weft_stage_stats){
					.name = at->name, .next = none, .hook = node->name});
	return status;
}

int weft_pipeline_walk(const struct weft_pipeline *pipeline, int worker,
		       int (*visit)(const struct weft_stage_stats *, void *context), void *context)
{
	const struct walk walk = {pipeline, worker, visit, context};
	int status = 0;

	for (unsigned number = 0; number < WEFT_MAX_NODES && !status; number++)
		if (pipeline->nodes[number] && pipeline->nodes[number]->name)
			status = report_node(&walk, number);
	return status;
}
