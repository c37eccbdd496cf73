/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The engine's lock has two parts, so that housekeeping never waits for a bulk command.
 *
 * `commands` keeps other commands and public calls out, which makes each all or nothing.
 * `state` guards the data. Whoever holds it is "the control thread", and the one RCU writer.
 *
 * A command holds both, but a bulk command lends `state` out in weft_yield() and weft_pause().
 * Housekeeping and scrapes take only `state`. They may change links, neighbours and the members of
 * ECMP groups, but never add or delete interfaces, addresses, routes or rules.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include <weft/engine.h>

/* How one thread holds the lock. Holds nest. */
struct weft_hold {
	unsigned depth;
	unsigned
		unyielding; /* the holds that are not bulk; any one keeps `state` from being lent */
	bool has_commands;
	const atomic_bool *cancelled; /* optional: makes weft_yield() fail */
};

struct weft_locks {
	pthread_mutex_t commands, state;
	/*
	 * A mutex is not fair. The thread that is next for `state` holds this one while it waits.
	 */
	pthread_mutex_t turnstile;
	atomic_uint waiting; /* threads that want `state` */
	_Atomic pthread_t holder; /* of `state`, or 0 */
	struct weft_hold hold;
	uint64_t next_yield_ns;
};

void weft_locks_init(struct weft_locks *locks);
void weft_locks_fini(struct weft_locks *locks);

/* As weft_lock(), for a caller that can bear housekeeping at each weft_yield() below it. */
void weft_lock_bulk(struct weft *weft);
void weft_unlock_bulk(struct weft *weft);

/* Takes only `state`, for housekeeping and for brief reading. Release it with weft_unlock(). */
void weft_lock_concurrent(struct weft *weft);

/*
 * Lends `state` out until weft_resume(), around a system call that may block or long work on
 * private data. Meanwhile the caller must not touch what housekeeping does, which includes the RCU
 * queue. It does nothing where weft_yield() would not let housekeeping in, or if `weft` is NULL.
 */
struct weft_hold weft_pause(struct weft *weft);
/* The same for any holder, to wait for a thread that may need `state` before it can end. */
struct weft_hold weft_pause_always(struct weft *weft);
void weft_resume(struct weft *weft, struct weft_hold hold);

static inline void weft_unlock_at_exit(struct weft **weft)
{
	weft_unlock(*weft);
}

static inline void weft_unlock_bulk_at_exit(struct weft **weft)
{
	weft_unlock_bulk(*weft);
}

/* These hold the lock until the end of the block. */
#define WEFT_LOCKED(engine)                                                         \
	struct weft *locked __attribute__((cleanup(weft_unlock_at_exit), unused)) = \
		(weft_lock(engine), (engine))
#define WEFT_LOCKED_BULK(engine)                                                         \
	struct weft *locked __attribute__((cleanup(weft_unlock_bulk_at_exit), unused)) = \
		(weft_lock_bulk(engine), (engine))

struct weft_paused {
	struct weft *weft;
	struct weft_hold hold;
};

static inline void weft_resume_at_exit(const struct weft_paused *paused)
{
	weft_resume(paused->weft, paused->hold);
}

/* This pauses until the end of the block. */
#define WEFT_PAUSED(engine)                                                                       \
	const struct weft_paused paused __attribute__((cleanup(weft_resume_at_exit), unused)) = { \
		(engine), weft_pause(engine)}
