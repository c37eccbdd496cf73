/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This module registers the `stats`, `stage` and `pipeline` commands, and the Prometheus metrics
 * that are read from their JSON. Its state is the baseline: the counters as they were at the last
 * `stats clear`. Metrics ask for `absolute` counts, from which the baseline is not subtracted.
 */
#include <weft/module.h>

#include "pipeline/cli/stats.h"

extern const struct weft_noun weft_stage_noun, weft_pipeline_noun;

static int event(struct weft *weft, void *baseline, const struct weft_event *event,
		 struct weft_error *error)
{
	if (event->kind == WEFT_EVENT_DELETING)
		weft_stats_forget_port(baseline, event->name);
	return 0;
}

static void destroy(struct weft *weft, void *baseline)
{
	json_decref(((struct weft_stats_baseline *)baseline)->stats);
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"stats show absolute", NULL, {{0}}, (const struct weft_metric[]){
		{"totals.received", "received_packets_total", "Packets from all ports."},
		{"totals.generated", "generated_packets_total", "Packets made by the router."},
		{"totals.sent", "sent_packets_total", "Packets taken by all devices."},
		{"totals.delivered", "delivered_packets_total", "Packets consumed by the router."},
		{"totals.merged", "merged_packets_total", "Packets that became part of another."},
		{"totals.held", "held_packets", "Packets waiting for a neighbour or in a queue."},
		{0}}},
	{"stats drops absolute", NULL, {{"reason", "reason"}}, (const struct weft_metric[]){
		{"packets", "dropped_packets_total", "Packets dropped, by reason."},
		{0}}},
	{"stage show", NULL, {{"stage", "name"}, {"hook", "hook"}}, (const struct weft_metric[]){
		{"calls", "stage_calls_total", "Batches that a stage ran over."},
		{"packets", "stage_packets_total", "Packets that a stage ran over."},
		{"cycles_per_packet", "stage_cycles_per_packet",
		 "The mean cycles that a stage spends on a packet, from a sample."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_pipeline_module = {
	.name = "pipeline",
	.state_size = sizeof(struct weft_stats_baseline),
	.destroy = destroy,
	.event = event,
	.nouns = (const struct weft_noun *const[]){&weft_stats_noun, &weft_stage_noun,
						   &weft_pipeline_noun, NULL},
	.metrics = metrics,
};
