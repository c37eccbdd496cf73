/* SPDX-License-Identifier: BSD-3-Clause */
/* Load is evened out by letting two workers at a time share their queues in the best way. */
#include <rte_common.h>

#include "base/bits.h"
#include "sched/plan.h"

enum {
	CANDIDATES = 6, /* Every subset of this many queues from each worker is tried. */
};

/* A move must relieve a worker of both a part of its load and a part of a core. */
struct threshold {
	unsigned divisor;
	uint64_t load;
};

/*
 * Moves start at the first threshold and go on down to the second, which leaves a margin for noise.
 */
static const struct threshold start = {25, WEFT_FULL_LOAD / 50}, finish = {200, 0};
/* A fresh packing moves many queues, so its thresholds are higher. */
static const struct threshold start_afresh = {16, WEFT_FULL_LOAD / 50}, finish_afresh = {50, 0};

static uint64_t least_gain(struct threshold threshold, uint64_t load)
{
	return RTE_MAX(load / threshold.divisor, threshold.load);
}

struct trade {
	unsigned count;
	struct weft_plan_queue *queues[2 * CANDIDATES];
	int64_t shed[2 * CANDIDATES]; /* Moving each queue takes this much off the busier worker. */
};

static bool can_move(const struct weft_plan_queue *queue, int from, int to)
{
	return queue->worker == from && (queue->allowed & weft_only(to));
}

/* Moves the heaviest queues that fit in half the gap, if together they are more than `gain`. */
static bool pour(struct weft_sched_plan *plan, int busy, int other, int64_t gap, int64_t gain)
{
	uint16_t chosen[WEFT_TOTAL_QUEUES];
	unsigned count = 0;
	int64_t shed = 0;

	for (unsigned i = 0; i < plan->queue_count && shed <= gain; i++) {
		const struct weft_plan_queue *queue = &plan->queues[plan->by_load[i]];

		if (can_move(queue, busy, other) &&
		    shed + (int64_t)weft_plan_weight(queue) <= gap / 2) {
			shed += weft_plan_weight(queue);
			chosen[count++] = plan->by_load[i];
		}
	}
	while (shed > gain && count)
		weft_plan_move(plan, &plan->queues[chosen[--count]], other);
	return shed > gain;
}

static void offer(struct weft_sched_plan *plan, struct trade *trade, int from, int to, int sign)
{
	const unsigned full = trade->count + CANDIDATES;

	for (unsigned i = 0; i < plan->queue_count && trade->count < full; i++) {
		struct weft_plan_queue *queue = &plan->queues[plan->by_load[i]];

		if (can_move(queue, from, to)) {
			trade->queues[trade->count] = queue;
			trade->shed[trade->count++] = sign * (int64_t)weft_plan_weight(queue);
		}
	}
}

/* Makes the best exchange of their heaviest queues, if it lowers the peak by more than `gain`. */
static bool exchange(struct weft_sched_plan *plan, int busy, int other, int64_t gap, int64_t gain)
{
	const int64_t move_cost = least_gain(finish, plan->load[busy]);
	struct trade trade = {0};
	unsigned subset = 0, best = 0;
	int64_t shed = 0;

	offer(plan, &trade, busy, other, 1);
	offer(plan, &trade, other, busy, -1);

	/* In Gray code order, each subset differs from the last by one queue. */
	for (unsigned step = 1; step < weft_bit(trade.count); step++) {
		const unsigned flipped = __builtin_ctz(step);

		subset ^= weft_bit(flipped);
		shed += subset & weft_bit(flipped) ? trade.shed[flipped] : -trade.shed[flipped];

		const int64_t worth =
			RTE_MIN(shed, gap - shed) - move_cost * (weft_count_bits(subset) - 1);
		if (worth > gain) {
			gain = worth;
			best = subset;
		}
	}
	weft_for_each_bit(i, best)
		weft_plan_move(plan, trade.queues[i], trade.shed[i] > 0 ? other : busy);
	return best;
}

static bool trade_between(struct weft_sched_plan *plan, int busy, int other, int64_t gain)
{
	const int64_t gap = (int64_t)plan->load[busy] - (int64_t)plan->load[other];

	return gap / 2 > gain &&
	       (pour(plan, busy, other, gap, gain) || exchange(plan, busy, other, gap, gain));
}

