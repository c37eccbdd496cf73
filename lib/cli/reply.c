/* SPDX-License-Identifier: BSD-3-Clause */
/* Collecting a command's answer, and writing it as JSON or as text. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/control.h"

static int out_of_memory(struct weft_call *call)
{
	return weft_fail_memory(call->error, "the answer");
}

json_t *weft_json_text(const char *text)
{
	json_t *value = json_string(text);
	char *ascii = value || !text ? NULL : strdup(text);

	if (!ascii)
		return value;
	for (char *c = ascii; *c; c++)
		if (*c & 0x80)
			*c = '?';
	value = json_string(ascii);
	free(ascii);
	return value;
}

static int write_value(struct weft_call *call, json_t *value)
{
	const size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(12);

	if (!call->output)
		return 0;
	if (!call->json)
		weft_write_text(call->output, value, call->style);
	else if (json_dumpf(value, call->output, flags) != 0 && !ferror(call->output))
		return out_of_memory(call);
	return ferror(call->output) ? weft_fail(call->error, EIO, "cannot write the answer: %m")
				    : 0;
}

static void punctuate(struct weft_call *call, const char *json)
{
	if (call->json && call->output)
		fputs(json, call->output);
}

static int write_item(struct weft_call *call, json_t *item)
{
	punctuate(call, call->items_written++ ? ", " : "[");
	return write_value(call, item);
}

int weft_reply(struct weft_call *call, json_t *value)
{
	json_decref(call->reply);
	call->reply = value;
	return value ? 0 : out_of_memory(call);
}

int weft_reply_item(struct weft_call *call, json_t *item)
{
	call->is_list = true;
	if (!item)
		return out_of_memory(call);
	/* A table's widths depend on all of its rows. */
	if (!call->locked && (call->style != WEFT_AS_TABLE || json_is_string(item))) {
		const int status = weft_reply_flush(call) ?: write_item(call, item);

		json_decref(item);
		return status;
	}
	call->reply = call->reply ?: json_array();
	return json_array_append_new(call->reply, item) == 0 ? 0 : out_of_memory(call);
}

int weft_reply_line(struct weft_call *call, const char *format, ...)
{
	va_list values;
	char *line;

	va_start(values, format);
	const int length = vasprintf(&line, format, values);
	va_end(values);
	if (length < 0)
		return out_of_memory(call);

	/* Text keeps the bytes, so that a file name in any encoding survives `config show`. */
	json_t *item = call->json ? weft_json_text(line) : json_string_nocheck(line);
	free(line);
	return weft_reply_item(call, item);
}

int weft_reply_flush(struct weft_call *call)
{
	int status = 0;

	if (!call->reply)
		return 0;
	if (call->is_list && call->json) {
		for (size_t i = 0; i < json_array_size(call->reply) && !status; i++)
			status = write_item(call, json_array_get(call->reply, i));
	} else {
		status = write_value(call, call->reply);
	}
	json_decref(call->reply);
	call->reply = NULL;
	return status;
}

int weft_reply_finish(struct weft_call *call, bool is_show)
{
	const bool is_value = call->reply && !call->is_list;
	const int status = weft_reply_flush(call);

	if (is_value)
		punctuate(call, "\n");
	else if (call->is_list || is_show)
		punctuate(call, call->items_written ? "]\n" : "[]\n");
	return status;
}
