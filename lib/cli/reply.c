/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/reply.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/core.h"

enum {
	PAGE_ITEMS = 4096, /* the most items of a list that are in memory at a time */
	JSON_FLAGS = JSON_ENCODE_ANY | JSON_REAL_PRECISION(12),
};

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

static int check_written(struct weft_invocation *invocation, FILE *to)
{
	if (!ferror(to))
		return 0;
	return weft_fail(invocation->call.error, EIO, "cannot write the answer%s: %m",
			 to == invocation->output ? "" : " to a temporary file in " P_tmpdir);
}

/* Writes what is in memory, and frees it. */
static int write_pending(struct weft_invocation *invocation, FILE *to)
{
	struct weft_pending_reply *reply = &invocation->reply;
	bool failed = false;

	if (!reply->value)
		return 0;
	if (!invocation->call.json)
		weft_write_text(to, reply->value, reply->style, &reply->table);
	else if (!reply->is_list)
		failed = json_dumpf(reply->value, to, JSON_FLAGS) != 0;
	else
		for (size_t i = 0; i < json_array_size(reply->value) && !failed; i++) {
			fputs(reply->items_written++ ? ", " : "[", to);
			failed = json_dumpf(json_array_get(reply->value, i), to, JSON_FLAGS) != 0;
		}
	json_decref(reply->value);
	reply->value = NULL;
	return check_written(invocation, to) ?: failed ? out_of_memory(&invocation->call) : 0;
}

/* A container may have no writable /tmp, and must be able to list its routes all the same. */
static FILE *open_spool(void)
{
	FILE *spool = tmpfile();
	const int fd = spool ? -1 : memfd_create("weft-answer", MFD_CLOEXEC);

	if (fd >= 0 && !(spool = fdopen(fd, "w+")))
		close(fd);
	return spool;
}

static int spool_page(struct weft_invocation *invocation)
{
	struct weft_call *call = &invocation->call;
	struct weft_pending_reply *reply = &invocation->reply;
	const struct weft_hold hold = weft_pause(call->weft);

	reply->spool = reply->spool ?: open_spool();

	const int status = reply->spool
				   ? write_pending(invocation, reply->spool)
				   : weft_fail(call->error, errno, "cannot keep a long answer: %m");
	weft_resume(call->weft, hold);
	return status;
}

int weft_reply(struct weft_call *call, json_t *value)
{
	struct weft_pending_reply *reply = &weft_invocation_of(call)->reply;

	json_decref(reply->value);
	reply->value = value;
	return value ? 0 : out_of_memory(call);
}

int weft_reply_item(struct weft_call *call, json_t *item)
{
	struct weft_invocation *invocation = weft_invocation_of(call);
	struct weft_pending_reply *reply = &invocation->reply;

	reply->is_list = true;
	reply->value = reply->value ?: json_array();
	if (json_array_append_new(reply->value, item) != 0)
		return out_of_memory(call);
	if (!invocation->output)
		json_array_clear(reply->value);

	const int status = json_array_size(reply->value) == PAGE_ITEMS ? spool_page(invocation) : 0;
	return status ?: weft_yield(call->weft, call->error);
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

static int send_spool(struct weft_invocation *invocation)
{
	FILE *spool = invocation->reply.spool;
	char buffer[65536];
	size_t size;

	if (!spool)
		return 0;
	if (fflush(spool) == 0)
		fseek(spool, 0, SEEK_SET);
	while (!ferror(spool) && !ferror(invocation->output) && !feof(spool)) {
		size = fread(buffer, 1, sizeof(buffer), spool);
		fwrite(buffer, 1, size, invocation->output);
	}
	return check_written(invocation, spool) ?: check_written(invocation, invocation->output);
}

int weft_reply_finish(struct weft_invocation *invocation, bool is_show)
{
	const struct weft_pending_reply *reply = &invocation->reply;
	const bool is_value = reply->value && !reply->is_list;
	FILE *output = invocation->output;

	if (!output)
		return 0;

	const int status = send_spool(invocation) ?: write_pending(invocation, output);
	if (invocation->call.json && is_value)
		fputs("\n", output);
	else if (invocation->call.json && (reply->is_list || is_show))
		fputs(reply->items_written ? "]\n" : "[]\n", output);
	return status;
}

void weft_reply_reset(struct weft_invocation *invocation)
{
	json_decref(invocation->reply.value);
	if (invocation->reply.spool)
		fclose(invocation->reply.spool);
	invocation->reply = (struct weft_pending_reply){0};
}