/*
 * Returns the workers that could take one of this worker's queues. A worker with only one queue has
 * nothing to gain.
 */
static weft_workers partners_of(const struct weft_sched_plan *plan, int worker)
{
	weft_workers partners = 0;
	unsigned count = 0;

	for (unsigned i = 0; i < plan->queue_count; i++)
		if (plan->queues[i].worker == worker) {
			partners |= plan->queues[i].allowed;
			count++;
		}
	return count > 1 ? partners : 0;
}

/*
 * Makes one trade for each worker that can make one, the busiest first, with the idlest partner
 * that will do.
 */
static bool sweep(struct weft_sched_plan *plan, struct threshold threshold)
{
	uint8_t order[WEFT_MAX_WORKERS];
	bool traded = false;

	for (unsigned worker = 0; worker < plan->worker_count; worker++) {
		unsigned at = worker;

		for (; at && plan->load[order[at - 1]] < plan->load[worker]; at--)
			order[at] = order[at - 1];
		order[at] = worker;
	}
	for (unsigned i = 0; i < plan->worker_count; i++) {
		const uint64_t gain = least_gain(threshold, plan->load[order[i]]);
		const weft_workers partners = partners_of(plan, order[i]);
		bool done = false;

		for (unsigned j = plan->worker_count - 1; j > i && !done; j--)
			done = (partners & weft_only(order[j])) &&
			       trade_between(plan, order[i], order[j], gain);
		traded |= done;
	}
	return traded;
}

/* Returns the fullest of the allowed workers on which the queue stays within `room`. */
static int best_fit(const struct weft_sched_plan *plan, const uint64_t *loads,
		    const struct weft_plan_queue *queue, uint64_t room)
{
	int best = WEFT_NOBODY;

	for_each_worker(worker, plan, queue->allowed)
		if (loads[worker] + weft_plan_weight(queue) <= room &&
		    (best == WEFT_NOBODY || loads[worker] > loads[best]))
			best = worker;
	return best;
}

/*
 * Pairs can be stuck where each core holds two or three large queues. So try to pack the busiest
 * worker's and its partners' queues afresh, heaviest first, under a lower peak.
 */
static bool pack_afresh(struct weft_sched_plan *plan, struct threshold threshold)
{
	uint64_t loads[WEFT_MAX_WORKERS] = {0};
	int16_t places[WEFT_TOTAL_QUEUES];
	int busy = 0;

	for (unsigned worker = 0; worker < plan->worker_count; worker++)
		if (plan->load[worker] > plan->load[busy])
			busy = worker;

	const weft_workers group = partners_of(plan, busy);
	const uint64_t gain = least_gain(threshold, plan->load[busy]);
	if (!group || gain >= plan->load[busy])
		return false;

	for (unsigned i = 0; i < plan->queue_count; i++) {
		const struct weft_plan_queue *queue = &plan->queues[i];
		const bool loose = queue->worker != WEFT_NOBODY &&
				   (group & weft_only(queue->worker)) &&
				   weft_count_workers(queue->allowed) > 1;

		places[i] = loose ? WEFT_NOBODY : queue->worker;
		if (places[i] != WEFT_NOBODY)
			loads[places[i]] += weft_plan_weight(queue);
	}
	if (loads[busy] >= plan->load[busy] - gain)
		return false;
	for (unsigned i = 0; i < plan->queue_count; i++) {
		const unsigned index = plan->by_load[i];
		const struct weft_plan_queue *queue = &plan->queues[index];

		if (places[index] == queue->worker)
			continue;
		places[index] = best_fit(plan, loads, queue, plan->load[busy] - gain - 1);
		if (places[index] == WEFT_NOBODY)
			return false;
		loads[places[index]] += weft_plan_weight(queue);
	}
	for (unsigned i = 0; i < plan->queue_count; i++)
		weft_plan_move(plan, &plan->queues[i], places[i]);
	return true;
}

void weft_plan_level(struct weft_sched_plan *plan)
{
	if (!plan->eager && !sweep(plan, start) && !pack_afresh(plan, start_afresh))
		return;
	/* The loop ends, since each step lowers one load and raises no other to its old level. */
	while (sweep(plan, finish) || pack_afresh(plan, finish_afresh) ||
	       pack_afresh(plan, start_afresh))
		;
}
