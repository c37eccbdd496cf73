/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "cli/setting.h"
#include "core/core.h"
#include "iface/net.h"

#define COUNTER(from, name) #name, (json_int_t)(from)->name

static int get_named(struct weft_call *call, struct weft_args *args,
		     struct weft_interface *interface)
{
	const char *name = weft_arg_word(args, "an interface name");

	return args->status ?: weft_interface_get(call->weft, name, interface, call->error);
}

static int parse_settings(struct weft_args *args, struct weft_interface *interface)
{
	bool has_state = false, has_master = false;

	do {
		if (!has_state && weft_keyword(args, "up")) {
			interface->down = false;
			has_state = true;
		} else if (!has_state && weft_keyword(args, "down")) {
			interface->down = has_state = true;
		} else if (weft_keyword(args, "mtu")) {
			interface->own_mtu = weft_keyword(args, "default")
						     ? 0
						     : weft_arg_number(args, "an MTU", WEFT_MIN_MTU,
								       WEFT_MAX_MTU);
		} else if (!has_master && weft_keyword(args, "master")) {
			interface->master = weft_arg_word(args, "a VRF, bond or bridge");
			has_master = true;
		} else if (!has_master && weft_keyword(args, "nomaster")) {
			interface->master = NULL;
			has_master = true;
		} else {
			return weft_args_unexpected(args);
		}
	} while (weft_args_more(args));
	return weft_args_end(args);
}

static int set(struct weft_call *call, struct weft_args *args)
{
	struct weft_interface interface;
	const int status = get_named(call, args, &interface) ?: parse_settings(args, &interface);

	return status ?: weft_interface_set(call->weft, &interface, call->error);
}

static const char *state_of(const struct weft_interface *interface)
{
	if (interface->down)
		return "down";
	return interface->link_up ? "up" : "no-carrier";
}

static int show_one(const struct weft_interface *interface, void *context)
{
	struct weft_call *call = context;
	const struct weft_iface *iface = &call->weft->net->ifaces[interface->index];

	return weft_reply_item(
		call, json_pack("{so ss so so ss sb si ss sI sI sI sI sI sI sI}", "name",
				weft_json_text(interface->name), "kind", interface->kind, "parent",
				interface->parent ? weft_json_text(interface->parent) : json_null(),
				"master",
				interface->master ? weft_json_text(interface->master) : json_null(),
				"state", state_of(interface), "link", interface->link_up, "mtu",
				interface->mtu, "mac", weft_mac_text(&interface->mac).s,
				COUNTER(interface, rx_packets), COUNTER(interface, rx_bytes),
				COUNTER(interface, rx_dropped), COUNTER(interface, tx_packets),
				COUNTER(interface, tx_bytes), COUNTER(interface, tx_dropped),
				COUNTER(iface, flaps)));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_args_more(args) ? weft_arg_word(args, "an interface name") : NULL;
	struct weft_interface interface;

	if (weft_args_end(args))
		return args->status;
	if (!name)
		return weft_interface_walk(call->weft, show_one, call);
	return weft_interface_get(call->weft, name, &interface, call->error)
		       ?: show_one(&interface, call);
}

struct saving {
	struct weft_call *call;
	bool done[WEFT_MAX_INTERFACES];
};

/* A port's state and MTU are part of its `port add` line. */
static int config_one(struct weft_call *call, unsigned index)
{
	const struct weft_iface *ifaces = call->weft->net->ifaces, *iface = &ifaces[index];
	const bool is_port = index < WEFT_MAX_PORTS, has_master = iface->master != WEFT_NO_IFACE;
	const bool down = iface->down && !is_port;
	char mtu[16] = "";

	if (iface->own_mtu && !is_port)
		snprintf(mtu, sizeof(mtu), " mtu %u", iface->own_mtu);
	if (!down && !*mtu && !has_master)
		return 0;
	return weft_reply_line(call, "interface set %s%s%s%s%s", weft_quote(iface->name).s,
			       down ? " down" : "", mtu, has_master ? " master " : "",
			       has_master ? weft_quote(ifaces[iface->master].name).s : "");
}

/*
 * Saves an interface after all that it is built on. A VLAN's MTU must fit its parent's, and that of
 * a bridge or a bond comes from its members.
 */
static int config_stack(struct saving *saving, unsigned index)
{
	const struct weft_net *net = saving->call->weft->net;
	const struct weft_iface *iface = &net->ifaces[index];

	if (saving->done[index])
		return 0;
	saving->done[index] = true;

	int status = iface->parent == WEFT_NO_IFACE ? 0 : config_stack(saving, iface->parent);
	for (unsigned other = 0;
	     !status && iface->members && iface->children && other < net->iface_end; other++)
		if (net->ifaces[other].kind && net->ifaces[other].master == index)
			status = config_stack(saving, other);
	return status ?: config_one(saving->call, index);
}

static int config(struct weft_call *call)
{
	const struct weft_net *net = call->weft->net;
	struct saving saving = {call};
	int status = 0;

	for (unsigned index = 0; !status && index < net->iface_end; index++)
		if (net->ifaces[index].kind)
			status = config_stack(&saving, index);
	return status;
}

static int get_defaults(struct weft_call *call, struct weft_args *args,
			struct weft_interface *interface)
{
	const int status = get_named(call, args, interface);

	interface->master = NULL;
	if (!status && interface->index >= WEFT_MAX_PORTS) {
		interface->down = false;
		interface->own_mtu = 0;
	}
	return status;
}

static int reset(struct weft_call *call, struct weft_args *args)
{
	struct weft_interface interface;

	return get_defaults(call, args, &interface)
		       ?: weft_interface_set(call->weft, &interface, call->error);
}

/* An interface goes straight from one VRF to another, but has to leave a bond or bridge first. */
static int change(struct weft_call *call, struct weft_args *args)
{
	struct weft_net *net = call->weft->net;
	struct weft_interface interface;
	int status = get_defaults(call, args, &interface) ?: parse_settings(args, &interface);

	if (status)
		return status;

	const struct weft_iface *iface = &net->ifaces[interface.index];
	if (iface->master_node && interface.master &&
	    strcmp(net->ifaces[iface->master].name, interface.master) != 0)
		status = weft_iface_set_master(net, interface.index, WEFT_NO_IFACE, call->error);
	return status ?: weft_interface_set(call->weft, &interface, call->error);
}

static void hold_input(struct weft_call *call)
{
	weft_ifaces_hold_input(call->weft->net, true);
}

static void release_input(struct weft_call *call)
{
	weft_ifaces_hold_input(call->weft->net, false);
}

static const struct weft_setting_hooks hooks = {.begin = hold_input, .end = release_input};

static const struct weft_setting settings[] = {
	{"set DEV", reset, change, .bulk = true, .hooks = &hooks},
	{0},
};

static const struct weft_command commands[] = {
	{"set", "DEV [up|down] [mtu N|default] [master NAME|nomaster]",
	 "Enables or disables an interface, or changes its MTU or its master.\n"
	 "A VLAN's MTU cannot exceed its port's. With `default` it follows the port's again.\n"
	 "An interface that joins or leaves a master loses its neighbours and the routes through it.",
	 set, .bulk = true},
	{"show", "[DEV]",
	 "Lists the interfaces of every kind, with their state and counters.\n"
	 "A port's packets and bytes include those of its VLANs.\n"
	 "`flaps` counts the times that the link has gone down.",
	 show, .concurrent = true},
	{0},
};

const struct weft_noun weft_interface_noun = {"interface", "interfaces of every kind", commands,
					      config, .settings = settings};
