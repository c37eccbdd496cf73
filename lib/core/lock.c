/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/time.h"
#include "core/core.h"

enum {
	/* A bulk command keeps the lock at least this long, so that scrapes cannot starve it. */
	SLICE_NS = 1000000,
};

void weft_locks_init(struct weft_locks *locks)
{
	/* `commands` is recursive because a thread may make a public call while it is paused. */
	*locks = (struct weft_locks){PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
				     PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
}

void weft_locks_fini(struct weft_locks *locks)
{
	pthread_mutex_destroy(&locks->commands);
	pthread_mutex_destroy(&locks->state);
	pthread_mutex_destroy(&locks->turnstile);
}

static bool is_holder(const struct weft_locks *locks)
{
	return pthread_equal(atomic_load_explicit(&locks->holder, memory_order_relaxed),
			     pthread_self());
}

static void take_state(struct weft_locks *locks, struct weft_hold hold)
{
	locks->waiting++;
	pthread_mutex_lock(&locks->turnstile);
	pthread_mutex_lock(&locks->state);
	pthread_mutex_unlock(&locks->turnstile);
	locks->waiting--;
	locks->holder = pthread_self();
	locks->hold = hold;
}

static struct weft_hold release_state(struct weft_locks *locks)
{
	const struct weft_hold hold = locks->hold;

	locks->holder = 0;
	pthread_mutex_unlock(&locks->state);
	return hold;
}

static void enter(struct weft_locks *locks, bool is_command)
{
	if (!is_holder(locks)) {
		if (is_command)
			pthread_mutex_lock(&locks->commands);
		take_state(locks, (struct weft_hold){.has_commands = is_command});
	}
	locks->hold.depth++;
}

void weft_lock_bulk(struct weft *weft)
{
	enter(&weft->locks, true);
}

void weft_unlock_bulk(struct weft *weft)
{
	struct weft_locks *locks = &weft->locks;

	if (--locks->hold.depth == 0 && release_state(locks).has_commands)
		pthread_mutex_unlock(&locks->commands);
}

void weft_lock(struct weft *weft)
{
	enter(&weft->locks, true);
	weft->locks.hold.unyielding++;
}

void weft_lock_concurrent(struct weft *weft)
{
	enter(&weft->locks, false);
	weft->locks.hold.unyielding++;
}

void weft_unlock(struct weft *weft)
{
	weft->locks.hold.unyielding--;
	weft_unlock_bulk(weft);
}

struct weft_hold weft_pause_always(struct weft *weft)
{
	return release_state(&weft->locks);
}

struct weft_hold weft_pause(struct weft *weft)
{
	if (!weft || !is_holder(&weft->locks) || weft->locks.hold.unyielding)
		return (struct weft_hold){0};
	return weft_pause_always(weft);
}

void weft_resume(struct weft *weft, struct weft_hold hold)
{
	if (hold.depth)
		take_state(&weft->locks, hold);
}

int weft_yield(struct weft *weft, struct weft_error *error)
{
	struct weft_locks *locks = &weft->locks;

	if (!is_holder(locks))
		return 0;
	if (locks->waiting && !locks->hold.unyielding && weft_now_ns() >= locks->next_yield_ns) {
		weft_resume(weft, weft_pause(weft));
		locks->next_yield_ns = weft_now_ns() + SLICE_NS;
	}
	if (locks->hold.cancelled && *locks->hold.cancelled)
		return weft_fail(error, ECANCELED, "the router is shutting down");
	return 0;
}
