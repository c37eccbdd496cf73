/* SPDX-License-Identifier: BSD-3-Clause */
/* This module registers the scheduler's commands and metrics, and its periodic work. */
#include "core/core.h"
#include "sched/sched.h"

extern const struct weft_noun weft_sched_noun, weft_worker_noun, weft_queue_noun, weft_policy_noun,
	weft_steer_noun;

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	weft_sched_service(weft->sched, now_ms);
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"worker show", NULL, {{"lcore", "lcore"}}, (const struct weft_metric[]){
		{"load", "worker_load_ratio", "The share of a worker's time spent on packets."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_sched_module = {
	.name = "sched",
	.periodic = periodic,
	.nouns = (const struct weft_noun *const[]){&weft_sched_noun, &weft_worker_noun,
						   &weft_queue_noun, &weft_policy_noun,
						   &weft_steer_noun, NULL},
	.metrics = metrics,
};
