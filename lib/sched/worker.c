/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This is a worker's poll loop. In each round it polls its RX queues, runs each batch through the
 * stages, and flushes its TX buffers. Queues whose policy asks for low latency are `urgent`.
 */
#include "sched/worker.h"

#include <rte_cycles.h>

enum {
	/*
	 * An urgent queue may wait for one batch of another queue, so those batches are small too.
	 */
	SMALL_BATCH = 16,
	ROUND_SIZE = 4096, /* After this many packets a round starts no new pass. */
	TIMING_PERIOD = 256, /* One batch in this many is timed. */
	BATCH_COST = 8, /* A batch itself costs about as much as this many packets. */
};

static __rte_always_inline void process(struct weft_worker *worker,
					struct weft_polled_queue *polled, unsigned count)
{
	polled->batches++;
	if (unlikely(weft_observe(polled->classifies)))
		weft_apply_flow_policies(polled, worker->mbufs, count);
	weft_runner_receive(worker->runner, polled->port, count);
}

/*
 * Returns what the packets would have cost in full batches. A worker that keeps up takes small
 * ones, and without this would look as busy as one that does not.
 */
static uint64_t at_full_batches(uint64_t cycles, unsigned count, unsigned room)
{
	return cycles * count * (room + BATCH_COST) / ((count + BATCH_COST) * room);
}

/* Flushes before and after, so that the queue is charged for its own transmit and no other. */
static __rte_noinline unsigned serve_timed(struct weft_worker *worker,
					   struct weft_polled_queue *polled, unsigned room)
{
	if (worker->sender->buffered)
		weft_sender_flush(worker->sender);

	const uint64_t start = rte_rdtsc();
	const unsigned count = weft_rxq_poll(polled->rxq, worker->mbufs, room, worker->counters);

	if (!count)
		return 0;
	for (unsigned i = 0; i < count; i++)
		weft_count(&polled->buckets[weft_rxq_bucket(polled->rxq, worker->mbufs[i])], 1);
	process(worker, polled, count);
	weft_sender_flush(worker->sender);
	weft_count(&polled->timed_cycles, at_full_batches(rte_rdtsc() - start, count, room));
	weft_count(&polled->timed_packets, count);
	return count;
}

static __rte_always_inline unsigned serve(struct weft_worker *worker,
					  struct weft_polled_queue *polled, unsigned room)
{
	if (unlikely(polled->batches % TIMING_PERIOD == 1))
		return serve_timed(worker, polled, room);

	const unsigned count = weft_rxq_poll(polled->rxq, worker->mbufs, room, worker->counters);
	if (count)
		process(worker, polled, count);
	return count;
}

/* Polls the latency queues before each of the others, and sends every batch at once. */
static __rte_noinline unsigned serve_urgently(struct weft_worker *worker,
					      const struct weft_poll_list *list)
{
	unsigned received = 0, next = list->urgent;

	do {
		for (unsigned i = 0; i < list->urgent + (next < list->count); i++) {
			struct weft_polled_queue *polled =
				list->queues[i < list->urgent ? i : next];

			received += serve(worker, polled, SMALL_BATCH);
			if (worker->sender->buffered)
				weft_sender_flush(worker->sender);
		}
	} while (++next < list->count);
	return received;
}

/*
 * A full batch means that more packets are waiting, so the round makes another pass over the
 * queues. Full bursts are sent during the round. The remaining packets are sent at its end, so they
 * wait no longer than it takes to read what has already arrived.
 */
static __rte_always_inline unsigned serve_in_bulk(struct weft_worker *worker,
						  const struct weft_poll_list *list)
{
	unsigned received = 0;

	for (;;) {
		bool more = false;

		for (unsigned i = 0; i < list->count; i++) {
			const unsigned count = serve(worker, list->queues[i], WEFT_LANES);

			received += count;
			if (count < WEFT_LANES)
				continue;
			more = true;
			__builtin_prefetch(list->queues[i + 1 < list->count ? i + 1 : 0]->rxq);
			weft_sender_flush_full_bursts(worker->sender);
		}
		weft_sender_flush_quiet(worker->sender);
		if (!more || received >= ROUND_SIZE)
			return received;
		/* Newer packets pile up behind held ones, so those get a turn every pass. */
		if (unlikely(worker->holding))
			weft_publish(worker->holding, weft_runner_service(worker->runner));
	}
}

static __rte_always_inline unsigned poll_round(struct weft_worker *worker,
					       const struct weft_poll_list *list)
{
	const unsigned received =
		unlikely(list->urgent) ? serve_urgently(worker, list) : serve_in_bulk(worker, list);

	weft_publish(worker->holding, weft_runner_service(worker->runner));
	weft_publish(worker->backlog, weft_sender_flush(worker->sender));
	weft_count(&worker->rounds, 1);
	return received;
}

void weft_worker_run(struct weft_worker *worker)
{
	weft_publish(worker->running, true);
	weft_rcu_online(worker->rcu, worker->index);
	while (likely(!weft_observe(worker->stop))) {
		const struct weft_poll_list *list = weft_observe(worker->poll_list);
		const unsigned received = poll_round(worker, list);

		if (unlikely(list->power_saving))
			weft_worker_idle(worker, list, received);
		weft_rcu_quiescent(worker->rcu, worker->index);
	}
	weft_rcu_offline(worker->rcu, worker->index);
	weft_publish(worker->stop, false);
	weft_publish(worker->running, false);
}

__rte_noinline unsigned weft_worker_round(struct weft_worker *worker,
					  const struct weft_poll_list *list)
{
	return poll_round(worker, list);
}

unsigned weft_worker_step(struct weft_worker *worker)
{
	weft_rcu_online(worker->rcu, worker->index);

	const unsigned received = weft_worker_round(worker, weft_observe(worker->poll_list));

	weft_rcu_offline(worker->rcu, worker->index);
	return received;
}

void weft_worker_flush(struct weft_worker *worker)
{
	weft_rcu_online(worker->rcu, worker->index);
	weft_sender_flush(worker->sender);
	weft_count(&worker->rounds, 1);
	weft_rcu_offline(worker->rcu, worker->index);
}
