/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that belong to no feature. */
#include <string.h>

#include <rte_version.h>

#include "cli/config/confirm.h"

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

static const struct weft_noun version = {"version", "the software's version", version_commands};
extern const struct weft_noun weft_config_noun, weft_help_noun;

const struct weft_module weft_cli_module = {
	.name = "cli",
	.state_size = sizeof(struct weft_confirmation),
	.close = weft_confirmation_close,
	.nouns = (const struct weft_noun *const[]){&weft_config_noun, &version, &weft_help_noun,
						   NULL},
};
