/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/command.h"

static int add(struct weft_call *call, struct weft_args *args)
{
	struct weft_vlan vlan = {.name = weft_arg_word(args, "a name for the VLAN")};

	while (weft_args_more(args) || !vlan.port || !vlan.id) {
		if (weft_keyword(args, "dev"))
			vlan.port = weft_arg_word(args, "a port name");
		else if (weft_keyword(args, "id"))
			vlan.id = weft_arg_number(args, "a VLAN id", 1, 4094);
		else
			return weft_args_unexpected(args);
	}
	return weft_args_end(args) ?: weft_vlan_add(call->weft, &vlan, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "a VLAN's name");

	/* The other arguments of `add` may be repeated here. */
	if (weft_keyword(args, "dev"))
		weft_arg_word(args, "a port name");
	if (weft_keyword(args, "id"))
		weft_arg_number(args, "a VLAN id", 1, 4094);

	return weft_args_end(args) ?: weft_vlan_del(call->weft, name, call->error);
}

static int show_one(const struct weft_vlan *vlan, void *call)
{
	return weft_reply_item(call, json_pack("{so so si}", "name", weft_json_text(vlan->name),
					       "dev", weft_json_text(vlan->port), "id", vlan->id));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_vlan_walk(call->weft, show_one, call);
}

static int config_one(const struct weft_vlan *vlan, void *call)
{
	return weft_reply_line(call, "vlan add %s dev %s id %u", weft_quote(vlan->name).s,
			       weft_quote(vlan->port).s, vlan->id);
}

static int config(struct weft_call *call)
{
	return weft_vlan_walk(call->weft, config_one, call);
}

static const struct weft_setting settings[] = {
	{"add NAME dev DEV", del, .bulk = true},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "NAME dev DEV id N",
	 "Adds an interface for the frames of a port, bond or bridge that have the 802.1Q tag N.\n"
	 "It shares DEV's MAC address, and its MTU unless `interface set` gives it a lower one.",
	 add},
	{"del", "NAME", "Removes a VLAN, with its addresses, neighbours and routes.", del,
	 .bulk = true},
	{"show", "", "Lists the VLANs.", show},
	{0},
};

static const struct weft_noun noun = {"vlan", "802.1Q interfaces", commands, config,
				      .settings = settings};

const struct weft_module weft_vlan_module = {
	.name = "vlan",
	.nouns = (const struct weft_noun *const[]){&noun, NULL},
};
