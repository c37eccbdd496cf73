/* SPDX-License-Identifier: BSD-3-Clause */
/* This file calls the observers, and replaces them safely while workers run. */
#include "pipeline/watch.h"

#include <sched.h>

struct visit {
	struct weft_watch *watch;
	struct weft_observer *observers[RTE_DIM(((struct weft_watch *)0)->observers)];
};

/*
 * Threads that use the observers are counted. RCU cannot protect the observers, because an
 * application thread may drop packets between its polls, while it is offline.
 */
static struct visit arrive(struct weft_watch *watch)
{
	struct visit visit = {0};

	if (weft_observe(watch->changing))
		return visit;
	visit.watch = watch;
	__atomic_fetch_add(&watch->visitors, 1, __ATOMIC_SEQ_CST);
	for (unsigned n = 0; n < RTE_DIM(visit.observers); n++)
		visit.observers[n] = __atomic_load_n(&watch->observers[n], __ATOMIC_SEQ_CST);
	return visit;
}

static void leave(const struct visit *visit)
{
	if (visit->watch)
		__atomic_fetch_sub(&visit->watch->visitors, 1, __ATOMIC_RELEASE);
}

#define for_each_observer(observer, visit)                                   \
	for (struct weft_observer *const *at = (visit).observers, *observer; \
	     at < (visit).observers + RTE_DIM((visit).observers); at++)      \
		if ((observer = *at))

static void dropped(struct weft_drop_watcher *watcher, struct rte_mbuf *mbuf, unsigned port,
		    unsigned reason)
{
	const struct visit visit = arrive(container_of(watcher, struct weft_watch, watcher));

	for_each_observer(observer, visit)
		observer->dropped(observer, mbuf, port, reason);
	leave(&visit);
}

void weft_watch_received(struct weft_runner *runner)
{
	const struct visit visit = arrive(&runner->pipeline->watch);

	for_each_observer(observer, visit) {
		if (observer->received)
			observer->received(observer, &runner->batch);
	}
	leave(&visit);
}

void weft_watch_stage(struct weft_runner *runner, weft_lanes lanes, const char *name, unsigned node)
{
	const struct visit visit = arrive(&runner->pipeline->watch);

	for_each_observer(observer, visit) {
		if (observer->stage)
			observer->stage(observer, &runner->batch, lanes, name, node);
		if (observer->sent && node == WEFT_NODE_TRANSMIT)
			observer->sent(observer, &runner->batch, lanes);
	}
	leave(&visit);
}

void weft_watch_crossing(struct weft_runner *runner, weft_lanes lanes, unsigned iface,
			 bool outbound)
{
	const struct visit visit = arrive(&runner->pipeline->watch);

	for_each_observer(observer, visit) {
		if (observer->crossing)
			observer->crossing(observer, &runner->batch, lanes, iface, outbound);
	}
	leave(&visit);
}

void weft_watch_kept(struct weft_runner *runner, weft_lanes lanes, const uint64_t *counter)
{
	const struct visit visit = arrive(&runner->pipeline->watch);
	const char *verdict = counter == &runner->counters.held	    ? "held"
			      : counter == &runner->counters.merged ? "merged"
								    : "delivered";

	for_each_observer(observer, visit) {
		if (observer->kept)
			observer->kept(observer, &runner->batch, lanes, verdict);
	}
	leave(&visit);
}

static __rte_noinline weft_lanes followed_lanes(struct weft_runner *runner, weft_lanes lanes)
{
	const struct visit visit = arrive(&runner->pipeline->watch);
	weft_lanes followed = 0;

	for_each_observer(observer, visit) {
		weft_for_each_lane(lane, observer->follows ? lanes : 0)
			if (observer->follows(observer, runner->batch.mbuf[lane]))
				followed |= weft_bit(lane);
	}
	leave(&visit);
	return followed;
}

weft_lanes weft_trace_lanes(struct weft_batch *batch, weft_lanes lanes)
{
	return unlikely(weft_runner(batch)->watched) ? followed_lanes(weft_runner(batch), lanes)
						     : 0;
}

void weft_trace_note(struct weft_batch *batch, unsigned lane, const char *format, ...)
{
	if (likely(!weft_runner(batch)->watched))
		return;

	const struct visit visit = arrive(&weft_runner(batch)->pipeline->watch);
	for_each_observer(observer, visit) {
		va_list values;

		va_start(values, format);
		if (observer->note)
			observer->note(observer, batch->mbuf[lane], format, values);
		va_end(values);
	}
	leave(&visit);
}

void weft_watch_replace(struct weft_pipeline *pipeline, struct weft_observer *old,
			struct weft_observer *observer)
{
	struct weft_watch *watch = &pipeline->watch;
	struct weft_observer **place = &watch->observers[watch->observers[0] != old];

	if (old == observer)
		return;
	if (!watch->watcher.dropped)
		watch->watcher.dropped = dropped;
	/*
	 * No more threads may start to use the observers for now, or under load the count of users
	 * might never reach zero.
	 */
	weft_publish(watch->changing, old != NULL);
	__atomic_store_n(place, observer, __ATOMIC_SEQ_CST);
	while (old && __atomic_load_n(&watch->visitors, __ATOMIC_SEQ_CST))
		sched_yield();
	weft_publish(watch->changing, false);

	struct weft_drop_watcher *watcher =
		watch->observers[0] || watch->observers[1] ? &watch->watcher : NULL;
	pipeline->counters->watcher = watcher;
	for (unsigned worker = 0; worker < pipeline->workers; worker++)
		weft_publish(pipeline->runners[worker]->counters.watcher, watcher);
}
