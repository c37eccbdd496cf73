/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The one reader of lines, for commands, routes and rules, from a file or a socket. It takes a
 * byte-order mark, any kind of line end, tabs, no-break spaces, blank lines and comments.
 *
 *	while ((status = weft_reader_next(reader, error)) > 0)
 *		if ((status = parse(&reader->args)) < 0)
 *			break;
 *	return weft_reader_close(reader, status, error);
 */
#pragma once

#include <weft/control.h>

#include "cli/args.h"

struct weft_reader {
	struct weft_args args; /* the current line; its words last until the next is read */
	const char *name; /* for messages; may be NULL */
	unsigned line;
	struct weft *weft; /* optional: the engine to call weft_yield() on before each line */

	/* If set, this replaces read(), and a last line without a newline is refused. */
	ssize_t (*receive)(struct weft_reader *reader, char *to, size_t size, struct weft_error *);
	void *context;

	int fd;
	bool again, ended;
	size_t start, end; /* the unread part of the buffer */
	char buffer[8 * WEFT_MAX_LINE];
};

/* Takes `fd`, which may be -1. `name` must outlive the reader. */
struct weft_reader *weft_reader_create(int fd, const char *name, struct weft_error *error);

/* Puts the next line that has words into `args`. Returns 1, 0 at the end, or fails. */
int weft_reader_next(struct weft_reader *reader, struct weft_error *error);

/* Makes weft_reader_next() give the current line once more. */
void weft_reader_unread(struct weft_reader *reader);

/*
 * Frees the reader. If `status` is negative, returns it and puts "NAME[:LINE]: " before its
 * message. Otherwise returns 0.
 */
int weft_reader_close(struct weft_reader *reader, int status, struct weft_error *error);
