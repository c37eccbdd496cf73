/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions run commands, and serve the control socket that weftctl talks to. */
#pragma once

#include <stdio.h>

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_MAX_LINE 8192 /* A line in a file or on the socket has at most this many bytes. */
#define WEFT_MAX_CLIENTS 64
#define WEFT_SOCKET_NAME "weft.sock" /* This is the default socket, in DPDK's runtime folder. */

struct rte_tel_data;
struct weft;
struct weft_control;

struct weft_control_config {
	struct weft_log log;
	/* l3fwd rules that name port N get this next hop. Zeros mean 02:00:00:00:00:0N. */
	struct weft_mac rule_macs[WEFT_MAX_PORTS];
	/*
	 * `config diff` and `config apply` run their file on a second engine. These may give that
	 * what the application sets up around its own file at a start, which would otherwise go.
	 */
	int (*before_file)(struct weft *, struct weft_control *, void *context,
			   struct weft_error *);
	int (*after_file)(struct weft *, struct weft_control *, void *context, struct weft_error *);
	void *context;
	uint64_t reserved[5];
};

/* Needs no EAL. `config` may be NULL. The result is the caller's until weft_control_destroy(). */
int weft_control_create(struct weft *weft, const struct weft_control_config *config,
			struct weft_control **control, struct weft_error *error);

/*
 * Call it after weft_start() and before weft_control_listen(). Opens what commands have asked for
 * so far, such as the metrics port. Until then commands open nothing.
 */
int weft_control_start(struct weft_control *control, struct weft_error *error);

/*
 * Serves a Unix socket of mode 0600 from threads of its own. NULL is the default path. Replaces a
 * socket that a dead process left, and fails with -EADDRINUSE on a live one.
 */
int weft_control_listen(struct weft_control *control, const char *path, struct weft_error *error);

/*
 * Cancels bulk commands, waits for running commands to end, and closes what was opened. Call it
 * before weft_stop(). NULL is allowed.
 */
void weft_control_destroy(struct weft_control *control);

/* Give one of `line`, `words` and `file`. */
struct weft_request {
	const char *line; /* This is one command. */
	const char *const *words; /* This is one command, split into words that end with a NULL. */
	const char *file; /* Its commands run up to the first that fails. "-" is standard input. */
	bool json;
	FILE *output; /* The answers are written here. NULL discards them. */
	/*
	 * Only weft_control_send() uses this, and not with `file`. Once the descriptor that it
	 * points to is readable, a ping sends its summary and ends, and other streams fail with
	 * -EINTR.
	 */
	const int *interrupt;
	uint64_t reserved[3];
};

/* Each command is all or nothing. A failure at a line of a file starts with "FILE:LINE: ". */
int weft_control_run(struct weft_control *control, const struct weft_request *request,
		     struct weft_error *error);

/* Does the same in the process that serves the socket at `path`. Needs no engine and no EAL. */
int weft_control_send(const char *path, const struct weft_request *request,
		      struct weft_error *error);

/*
 * Does the work of a callback of DPDK's telemetry, for a command that ends in /totals, /drops,
 * /ports or /stages. The application registers those, since the callback needs a global.
 */
int weft_control_telemetry(struct weft_control *control, const char *command,
			   const char *parameters, struct rte_tel_data *data);

WEFT_END_API
