/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A command that streams sends each line of its answer at once, and may run for as long as its
 * client stays. It must be `unlocked`, and must not hold the lock in these calls.
 */
#pragma once

#include "cli/command.h"

/* Streams may take only half of the socket's clients, so that other commands always get in. */
#define WEFT_MAX_STREAMS (WEFT_MAX_CLIENTS / 2)

/* Runs `run` as a stream. It fails if the engine is not running, or there are too many streams. */
int weft_stream_run(struct weft_call *call, int (*run)(struct weft_call *call, void *context),
		    void *context);

/* These two fail when the client has gone, or the router is shutting down. */

/* Sleeps for at most this long. It fails with -EINTR if the client wants only the last lines. */
int weft_stream_sleep(struct weft_call *call, uint64_t us);
/*
 * Sends a line: the object, which it takes over, if the answer is JSON, and otherwise the text. It
 * waits for as long as the client does not read.
 */
int weft_stream_line(struct weft_call *call, json_t *object, const char *format, ...)
	WEFT_PRINTF(3);
