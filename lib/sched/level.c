/* SPDX-License-Identifier: BSD-3-Clause */
/* Evening out load: two workers at a time share their queues in the best way that there is. */
#include <rte_common.h>

#include "base/bits.h"
#include "sched/plan.h"

enum {
	/* Every subset of this many queues from each worker is tried. */
	CANDIDATES = 6,
	/*
	 * Hysteresis. Nothing moves until some worker can shed both a 25th of its load and 2% of a
	 * core. Then moves go on while each sheds a 200th, which leaves a margin for noise.
	 */
	START_DIVISOR = 25,
	START_GAIN = WEFT_FULL_LOAD * 2 / 100,
	MOVE_DIVISOR = 200,
};

struct trade {
	unsigned count;
	struct weft_plan_queue *queues[2 * CANDIDATES];
	int64_t shed[2 * CANDIDATES]; /* what moving each takes off the busier worker */
};

/* Where there are too many, an even sample. */
static void offer(struct weft_plan *plan, struct trade *trade, int from, int to, int sign)
{
	uint16_t movable[WEFT_ALL_QUEUES];
	unsigned count = 0;

	for (unsigned i = 0; i < plan->queue_count; i++)
		if (plan->queues[i].worker == from && (plan->queues[i].allowed & weft_only(to)))
			movable[count++] = i;

	const unsigned taken = RTE_MIN(count, (unsigned)CANDIDATES);
	for (unsigned i = 0; i < taken; i++) {
		struct weft_plan_queue *queue = &plan->queues[movable[i * count / taken]];

		trade->queues[trade->count] = queue;
		trade->shed[trade->count++] = sign * (int64_t)weft_plan_weight(queue);
	}
}

/* Makes the best trade between the two, if it lowers the busier one's peak by more than `gain`. */
static bool trade_between(struct weft_plan *plan, int busy, int other, int64_t gain)
{
	const int64_t gap = (int64_t)plan->load[busy] - (int64_t)plan->load[other];
	const int64_t move_cost = plan->load[busy] / MOVE_DIVISOR;
	struct trade trade = {0};
	unsigned subset = 0, best = 0;
	int64_t shed = 0;

	if (gap / 2 <= gain)
		return false;
	offer(plan, &trade, busy, other, 1);
	if (!trade.count)
		return false;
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

/* One trade for each worker that can make one, the busiest first, with the idlest that will do. */
static bool sweep(struct weft_plan *plan, unsigned divisor, uint64_t least_gain)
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
		const uint64_t gain = RTE_MAX(plan->load[order[i]] / divisor, least_gain);
		bool done = false;

		for (unsigned j = plan->worker_count - 1; j > i && !done; j--)
			done = trade_between(plan, order[i], order[j], gain);
		traded |= done;
	}
	return traded;
}

void weft_plan_level(struct weft_plan *plan)
{
	if (!plan->eager && !sweep(plan, START_DIVISOR, START_GAIN))
		return;
	/* This ends, as every trade lowers the sum of the squares of the loads. */
	while (sweep(plan, MOVE_DIVISOR, 0))
		;
}
