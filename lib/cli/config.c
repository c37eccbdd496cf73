/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/control.h"

static int show(struct weft_call *call, struct weft_args *args)
{
	int status = weft_args_end(args);

	for (const struct weft_noun *const *noun = weft_nouns; *noun && !status; noun++)
		if ((*noun)->config)
			status = weft_call_step(call, (*noun)->config_unlocked, (*noun)->config);
	return status;
}

static const struct weft_command commands[] = {
	{"show", "", "Prints a file of commands that recreates the running state.", show,
	 WEFT_AS_LINES, .unlocked = true},
	{0},
};

const struct weft_noun weft_config_noun = {"config", "the whole configuration", commands};
