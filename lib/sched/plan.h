/* SPDX-License-Identifier: BSD-3-Clause */
/* Placement is a pure function from topology, queues, policies and load to each queue's worker. */
#pragma once

#include <weft/port.h>
#include <weft/sched.h>

#include "sched/topology.h"

#define WEFT_TOTAL_QUEUES (WEFT_MAX_PORTS * WEFT_MAX_QUEUES)
#define WEFT_NOBODY (-1)
#define WEFT_FULL_LOAD 1000000 /* This load is all of one core's time. */

typedef unsigned __int128 weft_workers; /* Bit N stands for worker N. */

struct weft_plan_worker {
	struct weft_cpu cpu;
	enum weft_policy policy;
	bool available;
};

struct weft_plan_queue {
	int node; /* It is -1 if any node will do. */
	enum weft_policy policy; /* It is never `mix`. */
	uint32_t load;
	int pin; /* It is a worker, or WEFT_NOBODY. */
	int worker; /* The caller says where the queue is, and the planner where it should be. */
	const char *reason; /* The planner explains its choice here. */
	weft_workers allowed; /* The planner finds that these workers suit it best. */
};

struct weft_sched_plan {
	/*
	 * An eager plan takes even the smallest gain, as after a change of settings. Otherwise
	 * there is hysteresis.
	 */
	bool eager;
	unsigned worker_count, queue_count;
	struct weft_plan_worker workers[WEFT_MAX_WORKERS];
	struct weft_plan_queue queues[WEFT_TOTAL_QUEUES];
	/* The planner sums the weight of each worker's queues here. */
	uint64_t load[WEFT_MAX_WORKERS];
	/* The planner lists the queues here, heaviest first. */
	uint16_t by_load[WEFT_TOTAL_QUEUES];
};

void weft_plan_make(struct weft_sched_plan *plan);

/* The rest is shared by the steps of weft_plan_make(). */

/* Evens out the load of all but the `cpu` queues, which must have no worker yet. */
void weft_plan_level(struct weft_sched_plan *plan);

static inline weft_workers weft_only(unsigned worker)
{
	return (weft_workers)1 << worker;
}

static inline unsigned weft_count_workers(weft_workers set)
{
	return __builtin_popcountll(set) + __builtin_popcountll(set >> 64);
}

#define for_each_worker(worker, plan, set)                                     \
	for (int worker = 0; (worker) < (int)(plan)->worker_count; (worker)++) \
		if (weft_only(worker) & (set))

/* Even an idle queue costs a poll, so idle queues spread too. */
static inline uint64_t weft_plan_weight(const struct weft_plan_queue *queue)
{
	return queue->load + WEFT_FULL_LOAD / 10000;
}

static inline void weft_plan_move(struct weft_sched_plan *plan, struct weft_plan_queue *queue,
				  int worker)
{
	if (queue->worker != WEFT_NOBODY)
		plan->load[queue->worker] -= weft_plan_weight(queue);
	if (worker != WEFT_NOBODY)
		plan->load[worker] += weft_plan_weight(queue);
	queue->worker = worker;
}
