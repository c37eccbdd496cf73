/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls of <weft/interface.h> that serve every kind of interface. */
#include "core/core.h"
#include "iface/net.h"

int weft_interface_get(struct weft *weft, const char *name, struct weft_interface *info,
		       struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int index = weft_iface_find(weft->net, name, error);

	if (index < 0)
		return index;
	weft_iface_describe(weft->net, index, info);
	return 0;
}

int weft_interface_walk(struct weft *weft,
			int (*visit)(const struct weft_interface *, void *context), void *context)
{
	WEFT_LOCKED(weft);
	int status = 0;

	for (unsigned index = 0; index < weft->net->iface_end && !status; index++) {
		struct weft_interface info;

		/*
		 * This skips unused indices, and the loopback while another interface has its name.
		 */
		if (weft_iface_find(weft->net, weft->net->ifaces[index].name, NULL) != (int)index)
			continue;
		weft_iface_describe(weft->net, index, &info);
		status = visit(&info, context);
	}
	return status;
}

int weft_interface_set(struct weft *weft, const struct weft_interface *interface,
		       struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	struct weft_net *net = weft->net;
	const int index = weft_iface_find(net, interface->name, error);

	if (index < 0)
		return index;

	const int master =
		interface->master ? weft_iface_find(net, interface->master, error) : WEFT_NO_IFACE;
	const struct weft_iface *iface = &net->ifaces[index];
	int status = master < 0 ? master : weft_iface_check_master(net, index, master, error);

	if (!status && (interface->down != iface->down || interface->own_mtu != iface->own_mtu))
		status = iface->kind->set(net, index, interface->down, interface->own_mtu, error);
	return status ?: weft_iface_set_master(net, index, master, error);
}
