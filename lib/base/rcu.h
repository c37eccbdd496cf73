/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This is read-copy-update (RCU), built on DPDK's QSBR. The readers are the workers, identified by
 * their index. The one writer holds the engine's lock. It works without the EAL.
 */
#pragma once

#include <rte_rcu_qsbr.h>

#include "base/error.h"
#include "base/tsan.h"

/* The writer stores shared words with weft_publish(), and readers load them with weft_observe(). */
#define weft_publish(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define weft_observe(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/*
 * weft_peek() reads a published word where the hot path cannot afford an atomic load, which
 * compilers never fold into another instruction. An aligned word cannot tear, and the caller orders
 * later reads by their addresses or by a fence. ThreadSanitizer follows neither, so it gets the
 * atomic load that they stand for.
 */
#ifdef WEFT_TSAN
#define weft_peek(place) weft_observe(place)
#define weft_fence_acquire() ((void)0)
#else
#define weft_peek(place) (place)
#define weft_fence_acquire() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#endif

/* At most this many frees are deferred, which bounds the memory that a stalled worker pins. */
#define WEFT_RCU_QUEUE_SIZE 4096u

struct weft_rcu {
	struct rte_rcu_qsbr *qsbr;
	/* Readers load `qsbr` in every poll round, so the writer's members keep off its line. */
	char gap[RTE_CACHE_LINE_SIZE];
	struct weft_deferred *queue; /* This ring has the oldest first. */
	unsigned head, tail;
	unsigned started; /* The items from here to `tail` wait for their grace period to start. */
};

int weft_rcu_init(struct weft_rcu *rcu, struct weft_error *error);
/* Runs what is still deferred. No reader may be online. */
void weft_rcu_fini(struct weft_rcu *rcu);

/*
 * Calls release(owner, item) once no reader can hold `item`, from inside a later RCU call of the
 * writer. It cannot fail: if the queue is full, it waits for the readers. `release` must not defer
 * anything itself.
 */
void weft_rcu_defer(struct weft_rcu *rcu, void (*release)(void *owner, void *item), void *owner,
		    void *item);
/* Defers a call of free() in the same way. */
void weft_rcu_free(struct weft_rcu *rcu, void *memory);
/* Runs the releases that are due, without waiting. */
void weft_rcu_reclaim(struct weft_rcu *rcu);
/* Waits for every reader that is inside a poll to leave it, then runs all releases. */
void weft_rcu_synchronize(struct weft_rcu *rcu);

static inline void weft_rcu_online(struct weft_rcu *rcu, unsigned reader)
{
	rte_rcu_qsbr_thread_online(rcu->qsbr, reader);
}

static inline void weft_rcu_quiescent(struct weft_rcu *rcu, unsigned reader)
{
	rte_rcu_qsbr_quiescent(rcu->qsbr, reader);
}

static inline void weft_rcu_offline(struct weft_rcu *rcu, unsigned reader)
{
	rte_rcu_qsbr_thread_offline(rcu->qsbr, reader);
}
