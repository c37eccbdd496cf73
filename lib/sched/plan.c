/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * First each queue gets the set of workers that suit it: by its pin, its NUMA node, its policy and
 * the cores set aside for latency. Then, within those sets, `cpu` queues are packed and the others
 * are spread. A queue stays where it is unless there is a reason to move it.
 */
#include "sched/plan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
	/* `cpu` queues are packed up to the first load, and unpacked above the second. */
	PACK_LOAD = WEFT_FULL_LOAD * 60 / 100,
	UNPACK_LOAD = WEFT_FULL_LOAD * 85 / 100,
};

struct draft {
	struct weft_sched_plan *plan;
	weft_workers reserved; /* These workers are set aside for latency queues. */
	int16_t was[WEFT_TOTAL_QUEUES]; /* Each queue had this worker before the plan. */
};

#define for_each_queue(queue, plan)                          \
	for (struct weft_plan_queue *queue = (plan)->queues; \
	     (queue) < (plan)->queues + (plan)->queue_count; (queue)++)

static bool is_pinned(const struct weft_sched_plan *plan, const struct weft_plan_queue *queue)
{
	return queue->pin != WEFT_NOBODY && plan->workers[queue->pin].available;
}

static bool is_remote(const struct weft_plan_queue *queue, const struct weft_plan_worker *worker)
{
	return queue->node >= 0 && worker->cpu.node >= 0 && queue->node != worker->cpu.node;
}

static bool allows(const struct weft_plan_queue *queue, int worker)
{
	return worker != WEFT_NOBODY && (queue->allowed & weft_only(worker));
}

/* Returns 0 for a perfect fit. Each fault outweighs all those after it. */
static unsigned misfit(const struct draft *draft, const struct weft_plan_queue *queue, int index)
{
	const struct weft_plan_worker *worker = &draft->plan->workers[index];
	const bool differs = queue->policy && queue->policy != worker->policy;
	const bool reserved = draft->reserved & weft_only(index);

	return is_remote(queue, worker) << 3 | (differs && worker->policy) << 2 |
	       (reserved != (queue->policy == WEFT_POLICY_LATENCY)) << 1 | differs;
}

static weft_workers best_fits(const struct draft *draft, const struct weft_plan_queue *queue)
{
	unsigned best = UINT_MAX;
	weft_workers set = 0;

	if (is_pinned(draft->plan, queue))
		return weft_only(queue->pin);
	for (unsigned worker = 0; worker < draft->plan->worker_count; worker++) {
		const unsigned fault = misfit(draft, queue, worker);

		if (!draft->plan->workers[worker].available || fault > best)
			continue;
		set = (fault == best ? set : 0) | weft_only(worker);
		best = fault;
	}
	return set;
}

/*
 * Among equals it prefers a worker whose SMT sibling is free, then an isolated one, then the last.
 */
static int least_loaded(const struct draft *draft, weft_workers set)
{
	const struct weft_sched_plan *plan = draft->plan;
	uint64_t best_key = UINT64_MAX;
	int best = WEFT_NOBODY;

	for_each_worker(worker, plan, set) {
		const struct weft_cpu *cpu = &plan->workers[worker].cpu;
		uint64_t key = plan->load[worker] << 2 | !cpu->isolated;

		if (key > best_key)
			continue;
		for_each_worker(other, plan, ~weft_only(worker))
			if (cpu->core >= 0 && plan->workers[other].cpu.core == cpu->core &&
			    (plan->load[other] || (draft->reserved & weft_only(other))))
				key |= 2;
		if (key <= best_key) {
			best_key = key;
			best = worker;
		}
	}
	return best;
}

/*
 * Returns whether the worker can be set aside, leaving every other queue half of the workers that
 * suit it.
 */
static bool can_spare(const struct draft *draft, int worker)
{
	const weft_workers reserved = draft->reserved | weft_only(worker);

	for_each_queue(queue, draft->plan)
		if (queue->policy != WEFT_POLICY_LATENCY && allows(queue, worker) &&
		    2 * weft_count_workers(queue->allowed & reserved) >
			    weft_count_workers(queue->allowed))
			return false;
	return reserved != draft->reserved;
}

/*
 * Reserves a core for each latency queue while they last, starting with the cores that they are on.
 */
static void reserve_cores(struct draft *draft)
{
	struct weft_sched_plan *plan = draft->plan;
	bool served[WEFT_TOTAL_QUEUES] = {false};
	weft_workers untried = ~(weft_workers)0;

	for (unsigned i = 0; i < plan->queue_count; i++) {
		const struct weft_plan_queue *queue = &plan->queues[i];
		const int home = is_pinned(plan, queue) ? queue->pin : draft->was[i];

		served[i] = queue->policy != WEFT_POLICY_LATENCY;
		if (!served[i] && allows(queue, home) && can_spare(draft, home)) {
			draft->reserved |= weft_only(home);
			served[i] = true;
		}
	}
	for (unsigned i = 0; i < plan->queue_count; i++) {
		while (!served[i] && (plan->queues[i].allowed & untried)) {
			const int worker = least_loaded(draft, plan->queues[i].allowed & untried);

			if (worker < 0)
				break;
			served[i] = can_spare(draft, worker);
			draft->reserved |= served[i] ? weft_only(worker) : 0;
			untried &= ~weft_only(worker);
		}
	}
}

