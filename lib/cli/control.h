/* SPDX-License-Identifier: BSD-3-Clause */
/* What the parts of the command machinery share. */
#pragma once

#include <stdatomic.h>

#include "cli/command.h"
#include "cli/reply.h"

struct weft_control {
	struct weft *weft;
	struct weft_control_config config;
	bool started;
	atomic_bool closing; /* weft_control_destroy() waits for the commands to end */
	atomic_uint streams; /* the commands that are in weft_stream_run() */
	struct weft_socket *socket;
};

/* command.c. These take words, and return NULL with the mistake in `args` if nothing matches. */
const struct weft_added_noun *weft_noun_find(const struct weft *weft, struct weft_args *args);
const struct weft_command *weft_verb_find(const struct weft_noun *noun, struct weft_args *args);

/* Prepares to run lines for one requester. */
struct weft_invocation weft_invocation_init(struct weft_control *control, bool json, FILE *output,
					    struct weft_error *error);
/* Runs one line, and sends its answer. */
int weft_invoke(struct weft_invocation *invocation, struct weft_args *args);

/* request.c. Returns a command's JSON answer, which the caller releases, or NULL if it fails. */
json_t *weft_control_query(struct weft_control *control, const char *line);
/* Gives a request's `line` or `words` as one line. */
int weft_request_line(const struct weft_request *request, char line[WEFT_MAX_LINE + 1],
		      struct weft_error *error);
/* Opens a request's `file`, and returns the descriptor. */
int weft_request_open(const struct weft_request *request, struct weft_error *error);
