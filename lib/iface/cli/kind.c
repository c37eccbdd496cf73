/* SPDX-License-Identifier: BSD-3-Clause */
#include "iface/cli/kind.h"

#include "core/core.h"
#include "iface/net.h"

int weft_call_each_of_kind(struct weft_call *call, const struct weft_iface_kind *kind,
			   weft_iface_visitor *visit)
{
	const struct weft_net *net = call->weft->net;
	int status = 0;

	for (unsigned index = 0; index < net->iface_end && !status; index++)
		if (net->ifaces[index].kind == kind)
			status = visit(call, &net->ifaces[index]);
	return status;
}

int weft_call_show_kind(struct weft_call *call, struct weft_args *args,
			const struct weft_iface_kind *kind, weft_iface_visitor *visit)
{
	const struct weft_net *net = call->weft->net;

	if (!weft_args_more(args))
		return weft_args_end(args) ?: weft_call_each_of_kind(call, kind, visit);

	const char *name = weft_arg_word(args, "a name");
	const int index = weft_args_end(args) ?: weft_iface_find_kind(net, name, kind, call->error);

	return index < 0 ? index : visit(call, &net->ifaces[index]);
}

struct weft_mac weft_arg_own_mac(struct weft_args *args)
{
	const struct weft_mac mac = weft_arg_mac(args);

	if (!weft_mac_is_unicast(&mac))
		weft_args_fail(args, "%s is no station's address; expected a unicast one",
			       weft_mac_text(&mac).s);
	return mac;
}

struct weft_mac_option weft_mac_option(const struct weft_mac *mac)
{
	struct weft_mac_option option = {""};

	if (!weft_mac_is_zero(mac))
		snprintf(option.s, sizeof(option.s), " mac %s", weft_mac_text(mac).s);
	return option;
}
