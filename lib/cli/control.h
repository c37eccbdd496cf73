/* SPDX-License-Identifier: BSD-3-Clause */
/* What the parts of the command framework share. */
#pragma once

#include "cli/command.h"
#include "metrics/metrics.h"

struct weft_control {
	struct weft *weft;
	struct weft_control_config config;
	bool started;
	struct weft_socket *socket;
	/* A noun that has state of its own keeps it here. */
	struct weft_metrics metrics;
	struct weft_mirror *mirror; /* NULL until a command needs it; under the engine's lock */
};

/* Takes the noun and the verb. NULL, with the mistake in `args`, if there is no such command. */
const struct weft_command *weft_command_find(struct weft_args *args);
const struct weft_noun *weft_noun_find(struct weft_args *args);

/* Runs one line. `call` needs its control, error, json, output and folder. */
int weft_call_run(struct weft_call *call, struct weft_args *args);
/* Runs `step` under the engine's lock or not, then writes the items that it gave. */
int weft_call_step(struct weft_call *call, bool unlocked, int (*step)(struct weft_call *));

/* The JSON answer of a command, which the caller releases; NULL if it fails. */
json_t *weft_control_query(struct weft_control *control, const char *line);

/* Writes what has been kept back. The second also ends the answer. */
int weft_reply_flush(struct weft_call *call);
int weft_reply_finish(struct weft_call *call, bool is_show);

void weft_write_text(FILE *output, json_t *value, enum weft_style style);

/* A request's `line` or `words` as one line. */
int weft_request_line(const struct weft_request *request, char line[WEFT_MAX_LINE + 1],
		      struct weft_error *error);
/* Opens its `file`. Returns the descriptor. */
int weft_request_open(const struct weft_request *request, struct weft_error *error);