static bool is_packed(const struct weft_sched_plan *plan, const struct weft_plan_queue *queue)
{
	return queue->policy == WEFT_POLICY_CPU && !is_pinned(plan, queue);
}

/* Returns the fullest worker that is awake anyway and has room, or else the least loaded. */
static int tightest(const struct draft *draft, const struct weft_plan_queue *queue)
{
	const uint64_t *load = draft->plan->load;
	int best = WEFT_NOBODY;

	for_each_worker(worker, draft->plan, queue->allowed)
		if (load[worker] && load[worker] + weft_plan_weight(queue) <= PACK_LOAD &&
		    (best == WEFT_NOBODY || load[worker] > load[best]))
			best = worker;
	return best != WEFT_NOBODY ? best : least_loaded(draft, queue->allowed);
}

/*
 * Places either the packed queues or the others. With `stay`, a queue stays where it was if it may.
 */
static void place(struct draft *draft, bool packed, bool stay)
{
	struct weft_sched_plan *plan = draft->plan;

	for (unsigned i = 0; i < plan->queue_count; i++) {
		struct weft_plan_queue *queue = &plan->queues[i];

		if (is_packed(plan, queue) != packed)
			continue;
		if (is_pinned(plan, queue))
			weft_plan_move(plan, queue, queue->pin);
		else if (stay && allows(queue, draft->was[i]))
			weft_plan_move(plan, queue, draft->was[i]);
		else
			weft_plan_move(plan, queue, WEFT_NOBODY);
	}
	for (unsigned i = 0; i < plan->queue_count; i++) {
		struct weft_plan_queue *queue = &plan->queues[plan->by_load[i]];

		if (is_packed(plan, queue) == packed && queue->worker == WEFT_NOBODY)
			weft_plan_move(plan, queue,
				       packed ? tightest(draft, queue)
					      : least_loaded(draft, queue->allowed));
	}
}

struct packing {
	unsigned awake; /* This many workers have a queue. */
	uint64_t excess; /* This is the sum of their loads above UNPACK_LOAD. */
};

static struct packing pack(struct draft *draft, bool stay)
{
	const struct weft_sched_plan *plan = draft->plan;
	struct packing packing = {0};

	place(draft, true, stay);
	for (unsigned worker = 0; worker < plan->worker_count; worker++) {
		packing.awake += plan->load[worker] > 0;
		if (plan->load[worker] > UNPACK_LOAD)
			packing.excess += plan->load[worker] - UNPACK_LOAD;
	}
	return packing;
}

/* A fresh packing must free a core, or relieve one. */
static void repack(struct draft *draft)
{
	const struct packing old = pack(draft, true), fresh = pack(draft, false);
	const bool frees = fresh.awake < old.awake && fresh.excess <= old.excess;

	if (!frees && fresh.excess >= old.excess * 3 / 4)
		pack(draft, true);
}

static const char *explain(const struct draft *draft, const struct weft_plan_queue *queue)
{
	if (queue->worker == WEFT_NOBODY)
		return "no worker is in service";

	const struct weft_plan_worker *worker = &draft->plan->workers[queue->worker];
	if (queue->pin != WEFT_NOBODY)
		return queue->pin == queue->worker ? "pinned"
						   : "its pinned lcore is out of service";
	if (is_remote(queue, worker))
		return "no worker on its NUMA node";
	if (queue->policy && queue->policy == worker->policy)
		return "the lcore has the same policy";
	if (queue->policy == WEFT_POLICY_CPU)
		return "packed on the fewest cores";
	if (queue->policy == WEFT_POLICY_LATENCY)
		return draft->reserved & weft_only(queue->worker) ? "core set aside for latency"
								  : "no core to spare for latency";
	return queue->node >= 0 ? "spread by load on its NUMA node" : "spread by load";
}

static int heavier_first(const void *a, const void *b, void *context)
{
	const struct weft_plan_queue *queues = context;
	const uint16_t i = *(const uint16_t *)a, j = *(const uint16_t *)b;

	if (queues[i].load != queues[j].load)
		return queues[i].load > queues[j].load ? -1 : 1;
	return i - j;
}

void weft_plan_make(struct weft_sched_plan *plan)
{
	struct draft draft = {.plan = plan};

	memset(plan->load, 0, sizeof(plan->load));
	for (unsigned i = 0; i < plan->queue_count; i++) {
		draft.was[i] = plan->queues[i].worker;
		plan->by_load[i] = i;
		plan->queues[i].worker = WEFT_NOBODY;
		plan->queues[i].allowed = best_fits(&draft, &plan->queues[i]);
	}
	qsort_r(plan->by_load, plan->queue_count, sizeof(*plan->by_load), heavier_first,
		plan->queues);

	reserve_cores(&draft);
	for_each_queue(queue, plan)
		queue->allowed = best_fits(&draft, queue);
	place(&draft, false, true);
	weft_plan_level(plan);
	repack(&draft);
	for_each_queue(queue, plan)
		queue->reason = explain(&draft, queue);
}
