/* SPDX-License-Identifier: BSD-3-Clause */
#include "iface/neighbor.h"
#include "base/addr.h"
#include "cli/setting.h"
#include "core/core.h"
#include "ip/announce.h"

#define DAY_MS 86400000

static const char *const state_names[] = {
	[WEFT_NEIGHBOR_PERMANENT] = "permanent", [WEFT_NEIGHBOR_INCOMPLETE] = "incomplete",
	[WEFT_NEIGHBOR_REACHABLE] = "reachable", [WEFT_NEIGHBOR_STALE] = "stale",
	[WEFT_NEIGHBOR_PROBE] = "probe",	 [WEFT_NEIGHBOR_FAILED] = "failed",
};

static int parse(struct weft_args *args, struct weft_neighbor *neighbor, bool needs_mac)
{
	*neighbor = (struct weft_neighbor){.ip = weft_arg_ip(args)};
	while (weft_args_more(args)) {
		if (weft_keyword(args, "lladdr")) {
			neighbor->mac = weft_arg_mac(args);
			needs_mac = false;
		} else if (weft_keyword(args, "dev")) {
			neighbor->dev = weft_arg_word(args, "an interface name");
		} else if (weft_keyword(args, "nud")) {
			weft_expect(args, "permanent");
		} else {
			return weft_args_unexpected(args);
		}
	}
	if (needs_mac)
		weft_expect(args, "lladdr");
	if (!neighbor->dev)
		weft_expect(args, "dev");
	return weft_args_end(args);
}

static int add(struct weft_call *call, struct weft_args *args)
{
	struct weft_neighbor neighbor;

	return parse(args, &neighbor, true)
		       ?: weft_neighbor_add(call->weft, &neighbor, call->error);
}

static int replace(struct weft_call *call, struct weft_args *args)
{
	struct weft_neighbor neighbor;

	return parse(args, &neighbor, true)
		       ?: weft_neighbor_replace(call->weft, &neighbor, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_neighbor neighbor;

	return parse(args, &neighbor, false)
		       ?: weft_neighbor_del(call->weft, &neighbor, call->error);
}

static int show_one(const struct weft_neighbor *neighbor, void *call)
{
	const struct weft_addr_text mac = weft_mac_text(&neighbor->mac);

	if (!weft_call_selects(call, neighbor->dev))
		return 0;
	return weft_reply_item(call,
			       json_pack("{ss so ss? ss}", "address", weft_ip_text(&neighbor->ip).s,
					 "dev", weft_json_text(neighbor->dev), "lladdr",
					 weft_mac_is_zero(&neighbor->mac) ? NULL : mac.s, "state",
					 state_names[neighbor->state]));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	weft_call_select_dev(call, args);
	return weft_args_end(args) ?: weft_neighbor_walk(call->weft, show_one, call);
}

static int timers(struct weft_call *call, struct weft_args *args)
{
	const char *what = "a time in milliseconds";
	struct weft_neighbor_timers t;

	weft_neighbor_timers_get(call->weft, &t);
	if (!weft_args_more(args))
		return weft_reply(call, json_pack("{si si si}", "reachable_ms", t.reachable_ms,
						  "retransmit_ms", t.retransmit_ms, "stale_ms",
						  t.stale_ms));
	while (weft_args_more(args)) {
		if (weft_keyword(args, "reachable"))
			t.reachable_ms = weft_arg_number(args, what, 1, DAY_MS);
		else if (weft_keyword(args, "retransmit"))
			t.retransmit_ms = weft_arg_number(args, what, 1, DAY_MS);
		else if (weft_keyword(args, "stale"))
			t.stale_ms = weft_arg_number(args, what, 1, DAY_MS);
		else
			break;
	}
	if (weft_args_end(args) == 0)
		weft_neighbor_timers_set(call->weft, &t);
	return args->status;
}

static int announce(struct weft_call *call, struct weft_args *args)
{
	const bool off = weft_arg_choice(args, (const char *[]){"on", "off", NULL});

	if (weft_args_end(args) == 0)
		call->weft->router->announcer->off = off;
	return args->status;
}

static int summary(struct weft_call *call, struct weft_args *args)
{
	const struct weft_router *router = call->weft->router;

	return weft_args_end(args)
		       ?: weft_reply(call,
				     json_pack("{si si si sI sI sb}", "learnt",
					       router->net.learnt_count, "limit", WEFT_MAX_LEARNT,
					       "incomplete", router->net.incomplete_count,
					       "evicted", (json_int_t)router->neighbors_evicted,
					       "refused", (json_int_t)router->neighbors_refused,
					       "announce", !router->announcer->off));
}

static int flush(struct weft_call *call, struct weft_args *args)
{
	struct weft_net *net = call->weft->net;

	weft_call_select_dev(call, args);
	if (weft_args_end(args))
		return args->status;
	for (uint32_t adjacency = 0; (adjacency = weft_neighbor_next(net, adjacency));
	     weft_yield(call->weft, NULL)) {
		const struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);
		const struct weft_neighbor learnt = {net->ifaces[entry->iface].name, entry->ip};

		if (entry->state != WEFT_NEIGHBOR_PERMANENT && weft_call_selects(call, learnt.dev))
			weft_neighbor_del(call->weft, &learnt, NULL);
	}
	return 0;
}

