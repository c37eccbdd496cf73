/* SPDX-License-Identifier: BSD-3-Clause */
/* Measures each queue's load, and moves queues when the plan keeps asking for it. */
#include <rte_cycles.h>

#include "sched/state.h"

enum {
	PERIOD_MS = 100,
	SMOOTHING = 4, /* a measurement moves an average by a quarter of the difference */
	PATIENCE = 3, /* periods for which a move must be wanted */
};

static uint64_t increase(const uint64_t *counter, uint64_t *seen)
{
	const uint64_t before = *seen;

	*seen = weft_counter_read(counter);
	return *seen - before;
}

static double smooth(double average, double sample)
{
	return average + (sample - average) / SMOOTHING;
}

/* Load is the rate of packets, which is counted, times their cost, which is sampled. */
static void measure(struct weft_queue *queue, uint64_t elapsed_ms)
{
	const uint64_t packets = increase(&queue->feed.rxq->packets, &queue->seen_packets);
	const uint64_t timed = increase(&queue->feed.timed_packets, &queue->seen_timed_packets);

	if (timed) {
		const double cost =
			(double)increase(&queue->feed.timed_cycles, &queue->seen_timed_cycles) /
			(double)timed;
		const double usual = queue->cycles_per_packet ?: cost;

		/* A sample in which the worker was preempted is far too high. */
		queue->cycles_per_packet = smooth(usual, RTE_MIN(cost, 2 * usual));
	}

	const double share = (double)packets * queue->cycles_per_packet * MS_PER_S /
			     (double)(rte_get_tsc_hz() * elapsed_ms);
	queue->load = smooth(queue->load, RTE_MIN(share, 1.0) * WEFT_FULL_LOAD);
}

void weft_sched_balance(struct weft_sched *sched, uint64_t now_ms)
{
	if (now_ms < sched->measured_ms + PERIOD_MS)
		return;
	weft_for_each_queue(queue, entry, sched)
		measure(queue, now_ms - sched->measured_ms);
	sched->measured_ms = now_ms;

	if (sched->config.fixed || !weft_sched_propose(sched, false))
		sched->restless = 0;
	else if (++sched->restless >= PATIENCE)
		weft_sched_commit(sched);
}
