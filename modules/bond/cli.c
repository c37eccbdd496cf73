/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/time.h"
#include "bond/bond.h"
#include "cli/setting.h"
#include "core/core.h"
#include "iface/cli/kind.h"

static const char *const modes[] = {
	[WEFT_BOND_LACP] = "lacp",
	[WEFT_BOND_ACTIVE_BACKUP] = "active-backup",
	[WEFT_BOND_BALANCE] = "balance",
	NULL,
};
static const char *const rates[] = {"slow", "fast", NULL};

static int parse(struct weft_args *args, struct weft_bond_config *config, bool needs_mode)
{
	bool has_rate = false;

	*config = (struct weft_bond_config){.min_links = 1};
	while (!args->status && (weft_args_more(args) || needs_mode)) {
		if (weft_keyword(args, "mode")) {
			config->mode = weft_arg_choice(args, modes);
			needs_mode = false;
		} else if (weft_keyword(args, "lacp-rate")) {
			config->fast = weft_arg_choice(args, rates);
			has_rate = true;
		} else if (weft_keyword(args, "min-links")) {
			/* As in Linux, 0 means the same as 1. */
			config->min_links =
				weft_arg_number(args, "a number of members", 0, WEFT_MAX_PORTS)
					?: 1;
		} else if (weft_keyword(args, "mac")) {
			config->mac = weft_arg_own_mac(args);
		} else {
			weft_args_unexpected(args);
		}
	}
	if (has_rate && config->mode != WEFT_BOND_LACP)
		weft_args_fail(args, "`lacp-rate` needs `mode lacp`");
	return weft_args_end(args);
}

static int add(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "a name for the bond");
	struct weft_bond_config config;

	return parse(args, &config, true) ?: weft_bond_add(call->state, name, &config, call->error);
}

/* The rest of the line that added it may follow. */
static int del(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "a bond's name");
	struct weft_bond_config config;

	return parse(args, &config, false) ?: weft_bond_del(call->state, name, call->error);
}

static json_t *describe_member(const struct weft_bond *bond, unsigned port)
{
	const struct weft_bond_member *member = &bond->bonds->members[port];
	const struct weft_lacp *lacp = &member->lacp;
	const char *reason = weft_bond_why_unused(bond, port);
	json_t *row = json_pack("{so sb sI ss?}", "name",
				weft_json_text(bond->bonds->net->ifaces[port].name), "active",
				!reason, "flaps", (json_int_t)member->flaps, "reason", reason);

	if (bond->config.mode == WEFT_BOND_LACP)
		json_object_update_new(
			row,
			json_pack("{si ss? si si si sI sI}", "state", lacp->actor.state, "partner",
				  weft_lacp_has_partner(lacp)
					  ? weft_mac_text(&lacp->partner.system).s
					  : NULL,
				  "partner_key", lacp->partner.key, "partner_port",
				  lacp->partner.port, "partner_state", lacp->partner.state,
				  "lacpdus_rx", (json_int_t)member->lacpdus_received, "lacpdus_tx",
				  (json_int_t)member->lacpdus_sent));
	return row;
}

static int show_one(struct weft_call *call, const struct weft_iface *iface)
{
	const struct weft_bond *bond = iface->state;
	json_t *members = json_array();

	weft_for_each_bit(port, iface->member_ports)
		json_array_append_new(members, describe_member(bond, port));
	return weft_reply_item(
		call,
		json_pack("{so ss ss? si ss sb si sI so}", "name", weft_json_text(iface->name),
			  "mode", modes[bond->config.mode], "lacp_rate",
			  bond->config.mode == WEFT_BOND_LACP ? rates[bond->config.fast] : NULL,
			  "min_links", bond->config.min_links, "mac", weft_mac_text(&bond->mac).s,
			  "link", iface->link.up, "active",
			  iface->link.up ? weft_count_bits(bond->distributing) : 0, "failovers",
			  (json_int_t)bond->failovers, "members", members));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_call_show_kind(call, args, &weft_bond_kind, show_one);
}

static int config_one(struct weft_call *call, const struct weft_iface *iface)
{
	const struct weft_bond_config *config = &((const struct weft_bond *)iface->state)->config;
	char min_links[32] = "";

	if (config->min_links > 1)
		snprintf(min_links, sizeof(min_links), " min-links %u", config->min_links);
	return weft_reply_line(call, "bond add %s mode %s%s%s%s", weft_quote(iface->name).s,
			       modes[config->mode], config->fast ? " lacp-rate fast" : "",
			       min_links, weft_mac_option(&config->mac).s);
}

static int config(struct weft_call *call)
{
	return weft_call_each_of_kind(call, &weft_bond_kind, config_one);
}

/* Only `min-links` can change without making the bond anew. */
static void identify(struct weft_args *args, struct weft_setting_key *key)
{
	const char *name = weft_arg_word(args, "a bond's name");
	struct weft_bond_config config;

	parse(args, &config, true);
	snprintf(key->s, sizeof(key->s), "%s %s %s %s", name, modes[config.mode],
		 rates[config.fast], weft_mac_text(&config.mac).s);
}

static int change(struct weft_call *call, struct weft_args *args)
{
	const struct weft_net *net = ((const struct weft_bonds *)call->state)->net;
	const char *name = weft_arg_word(args, "a bond's name");
	struct weft_bond_config config;
	const int index = parse(args, &config, true)
				  ?: weft_iface_find_kind(net, name, &weft_bond_kind, call->error);

	if (index < 0)
		return index;

	WEFT_LOCKED(call->weft);
	struct weft_bond *bond = net->ifaces[index].state;

	bond->config.min_links = config.min_links;
	weft_bond_update(bond, weft_now_ms());
	return 0;
}

static const struct weft_setting_hooks hooks = {identify};

static const struct weft_setting settings[] = {
	{"add NAME", del, change, .bulk = true, .hooks = &hooks},
	{0},
};

static const struct weft_command commands[] = {
	{"add",
	 "NAME mode lacp|active-backup|balance [lacp-rate slow|fast] [min-links N] [mac MAC]",
	 "Adds a bond. `interface set PORT master NAME` gives it members.\n"
	 "With `lacp-rate fast`, a silent partner is given up after 3 seconds instead of 90.\n"
	 "The bond has a carrier while at least `min-links` members are ready.",
	 add},
	{"del", "NAME", "Removes a bond that has neither members nor VLANs.", del, .bulk = true},
	{"show", "[NAME]",
	 "Lists the bonds and their members, and says why a member is not in use.\n"
	 "`flaps` counts the times that a member has gone out of use.",
	 show, WEFT_AS_BLOCKS, .concurrent = true},
	{0},
};

const struct weft_noun weft_bond_noun = {"bond", "several ports as one interface", commands, config,
					 .settings = settings};
