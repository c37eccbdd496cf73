/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/rcu.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

enum {
	SPINS_BEFORE_SLEEP = 256,
};

struct weft_deferred {
	uint64_t token;
	void (*release)(void *owner, void *item);
	void *owner, *item;
};

int weft_rcu_init(struct weft_rcu *rcu, struct weft_error *error)
{
	*rcu = (struct weft_rcu){
		.qsbr = weft_zalloc(rte_rcu_qsbr_get_memsize(WEFT_MAX_WORKERS)),
		.queue = calloc(WEFT_RCU_QUEUE_SIZE, sizeof(*rcu->queue)),
	};
	if (!rcu->qsbr || !rcu->queue) {
		weft_rcu_fini(rcu);
		return weft_fail_memory(error, "RCU");
	}
	rte_rcu_qsbr_init(rcu->qsbr, WEFT_MAX_WORKERS);
	for (unsigned reader = 0; reader < WEFT_MAX_WORKERS; reader++)
		rte_rcu_qsbr_thread_register(rcu->qsbr, reader);
	return 0;
}

void weft_rcu_fini(struct weft_rcu *rcu)
{
	if (rcu->head != rcu->tail)
		weft_rcu_synchronize(rcu);
	free(rcu->qsbr);
	free(rcu->queue);
	*rcu = (struct weft_rcu){0};
}

/* Starting a grace period takes a cache line from every reader, so many items share one. */
static uint64_t start_grace_period(struct weft_rcu *rcu)
{
	const uint64_t token = rte_rcu_qsbr_start(rcu->qsbr);

	while (rcu->started != rcu->tail)
		rcu->queue[rcu->started++ % WEFT_RCU_QUEUE_SIZE].token = token;
	return token;
}

void weft_rcu_reclaim(struct weft_rcu *rcu)
{
	if (rcu->started != rcu->tail)
		start_grace_period(rcu);
	/* This pairs with the fence of a reader going online, so one sees the other's store. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	while (rcu->head != rcu->tail) {
		const struct weft_deferred oldest = rcu->queue[rcu->head % WEFT_RCU_QUEUE_SIZE];

		if (!rte_rcu_qsbr_check(rcu->qsbr, oldest.token, false))
			return;
		rcu->head++;
		oldest.release(oldest.owner, oldest.item);
	}
}

void weft_rcu_synchronize(struct weft_rcu *rcu)
{
	const uint64_t token = start_grace_period(rcu);

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	/* DPDK's own wait only spins, which could starve a reader that shares this CPU. */
	for (unsigned spins = 0; !rte_rcu_qsbr_check(rcu->qsbr, token, false); spins++)
		if (spins >= SPINS_BEFORE_SLEEP)
			usleep(20);
	weft_rcu_reclaim(rcu);
}

void weft_rcu_defer(struct weft_rcu *rcu, void (*release)(void *owner, void *item), void *owner,
		    void *item)
{
	if (rcu->tail % 256 == 0)
		weft_rcu_reclaim(rcu);
	if (rcu->tail - rcu->head == WEFT_RCU_QUEUE_SIZE)
		weft_rcu_synchronize(rcu);
	rcu->queue[rcu->tail++ % WEFT_RCU_QUEUE_SIZE] =
		(struct weft_deferred){0, release, owner, item};
}

static void release_memory(void *owner, void *memory)
{
	free(memory);
}

void weft_rcu_free(struct weft_rcu *rcu, void *memory)
{
	if (memory)
		weft_rcu_defer(rcu, release_memory, NULL, memory);
}
