/* SPDX-License-Identifier: BSD-3-Clause */
/* Commands on an engine that is never started, so that none of them reaches a device. */
#pragma once

#include <weft/control.h>
#include <weft/weft.h>

#include "fuzz.h"

struct console {
	struct weft *weft;
	struct weft_control *control;
	char *defaults; /* the configuration of a new engine */
};

/* Leaves a console, which may be zeros, with an engine that has no configuration. */
void console_clear(struct console *console);
/* The same, but with the ports p0 and p1, the VLAN v7, and addresses on the ports. */
void console_furnish(struct console *console);

/* Runs a command that must succeed. Returns its answer, which the caller frees. */
char *console_ask(struct console *console, const char *line);
void console_run(struct console *console, const char *line);
/*
 * Runs a command that may fail, but only with a message and without changing the configuration.
 * A JSON answer must parse. Returns whether it succeeded.
 */
bool console_try(struct console *console, const char *line, bool json);
/* What `config show` prints must give a new engine the same configuration. */
void console_check_recreation(struct console *console);
/* Frees both. */
void demand_same_text(char *expected, char *got, const char *what);
