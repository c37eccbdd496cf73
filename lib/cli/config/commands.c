/* SPDX-License-Identifier: BSD-3-Clause */
/* The noun `config`. */
#include <stdlib.h>

#include "cli/config/apply.h"
#include "cli/config/confirm.h"
#include "cli/file.h"

enum {
	MOST_SECONDS_TO_CONFIRM = 86400,
};

static int show_config(struct weft_call *call, struct weft_args *args)
{
	int status = weft_args_end(args);

	weft_for_each_noun(at, call->weft)
		if (!status && at->noun->config)
			status = weft_noun_config(call, at) ?: weft_yield(call->weft, call->error);
	return status;
}

/* A disk may be slow, so housekeeping goes on during these two. */

static int open_file(struct weft_call *call, const char *name, struct weft_new_file *file)
{
	WEFT_PAUSED(call->weft);
	char *path = weft_call_path(call, name);
	const int status = path ? weft_new_file_open(file, path, call->error) : -ENOMEM;

	free(path);
	return status;
}

static int finish_file(struct weft_invocation *answer, struct weft_new_file *file, int status)
{
	WEFT_PAUSED(answer->call.weft);

	status = status ?: weft_reply_finish(answer, true);
	weft_reply_reset(answer);
	return weft_new_file_close(file, status, answer->call.error);
}

static int save_config(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "a file name");
	struct weft_new_file file;
	const int status = weft_args_end(args) ?: open_file(call, name, &file);

	if (status)
		return status;

	struct weft_invocation answer =
		weft_invocation_init(call->control, false, file.stream, call->error);

	answer.reply.style = WEFT_AS_LINES;
	return finish_file(&answer, &file, show_config(&answer.call, args));
}

static int diff_config(struct weft_call *call, struct weft_args *args)
{
	const char *file = weft_arg_word(args, "a file name");
	struct weft_listing wanted = {0};
	struct weft_diff diff = {0};
	int status = weft_args_end(args) ?: weft_config_prepare(call, file, &wanted, &diff);

	status = status ?: weft_diff_reply(call, &diff);

	WEFT_PAUSED(call->weft);
	weft_diff_free(&diff);
	weft_listing_free(&wanted);
	return status;
}

static int apply_config(struct weft_call *call, struct weft_args *args)
{
	const struct weft_confirmation *confirmation = call->state;
	const char *file = weft_arg_word(args, "a file name");
	const unsigned seconds =
		weft_keyword(args, "confirm")
			? weft_arg_number(args, "a number of seconds", 1, MOST_SECONDS_TO_CONFIRM)
			: 0;
	struct weft_listing wanted = {0};
	struct weft_diff diff = {0};
	int status = weft_args_end(args);

	if (!status && confirmation->deadline_ms)
		return weft_fail(call->error, EBUSY,
				 "an earlier change waits; expected `config confirm` or "
				 "`config rollback` first");
	if (!status && seconds)
		status = weft_confirmation_prepare(call);
	status = status ?: weft_config_prepare(call, file, &wanted, &diff);
	status = status ?: weft_config_apply(call, file, &diff);
	if (!status && seconds)
		weft_confirmation_await(call, &diff.running, seconds);

	WEFT_PAUSED(call->weft);
	weft_diff_free(&diff);
	weft_listing_free(&wanted);
	return status;
}

static int confirm_config(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_confirmation_end(call, true);
}

static int roll_back_config(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_confirmation_end(call, false);
}

static const struct weft_command commands[] = {
	{"show", "", "Prints a file of commands that recreates the running state.", show_config,
	 WEFT_AS_LINES, .bulk = true},
	{"save", "FILE",
	 "Writes what `config show` prints to a file, which it replaces in one step.\n"
	 "The file keeps its mode and owner. After a failure it is as it was.",
	 save_config, .bulk = true},
	{"diff", "FILE",
	 "Shows what `config apply` would change, or the file's first mistake.\n"
	 "Lines with `-` go, and lines with `+` come. One with both is set again, or moves.",
	 diff_config, WEFT_AS_LINES, .bulk = true},
	{"apply", "FILE [confirm SECONDS]",
	 "Gives the router the configuration that a start with this file would, all or nothing.\n"
	 "It changes only what differs, and what the file leaves out returns to its default.\n"
	 "With `confirm`, it is rolled back after that time unless `config confirm` comes first.",
	 apply_config, .bulk = true},
	{"confirm", "", "Keeps the change that waits for confirmation.", confirm_config,
	 .bulk = true},
	{"rollback", "", "Undoes the change that waits for confirmation, now.", roll_back_config,
	 .bulk = true},
	{0},
};

const struct weft_noun weft_config_noun = {"config", "the whole configuration", commands};
