/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/core.h"

struct weft_reader *weft_reader_create(int fd, const char *name, struct weft_error *error)
{
	struct weft_reader *reader = calloc(1, sizeof(*reader));

	if (!reader) {
		if (fd >= 0)
			close(fd);
		weft_fail_memory(error, "reading lines");
		return NULL;
	}
	reader->fd = fd;
	reader->name = name;
	return reader;
}

static ssize_t read_file(struct weft_reader *reader, char *to, size_t size,
			 struct weft_error *error)
{
	const struct weft_hold hold = weft_pause(reader->weft);
	const ssize_t count = TEMP_FAILURE_RETRY(read(reader->fd, to, size));
	const int failure = errno;

	weft_resume(reader->weft, hold);
	return count < 0 ? weft_fail(error, failure, "cannot read: %s", strerror(failure)) : count;
}

/* Keeps a NUL after the data, so that a search for a line's end stops there. */
static int refill(struct weft_reader *reader, struct weft_error *error)
{
	memmove(reader->buffer, reader->buffer + reader->start, reader->end - reader->start);
	reader->end -= reader->start;
	reader->start = 0;

	const ssize_t count =
		(reader->receive ?: read_file)(reader, reader->buffer + reader->end,
					       sizeof(reader->buffer) - 1 - reader->end, error);
	if (count < 0)
		return count;
	reader->ended = count == 0;
	reader->end += count;
	reader->buffer[reader->end] = 0;
	return 0;
}

/* A CR before a space is no line end. It is left when a tool adds a column to a CRLF file. */
static size_t line_length(const char *line)
{
	size_t length = strcspn(line, "\r\n");

	while (line[length] == '\r' && line[length + 1] == ' ' && !memchr(line, '#', length))
		length += 1 + strcspn(line + length + 1, "\r\n");
	return length;
}

static int check_line(const struct weft_reader *reader, size_t length, struct weft_error *error)
{
	const size_t end = reader->start + length;

	if (length > WEFT_MAX_LINE)
		return weft_fail(error, E2BIG, "the line is too long; expected at most %d bytes",
				 WEFT_MAX_LINE);
	if (end < reader->end && !reader->buffer[end])
		return weft_fail(error, EINVAL,
				 "the line holds a NUL byte; expected text in UTF-8 or ASCII, "
				 "not UTF-16 or a compressed file");
	if (end == reader->end && length && reader->ended && reader->receive)
		return weft_fail(error, EINVAL,
				 "the last line is cut short; expected a newline after it");
	return 0;
}

static int cut_line(struct weft_reader *reader, char **line, struct weft_error *error)
{
	for (;;) {
		*line = reader->buffer + reader->start;

		const size_t length = line_length(*line);
		char *end = *line + length;
		int status = check_line(reader, length, error);

		/* What a CR means depends on the byte after it. */
		if (!status && (reader->ended || *end == '\n' ||
				(*end == '\r' && end + 1 < reader->buffer + reader->end))) {
			const size_t taken =
				length + (*end != 0) + (*end == '\r' && end[1] == '\n');

			reader->start += taken;
			*end = 0;
			return taken > 0;
		}
		status = status ?: refill(reader, error);
		if (status)
			return status;
	}
}

int weft_reader_next(struct weft_reader *reader, struct weft_error *error)
{
	if (reader->again) {
		reader->again = false;
		weft_args_rewind(&reader->args);
		return 1;
	}
	for (;;) {
		char *line;

		if (reader->weft && weft_yield(reader->weft, error) != 0)
			return -ECANCELED;

		const int status = cut_line(reader, &line, error);

		/* An error before the first byte is reported without a line number. */
		reader->line += status > 0 || (status < 0 && (reader->line || reader->end));
		if (status <= 0)
			return status;
		if (weft_args_split(&reader->args, line, error) || reader->args.count)
			return reader->args.status ?: 1;
	}
}

void weft_reader_unread(struct weft_reader *reader)
{
	reader->again = true;
}

int weft_reader_close(struct weft_reader *reader, int status, struct weft_error *error)
{
	if (status < 0 && reader->name && reader->line)
		weft_error_prefix(error, "%s:%u", reader->name, reader->line);
	else if (status < 0 && reader->name)
		weft_error_prefix(error, "%s", reader->name);
	if (reader->fd >= 0)
		close(reader->fd);
	free(reader);
	return status < 0 ? status : 0;
}
