/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

/* Messages quote user input, so control characters must not reach a log or a terminal. */
static void keep_to_one_line(char *text)
{
	for (; *text; text++)
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			*text = '?';
}

void weft_error_set(struct weft_error *error, int code, const char *format, ...)
{
	va_list args;

	if (!error)
		return;
	error->code = code;
	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
	keep_to_one_line(error->message);
}

void weft_error_prefix(struct weft_error *error, const char *format, ...)
{
	char context[sizeof(error->message)];
	va_list args;

	if (!error)
		return;
	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);

	const struct weft_error cause = *error;
	weft_error_set(error, cause.code, "%s: %s", context, cause.message);
}

void weft_log(const struct weft_log *log, enum weft_log_level level, const char *format, ...)
{
	char line[512];
	va_list args;

	if (!log || !log->write)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	keep_to_one_line(line);
	log->write(log->context, level, line);
}