static int config_one(const struct weft_neighbor *neighbor, void *call)
{
	if (neighbor->state != WEFT_NEIGHBOR_PERMANENT ||
	    weft_is_learnt_neighbor(((struct weft_call *)call)->weft, neighbor))
		return 0;
	return weft_reply_line(call, "neighbor add %s lladdr %s dev %s",
			       weft_ip_text(&neighbor->ip).s, weft_mac_text(&neighbor->mac).s,
			       weft_quote(neighbor->dev).s);
}

static int config(struct weft_call *call)
{
	struct weft_neighbor_timers t;

	weft_neighbor_timers_get(call->weft, &t);
	if (call->weft->router->announcer->off &&
	    weft_reply_line(call, "neighbor announce off") != 0)
		return call->error->code;
	return weft_reply_line(call, "neighbor timers reachable %u retransmit %u stale %u",
			       t.reachable_ms, t.retransmit_ms, t.stale_ms)
		       ?: weft_neighbor_walk(call->weft, config_one, call);
}

static int announce_again(struct weft_call *call, struct weft_args *args)
{
	call->weft->router->announcer->off = false;
	return 0;
}

static void identify(struct weft_args *args, struct weft_setting_key *key)
{
	struct weft_neighbor neighbor;

	if (parse(args, &neighbor, true) == 0)
		snprintf(key->s, sizeof(key->s), "%s %s", weft_ip_text(&neighbor.ip).s,
			 neighbor.dev);
}

static const struct weft_setting_hooks hooks = {identify, .lost_on_move = true};

static const struct weft_setting settings[] = {
	{"add ADDRESS", del, replace, .hooks = &hooks},
	{"announce", announce_again},
	{"timers", .overwrites = true},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "ADDRESS lladdr MAC dev DEV", "Adds a permanent neighbour, over a learnt one too.",
	 add},
	{"replace", "ADDRESS lladdr MAC dev DEV", "Adds a permanent neighbour, or changes one.",
	 replace},
	{"del", "ADDRESS dev DEV",
	 "Forgets a neighbour.\nA gateway that routes still use is resolved afresh.", del},
	{"flush", "[dev DEV]", "Forgets the neighbours that were learnt.", flush, .bulk = true},
	{"announce", "on|off",
	 "Sets whether the router announces its addresses when they or their links come up.\n"
	 "This covers gratuitous ARP, duplicate address detection, advertisements and MLD reports.",
	 announce},
	{"summary", "",
	 "Counts the learnt neighbours, and those that a full table has evicted or refused.",
	 summary, .concurrent = true},
	{"timers", "[reachable MS] [retransmit MS] [stale MS]",
	 "Sets the timers of ARP and neighbour discovery, or with no argument shows them.\n"
	 "An answer is trusted for `reachable` milliseconds, and then kept unused for `stale`.\n"
	 "The three solicitations are `retransmit` apart.",
	 timers},
	{"show", "[dev DEV]", "Lists the neighbours and their states.", show, WEFT_AS_LINES},
	{0},
};

const struct weft_noun weft_neighbor_noun = {"neighbor", "ARP and neighbour discovery", commands,
					     config, .settings = settings};

static int show_nexthops(struct weft_call *call, struct weft_args *args)
{
	const struct weft_net *net = call->weft->net;
	uint64_t left = UINT64_MAX;

	while (weft_args_more(args)) {
		if (weft_keyword(args, "limit"))
			left = weft_arg_number(args, "a number of next hops", 1,
					       WEFT_MAX_NEIGHBORS);
		else if (!weft_call_select_dev(call, args))
			break;
	}

	int status = weft_args_end(args);
	for (uint32_t adjacency = 0;
	     !status && left && (adjacency = weft_neighbor_next(net, adjacency));) {
		const struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);
		const char *dev = net->ifaces[entry->iface].name;

		if (!entry->references || !entry->ip.family || !weft_call_selects(call, dev))
			continue;
		left--;
		status = weft_reply_item(
			call,
			json_pack("{ss so ss sb si}", "via", weft_ip_text(&entry->ip).s, "dev",
				  weft_json_text(dev), "state", state_names[entry->state], "usable",
				  weft_adjacency_max_frame(net, adjacency) != 0, "flaps",
				  entry->flaps));
	}
	return status;
}

static const struct weft_command nexthop_commands[] = {
	{"show", "[dev DEV] [limit N]",
	 "Lists the gateways that routes use, and whether packets can leave for each.\n"
	 "`flaps` counts the times that a gateway has stopped answering.",
	 show_nexthops, .bulk = true},
	{0},
};

const struct weft_noun weft_nexthop_noun = {"nexthop", "the gateways of routes", nexthop_commands};
