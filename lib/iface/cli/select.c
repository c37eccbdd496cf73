/* SPDX-License-Identifier: BSD-3-Clause */
/* Narrowing a listing to one interface. */
#include <string.h>

#include "cli/command.h"

bool weft_call_select_dev(struct weft_call *call, struct weft_args *args)
{
	struct weft_interface interface;
	struct weft_error error;

	if (!weft_keyword(args, "dev"))
		return false;
	call->only_dev = weft_arg_word(args, "an interface name");
	if (weft_interface_get(call->weft, call->only_dev, &interface, &error) != 0)
		weft_args_fail(args, "%s", error.message);
	return true;
}

bool weft_call_selects(const struct weft_call *call, const char *dev)
{
	return !call->only_dev || strcmp(call->only_dev, dev) == 0;
}
