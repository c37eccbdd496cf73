/* SPDX-License-Identifier: BSD-3-Clause */
#include "bridge/bridge.h"
#include "cli/setting.h"
#include "iface/cli/kind.h"

enum {
	MAX_AGEING = 1000000, /* IEEE 802.1Q table 8-9 gives this limit. */
};

struct options {
	const char *name;
	unsigned ageing;
	struct weft_mac mac;
};

static int parse(struct weft_args *args, struct options *options)
{
	*options =
		(struct options){weft_arg_word(args, "a bridge's name"), WEFT_FDB_DEFAULT_AGEING};
	while (weft_args_more(args)) {
		if (weft_keyword(args, "ageing"))
			options->ageing =
				weft_arg_number(args, "a number of seconds", 0, MAX_AGEING);
		else if (weft_keyword(args, "mac"))
			options->mac = weft_arg_own_mac(args);
		else
			weft_args_unexpected(args);
	}
	return weft_args_end(args);
}

static int add(struct weft_call *call, struct weft_args *args)
{
	struct options options;

	return parse(args, &options)
		       ?: weft_bridge_add(call->state, options.name, options.ageing, &options.mac,
					  call->error);
}

/* The other arguments of `add` may be repeated here. */
static int del(struct weft_call *call, struct weft_args *args)
{
	struct options options;

	return parse(args, &options) ?: weft_bridge_del(call->state, options.name, call->error);
}

static int show_one(struct weft_call *call, const struct weft_iface *iface)
{
	const struct weft_net *net = ((const struct weft_bridges *)call->state)->net;
	const struct weft_bridge *bridge = iface->state;
	json_t *members = json_array();

	for (unsigned n = 1; n < bridge->member_end; n++) {
		const struct weft_iface *member = &net->ifaces[bridge->members[n].iface];

		if (bridge->members[n].bridge)
			json_array_append_new(members,
					      json_pack("{so sb si}", "name",
							weft_json_text(member->name), "link",
							member->link.up, "stations",
							weft_observe(bridge->fdb.counts[n])));
	}
	return weft_reply_item(
		call,
		json_pack("{so ss sb si si sI sI sI so}", "name", weft_json_text(iface->name),
			  "mac", weft_mac_text(&iface->link.mac).s, "link", iface->link.up,
			  "ageing", bridge->fdb.ageing, "stations", weft_observe(bridge->fdb.count),
			  "flooded", (json_int_t)weft_observe(bridge->flooded), "moves",
			  (json_int_t)weft_observe(bridge->fdb.moves), "unlearnt",
			  (json_int_t)weft_observe(bridge->fdb.refusals), "members", members));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_call_show_kind(call, args, &weft_bridge_kind, show_one);
}

static int config_one(struct weft_call *call, const struct weft_iface *iface)
{
	const struct weft_bridge *bridge = iface->state;
	char ageing[32] = "";

	if (bridge->fdb.ageing != WEFT_FDB_DEFAULT_AGEING)
		snprintf(ageing, sizeof(ageing), " ageing %u", bridge->fdb.ageing);
	return weft_reply_line(call, "bridge add %s%s%s", weft_quote(iface->name).s, ageing,
			       weft_mac_option(&bridge->own_mac).s);
}

static int config(struct weft_call *call)
{
	return weft_call_each_of_kind(call, &weft_bridge_kind, config_one);
}

/* The ageing time can change without making the bridge anew, unless learning starts or stops. */
static void identify(struct weft_args *args, struct weft_setting_key *key)
{
	struct options options;

	parse(args, &options);
	snprintf(key->s, sizeof(key->s), "%s %s %d", options.name, weft_mac_text(&options.mac).s,
		 !options.ageing);
}

static int change(struct weft_call *call, struct weft_args *args)
{
	const struct weft_net *net = ((const struct weft_bridges *)call->state)->net;
	struct options options;
	const int index =
		parse(args, &options)
			?: weft_iface_find_kind(net, options.name, &weft_bridge_kind, call->error);

	if (index < 0)
		return index;
	weft_publish(((struct weft_bridge *)net->ifaces[index].state)->fdb.ageing, options.ageing);
	return 0;
}

static const struct weft_setting_hooks hooks = {identify};

static const struct weft_setting settings[] = {
	{"add NAME", del, change, .bulk = true, .hooks = &hooks},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "NAME [ageing SECONDS] [mac MAC]",
	 "Adds a learning bridge. `interface set DEV master NAME` gives it members.\n"
	 "A silent station is forgotten after 300 seconds by default; with 0, none is learnt.\n"
	 "A bridge that has an address routes, as any interface does.",
	 add},
	{"del", "NAME", "Removes a bridge that has neither members nor VLANs.", del, .bulk = true},
	{"show", "[NAME]", "Lists the bridges, with their members and counters.", show,
	 WEFT_AS_BLOCKS, .concurrent = true},
	{0},
};

const struct weft_noun weft_bridge_noun = {"bridge", "switching between interfaces", commands,
					   config, .settings = settings};
