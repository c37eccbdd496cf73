/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that belong to no feature. */
#include <stdlib.h>

#include <rte_version.h>

#include "cli/control.h"
#include "cli/file.h"
#include "core/core.h"

static int show_noun_config(struct weft_call *call, const struct weft_added_noun *at)
{
	call->state = at->state;
	if (at->noun->config_bulk)
		return at->noun->config(call);

	WEFT_LOCKED(call->weft);
	return at->noun->config(call);
}

static int show_config(struct weft_call *call, struct weft_args *args)
{
	int status = weft_args_end(args);

	weft_for_each_noun(at, call->weft)
		if (!status && at->noun->config)
			status = show_noun_config(call, at) ?: weft_yield(call->weft, call->error);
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

static const struct weft_command config_commands[] = {
	{"show", "", "Prints a file of commands that recreates the running state.", show_config,
	 WEFT_AS_LINES, .bulk = true},
	{"save", "FILE",
	 "Writes what `config show` prints to a file, which it replaces in one step.\n"
	 "The file keeps its mode and owner. After a failure it is as it was.",
	 save_config, .bulk = true},
	{0},
};

static int show_version(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args)
		       ?: weft_reply(call, json_pack("{ss ss}", "weft", weft_version(), "dpdk",
						     rte_version() + strlen("DPDK ")));
}

static const struct weft_command version_commands[] = {
	{"show", "", "Shows the versions of Weft and DPDK that the router runs.", show_version,
	 .unlocked = true},
	{0},
};

static const struct weft_noun config = {"config", "the whole configuration", config_commands};
static const struct weft_noun version = {"version", "the software's version", version_commands};
extern const struct weft_noun weft_help_noun;

const struct weft_module weft_cli_module = {
	.name = "cli",
	.nouns = (const struct weft_noun *const[]){&config, &version, &weft_help_noun, NULL},
};
