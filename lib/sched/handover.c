/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue changes hands by release, then acquire:
 * 1. Publish the old worker's list without it, and wait a grace period. Nobody polls it now.
 * 2. Wait until what the old worker took from it has left that worker's backlog.
 * 3. Publish the new worker's list with it.
 * Meanwhile packets wait in the RX ring. tests/unit/sched/handover.pml models these steps.
 */
#include <string.h>
#include <unistd.h>

#include "base/time.h"
#include "sched/state.h"

enum {
	DRAIN_STEP_US = 50,
	/*
	 * A stalled device or thread must not keep a queue unpolled for long. A backlog gets this
	 * many steps in which its worker ran, so a worker that is merely preempted loses none.
	 */
	DRAIN_STEPS = 400,
	DRAIN_LIMIT_MS = 1000,
};

static bool same_list(const struct weft_poll_list *a, const struct weft_poll_list *b)
{
	return a->count == b->count && a->urgent == b->urgent &&
	       a->power_saving == b->power_saving &&
	       !memcmp(a->queues, b->queues, a->count * sizeof(*a->queues));
}

static void add_queues(struct weft_sched *sched, struct weft_poll_list *list, int worker,
		       bool urgent)
{
	weft_for_each_queue(queue, entry, sched)
		if (queue->owner == worker && (queue->policy == WEFT_POLICY_LATENCY) == urgent) {
			list->queues[list->count++] = &queue->polled;
			list->power_saving &= queue->policy == WEFT_POLICY_CPU;
		}
}

/* Gives each worker the queues that it now owns. Returns whether any list changed. */
static bool publish_lists(struct weft_sched *sched)
{
	bool changed = false;

	for (unsigned i = 0; i < sched->count; i++) {
		struct weft_worker_thread *thread = sched->threads[i];
		const unsigned next = (thread->published + 1) % RTE_DIM(thread->poll_lists);
		struct weft_poll_list *list = &thread->poll_lists[next];

		list->count = 0;
		list->power_saving = true;
		add_queues(sched, list, i, true);
		list->urgent = list->count;
		add_queues(sched, list, i, false);
		if (same_list(list, thread->worker.poll_list))
			continue;
		thread->published = next;
		weft_publish(thread->worker.poll_list, list);
		weft_worker_wake(&thread->worker);
		changed = true;
	}
	return changed;
}

static void drain(struct weft_worker_thread *thread)
{
	struct weft_worker *worker = &thread->worker;
	const uint64_t deadline = weft_now_ms() + DRAIN_LIMIT_MS;
	struct weft_fence fence;

	weft_fence_set(&fence, worker->sender);
	for (unsigned steps = 0; steps < DRAIN_STEPS && weft_now_ms() < deadline;) {
		const uint64_t rounds = weft_counter_read(&worker->rounds);

		if (weft_fence_passed(&fence, worker->sender))
			return;
		/* A thread that both polls and configures would be waiting for itself. */
		if (!thread->launched && pthread_equal(thread->pthread, pthread_self()))
			weft_worker_flush(worker);
		usleep(DRAIN_STEP_US);
		steps += rounds != weft_counter_read(&worker->rounds);
	}
}

void weft_sched_hand_over(struct weft_sched *sched)
{
	weft_workers givers = 0;

	weft_for_each_queue(queue, entry, sched) {
		if (queue->owner == queue->target || queue->owner == WEFT_NOBODY)
			continue;
		if (queue->target != WEFT_NOBODY) {
			givers |= weft_only(queue->owner);
			queue->moves++;
		}
		queue->owner = WEFT_NOBODY;
	}
	if (publish_lists(sched) || sched->unsettled)
		weft_rcu_synchronize(sched->parts.rcu);

	for (unsigned i = 0; i < sched->count; i++)
		if (givers & weft_only(i))
			drain(sched->threads[i]);

	weft_for_each_queue(queue, entry, sched)
		queue->owner = queue->target;
	sched->unsettled = publish_lists(sched);
}
