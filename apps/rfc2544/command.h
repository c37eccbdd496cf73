/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions run a shell command of the user's, without holding up the tester. */
#pragma once

#include <stdbool.h>

#include <weft/error.h>

struct command {
	const char *name; /* Messages call it "the NAME command". */
	int socket; /* It leads to the child process that runs the command. */
	bool running;
};

/* Call it before the EAL starts, so that the command is not bound to the polling thread's CPU. */
struct command command_prepare(const char *name, const char *text);
/* Starts the command unless it is running. Returns 1 until it has ended, and then 0 or -EIO. */
int command_poll(struct command *command, struct weft_error *error);
