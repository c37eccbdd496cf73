/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that belong to no feature. */
#include <rte_version.h>

#include "cli/command.h"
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

static const struct weft_command config_commands[] = {
	{"show", "", "Prints a file of commands that recreates the running state.", show_config,
	 WEFT_AS_LINES, .bulk = true},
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
