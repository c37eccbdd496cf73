/* SPDX-License-Identifier: BSD-3-Clause */
/* Narrowing a listing to one interface. */
#include <string.h>

#include "cli/command.h"

static int is_named(const struct weft_vlan *vlan, void *call)
{
	return weft_call_selects(call, vlan->name);
}

bool weft_call_select_dev(struct weft_call *call, struct weft_args *args)
{
	struct weft_port_info port;

	if (!weft_keyword(args, "dev"))
		return false;
	call->only_dev = weft_arg_word(args, "an interface name");
	if (weft_port_get(call->weft, call->only_dev, &port, NULL) != 0 &&
	    !weft_vlan_walk(call->weft, is_named, call))
		weft_args_fail(args, "there is no interface '%.64s'; expected a port or a VLAN",
			       call->only_dev);
	return true;
}

bool weft_call_selects(const struct weft_call *call, const char *dev)
{
	return !call->only_dev || strcmp(call->only_dev, dev) == 0;
}
