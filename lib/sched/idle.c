/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker without a queue sleeps until it gets one. Under the `cpu` policy it naps, or waits for
 * an interrupt.
 */
#include <poll.h>
#include <sys/eventfd.h>

#include <rte_cycles.h>

#include "sched/worker.h"

/* Times are in microseconds. */
enum {
	MIN_NAP = 50, /* A shorter nap is swamped by the kernel's timer slack. */
	MAX_NAP = 300, /* While packets arrive, their median delay is half of this. */
	HOLDING_NAP = 1000,
	IDLE_NAP = 4000,
	INTERRUPT_NAP = 10000, /* Stages have timers, and some devices never interrupt. */
	RING_SHARE = 4, /* A nap may fill a quarter of a ring. The rest is for waking late. */
	SILENCE_SHARE = 8, /* Naps grow to an eighth of the time since the last packet. */
	FOREVER = INT32_MAX,
};

#define MOST_INTERRUPTS 64

void weft_worker_wake(struct weft_worker *worker)
{
	const int saved = errno;

	eventfd_write(worker->wake_fd, 1);
	errno = saved;
}

/*
 * Sleeps until the time is up, or one of the first `armed` queues interrupts. The eventfd keeps a
 * wake-up that comes early.
 */
static void sleep_for(struct weft_worker *worker, const struct weft_poll_list *list, unsigned armed,
		      uint64_t us)
{
	struct pollfd events[1 + MOST_INTERRUPTS];
	eventfd_t count;

	if (worker->backlog || weft_pipeline_has_posted(worker->pipeline))
		return;
	if (worker->holding)
		us = RTE_MIN(us, (uint64_t)HOLDING_NAP);
	events[0] = (struct pollfd){worker->wake_fd, POLLIN};
	for (unsigned i = 0; i < armed; i++)
		events[1 + i] = (struct pollfd){list->queues[i]->rxq->event_fd, POLLIN};

	weft_count(&worker->sleeps, 1);
	weft_rcu_offline(worker->rcu, worker->index);
	ppoll(events, 1 + armed, &(struct timespec){us / US_PER_S, us % US_PER_S * 1000}, NULL);
	if (events[0].revents)
		eventfd_read(worker->wake_fd, &count);
	weft_rcu_online(worker->rcu, worker->index);
}

/* With software RSS, a poll may read packets for other queues and return none. They count too. */
static uint64_t note_arrivals(struct weft_worker *worker, uint64_t received)
{
	received = RTE_MAX(received, worker->counters->received - worker->last_received);
	worker->last_received = worker->counters->received;
	worker->arrivals += received;
	return received;
}

static bool can_interrupt(const struct weft_poll_list *list)
{
	for (unsigned i = 0; i < list->count; i++)
		if (list->queues[i]->rxq->event_fd < 0)
			return false;
	return list->count <= MOST_INTERRUPTS;
}

static void await_interrupt(struct weft_worker *worker, const struct weft_poll_list *list,
			    uint64_t nap)
{
	unsigned armed = 0;

	while (armed < list->count && weft_rxq_arm(list->queues[armed]->rxq))
		armed++;
	/* A packet that came just before its queue was armed raises no interrupt. */
	if (!note_arrivals(worker, weft_worker_round(worker, list)))
		sleep_for(worker, list, armed, armed == list->count ? INTERRUPT_NAP : nap);

	/*
	 * Queues may have been deleted or moved during the sleep. One that moved with its interrupt
	 * armed only costs a needless interrupt.
	 */
	list = weft_observe(worker->poll_list);
	for (unsigned i = 0; i < list->count; i++)
		if (list->queues[i]->rxq->event_fd >= 0)
			weft_rxq_disarm(list->queues[i]->rxq);
}

static unsigned smallest_ring(const struct weft_poll_list *list)
{
	unsigned size = UINT16_MAX;

	for (unsigned i = 0; i < list->count; i++)
		size = RTE_MIN(size, list->queues[i]->rxq->ring_size);
	return size;
}

/*
 * Chooses a nap from the arrival rate since the last one began, as if all packets came on the
 * smallest ring.
 */
static uint64_t nap_length(struct weft_worker *worker, const struct weft_poll_list *list)
{
	const uint64_t now = rte_rdtsc(), cycles_per_us = rte_get_tsc_hz() / US_PER_S ?: 1;
	const uint64_t elapsed = (now - worker->arrivals_since) / cycles_per_us;
	const uint64_t arrivals = worker->arrivals;

	if (elapsed < MIN_NAP)
		return 0;
	worker->arrivals = 0;
	worker->arrivals_since = now;
	if (!arrivals) {
		const uint64_t nap = (now - worker->last_arrival) / cycles_per_us / SILENCE_SHARE;

		return nap < MAX_NAP ? MAX_NAP : RTE_MIN(nap, (uint64_t)IDLE_NAP);
	}
	worker->last_arrival = now;
	return RTE_MIN(elapsed * smallest_ring(list) / RING_SHARE / arrivals, (uint64_t)MAX_NAP);
}

void weft_worker_idle(struct weft_worker *worker, const struct weft_poll_list *list,
		      unsigned received)
{
	if (note_arrivals(worker, received) >= WEFT_LANES)
		return;

	const bool silent = !worker->arrivals;
	const uint64_t nap = list->count ? nap_length(worker, list) : FOREVER;

	if (nap < MIN_NAP)
		return;
	if (silent && list->count && can_interrupt(list))
		await_interrupt(worker, list, nap);
	else
		sleep_for(worker, list, 0, nap);
}
