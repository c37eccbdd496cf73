/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue changes hands by release, then acquire:
 * 1. Publish the old worker's duty without it, and wait a grace period. Nobody polls it now.
 * 2. Wait until what the old worker took from it has left that worker's backlog.
 * 3. Publish the new worker's duty with it.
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

static bool same_duty(const struct weft_duty *a, const struct weft_duty *b)
{
	return a->count == b->count && a->urgent == b->urgent && a->frugal == b->frugal &&
	       !memcmp(a->feeds, b->feeds, a->count * sizeof(*a->feeds));
}

static void add_feeds(struct weft_sched *sched, struct weft_duty *duty, int worker, bool urgent)
{
	weft_for_each_queue(queue, entry, sched)
		if (queue->owner == worker && (queue->policy == WEFT_POLICY_LATENCY) == urgent) {
			duty->feeds[duty->count++] = &queue->feed;
			duty->frugal &= queue->policy == WEFT_POLICY_CPU;
		}
}

/* Gives each worker the queues that it now owns. Returns whether any duty changed. */
static bool publish_duties(struct weft_sched *sched)
{
	bool changed = false;

	for (unsigned i = 0; i < sched->count; i++) {
		struct weft_seat *seat = sched->seats[i];
		const unsigned next = (seat->published + 1) % RTE_DIM(seat->duties);
		struct weft_duty *duty = &seat->duties[next];

		duty->count = 0;
		duty->frugal = true;
		add_feeds(sched, duty, i, true);
		duty->urgent = duty->count;
		add_feeds(sched, duty, i, false);
		if (same_duty(duty, seat->worker.duty))
			continue;
		seat->published = next;
		weft_publish(seat->worker.duty, duty);
		weft_worker_wake(&seat->worker);
		changed = true;
	}
	return changed;
}

static void drain(struct weft_seat *seat)
{
	struct weft_worker *worker = &seat->worker;
	const uint64_t deadline = weft_now_ms() + DRAIN_LIMIT_MS;
	struct weft_fence fence;

	weft_fence_set(&fence, worker->sender);
	for (unsigned steps = 0; steps < DRAIN_STEPS && weft_now_ms() < deadline;) {
		const uint64_t rounds = weft_counter_read(&worker->rounds);

		if (weft_fence_passed(&fence, worker->sender))
			return;
		/* A thread that both polls and configures would be waiting for itself. */
		if (!seat->launched && pthread_equal(seat->thread, pthread_self()))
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
	if (publish_duties(sched) || sched->unsettled)
		weft_rcu_synchronize(sched->parts.rcu);

	for (unsigned i = 0; i < sched->count; i++)
		if (givers & weft_only(i))
			drain(sched->seats[i]);

	weft_for_each_queue(queue, entry, sched)
		queue->owner = queue->target;
	sched->unsettled = publish_duties(sched);
}
