/* SPDX-License-Identifier: BSD-3-Clause */
/* Rolls a change back unless it is confirmed in time. */
#pragma once

#include "cli/config/listing.h"

/* This is the state of the module `cli`. The engine's lock guards it. */
struct weft_confirmation {
	struct weft_listing earlier;
	uint64_t deadline_ms; /* It is 0 unless a change waits. */

	/* Housekeeping may not run commands, so the timer has a thread, from its first use on. */
	struct weft_control *control; /* It is NULL while there is no thread. */
	pthread_t thread;
	int wake;
	bool stopping;
};

/* Starts the thread if need be, so that weft_confirmation_await() cannot fail. */
int weft_confirmation_prepare(struct weft_call *call);
/* Takes `earlier`, and returns to it after so many seconds. */
void weft_confirmation_await(struct weft_call *call, struct weft_listing *earlier,
			     unsigned seconds);
/* Keeps the change that waits, or rolls it back now. */
int weft_confirmation_end(struct weft_call *call, bool keep);
/* Ends the thread. Call it without the lock. */
void weft_confirmation_close(struct weft *weft, void *state);
