/* SPDX-License-Identifier: BSD-3-Clause */
/* Measures each queue's load, and moves queues when the plan keeps asking for it. */
#include <rte_cycles.h>

#include "sched/state.h"

#define SMOOTHING 4 /* a measurement moves an average by a quarter of the difference */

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
	const uint64_t packets = increase(&queue->polled.rxq->packets, &queue->seen_packets);
	const uint64_t timed = increase(&queue->polled.timed_packets, &queue->seen_timed_packets);

	if (timed) {
		const double cost =
			(double)increase(&queue->polled.timed_cycles, &queue->seen_timed_cycles) /
			(double)timed;
		const double usual = queue->cycles_per_packet ?: cost;

		/* A sample in which the worker was preempted is far too high. */
		queue->cycles_per_packet = smooth(usual, RTE_MIN(cost, 2 * usual));
	}

	const double share = (double)packets * queue->cycles_per_packet * MS_PER_S /
			     (double)(rte_get_tsc_hz() * elapsed_ms);
	queue->load = smooth(queue->load, RTE_MIN(share, 1.0) * WEFT_FULL_LOAD);
}

static void note_flows(struct weft_queue *queue)
{
	for (unsigned policy = 0; policy < RTE_DIM(queue->recent); policy++)
		queue->recent[policy] = queue->recent[policy] << 1 |
					(increase(&queue->polled.classified[policy],
						  &queue->seen_classified[policy]) > 0);
}

/* Each of the queue's buckets has the share of its load that it had of the sample. */
static void measure_buckets(struct weft_sched_port *entry, struct weft_queue *queue,
			    uint64_t sample)
{
	const struct weft_rss_table *table = weft_port_rss(entry->port);

	for (unsigned i = 0; i < WEFT_RSS_BUCKETS && (sample || !queue->load); i++) {
		const uint64_t packets =
			increase(&queue->polled.buckets[i], &queue->seen_buckets[i]);
		const double share = sample ? (double)packets / (double)sample : 0;

		if (table->queue[i] == queue - entry->queues)
			entry->bucket_loads[i] =
				smooth(entry->bucket_loads[i], share * queue->load);
	}
}

void weft_sched_balance(struct weft_sched *sched, uint64_t elapsed_ms)
{
	weft_for_each_queue(queue, entry, sched) {
		const uint64_t sampled = queue->seen_timed_packets;

		measure(queue, elapsed_ms);
		measure_buckets(entry, queue, queue->seen_timed_packets - sampled);
		note_flows(queue);
	}

	if (sched->config.fixed) {
		weft_sched_apply(sched);
	} else if (!weft_sched_propose(sched, false)) {
		weft_sched_commit(sched);
		for (unsigned i = 0; i < WEFT_MAX_PORTS; i++)
			weft_sched_balance_buckets(sched, &sched->ports[i]);
	} else if (++sched->moves_wanted >= WEFT_HOLD_DOWN) {
		weft_sched_commit(sched);
	} else {
		weft_for_each_queue(queue, entry, sched)
			queue->target = queue->owner;
		weft_sched_apply(sched);
	}
}
