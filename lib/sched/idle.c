/* SPDX-License-Identifier: BSD-3-Clause */
/* How a worker sleeps: for good without a queue, and in naps under the `cpu` policy. */
#include <poll.h>
#include <sys/eventfd.h>

#include <rte_cycles.h>

#include "sched/worker.h"

/* Times are in microseconds. */
enum {
	MIN_NAP = 50, /* a shorter one is swamped by the kernel's timer slack */
	MAX_NAP = 300, /* while packets arrive: twice the median delay that they suffer */
	HOLDING_NAP = 1000,
	IDLE_NAP = 2000,
	RING_SHARE = 4, /* a nap may fill a quarter of a ring; the rest is for waking late */
	SILENCE_SHARE = 8, /* naps grow to an eighth of the time since the last packet */
	FOREVER = INT32_MAX,
};

void weft_worker_wake(struct weft_worker *worker)
{
	const int saved = errno;

	eventfd_write(worker->wake_fd, 1);
	errno = saved;
}

/* The eventfd keeps a wake-up that comes early, so none is lost. */
static void doze(struct weft_worker *worker, uint64_t us)
{
	const struct timespec timeout = {us / US_PER_S, us % US_PER_S * 1000};
	struct pollfd wake = {.fd = worker->wake_fd, .events = POLLIN};
	eventfd_t count;

	weft_count(&worker->sleeps, 1);
	weft_rcu_offline(worker->rcu, worker->index);
	if (ppoll(&wake, 1, &timeout, NULL) > 0)
		eventfd_read(worker->wake_fd, &count);
	weft_rcu_online(worker->rcu, worker->index);
}

static unsigned smallest_ring(const struct weft_duty *duty)
{
	unsigned size = UINT16_MAX;

	for (unsigned i = 0; i < duty->count; i++)
		size = RTE_MIN(size, duty->feeds[i]->rxq->ring_size);
	return size;
}

/* From the arrival rate since the last nap began, as if it were all on the smallest ring. */
static uint64_t nap_length(struct weft_worker *worker, const struct weft_duty *duty)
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
	return RTE_MIN(elapsed * smallest_ring(duty) / RING_SHARE / arrivals, (uint64_t)MAX_NAP);
}

void weft_worker_rest(struct weft_worker *worker, const struct weft_duty *duty)
{
	const uint64_t limit = worker->holding ? HOLDING_NAP : FOREVER;
	const uint64_t nap = duty->count ? nap_length(worker, duty) : FOREVER;

	if (nap >= MIN_NAP && !weft_pipeline_has_posted(worker->pipeline))
		doze(worker, RTE_MIN(nap, limit));
}
