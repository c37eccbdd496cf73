/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "cli/command.h"

#define COUNTER(from, name) #name, (json_int_t)(from)->name

static int set(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "an interface name");
	struct weft_interface interface;
	bool has_state = false;

	if (args->status || weft_interface_get(call->weft, name, &interface, call->error) != 0)
		return args->status ?: call->error->code;
	do {
		if (!has_state && weft_keyword(args, "up")) {
			interface.down = false;
			has_state = true;
		} else if (!has_state && weft_keyword(args, "down")) {
			interface.down = has_state = true;
		} else if (weft_keyword(args, "mtu")) {
			interface.own_mtu = weft_keyword(args, "default") ? 0 : weft_arg_number(args, "an MTU", WEFT_MIN_MTU, WEFT_MAX_MTU);
		} else {
			return weft_args_unexpected(args);
		}
	} while (weft_args_more(args));
	return weft_args_end(args) ?: weft_interface_set(call->weft, &interface, call->error);
}

static const char *state_of(const struct weft_interface *interface)
{
	if (interface->down)
		return "down";
	return interface->link_up ? "up" : "no-carrier";
}

static int show_one(const struct weft_interface *interface, void *call)
{
	return weft_reply_item(
		call, json_pack("{so ss so ss sb si ss sI sI sI sI sI sI}", "name",
				weft_json_text(interface->name), "kind", interface->kind, "parent",
				interface->parent ? weft_json_text(interface->parent) : json_null(),
				"state", state_of(interface), "link", interface->link_up, "mtu",
				interface->mtu, "mac", weft_mac_text(&interface->mac).s,
				COUNTER(interface, rx_packets), COUNTER(interface, rx_bytes),
				COUNTER(interface, rx_dropped), COUNTER(interface, tx_packets),
				COUNTER(interface, tx_bytes), COUNTER(interface, tx_dropped)));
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

/* A port's state and MTU are part of its `port add` line. */
static int config_one(const struct weft_interface *interface, void *call)
{
	char mtu[16] = "";

	if (interface->index < WEFT_MAX_PORTS || (!interface->down && !interface->own_mtu))
		return 0;
	if (interface->own_mtu)
		snprintf(mtu, sizeof(mtu), " mtu %u", interface->own_mtu);
	return weft_reply_line(call, "interface set %s%s%s", weft_quote(interface->name).s,
			       interface->down ? " down" : "", mtu);
}

static int config(struct weft_call *call)
{
	return weft_interface_walk(call->weft, config_one, call);
}

static const struct weft_command commands[] = {
	{"set", "DEV [up|down] [mtu N|default]",
	 "Enables or disables an interface, or changes its MTU.\n"
	 "A VLAN's MTU cannot exceed its port's. With `default` it follows the port's again.",
	 set},
	{"show", "[DEV]",
	 "Lists the interfaces of every kind, with their state and counters.\n"
	 "A port's packets and bytes include those of its VLANs.",
	 show, .concurrent = true},
	{0},
};

const struct weft_noun weft_interface_noun = {"interface", "ports, VLANs and the loopback", commands, config};
