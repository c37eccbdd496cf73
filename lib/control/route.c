/* SPDX-License-Identifier: BSD-3-Clause */
#include "control/route.h"

#define NEXTHOP "[via ADDRESS|lladdr MAC] [dev DEV]"
#define ROUTE \
	"[blackhole|unreachable|prohibit] PREFIX|default " NEXTHOP " [nexthop ... [weight N]]..."

static int parse(struct weft_route_text *text, struct weft_args *args, bool needs_nexthop)
{
	if (weft_route_parse(text, args, false))
		return args->status;
	weft_route_settle(text);
	if (needs_nexthop && text->route.type == WEFT_ROUTE_UNICAST && !text->route.nexthop_count)
		return weft_args_fail(args,
				      "the route leads nowhere; expected via, dev or nexthop");
	return 0;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	struct weft_route_text text;

	return parse(&text, args, true) ?: weft_route_add(call->weft, &text.route, call->error);
}

static int replace(struct weft_call *call, struct weft_args *args)
{
	struct weft_route_text text;

	return parse(&text, args, true) ?: weft_route_replace(call->weft, &text.route, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_route_text text;

	return parse(&text, args, false)
		       ?: weft_route_del(call->weft, &text.route.prefix, call->error);
}

static json_t *usage_json(struct weft *weft, enum weft_family family)
{
	struct weft_route_usage usage;

	weft_route_usage(weft, family, &usage);
	return json_pack("{ss sI sI}", "family", family == WEFT_IP4 ? "ip4" : "ip6", "routes",
			 (json_int_t)usage.routes, "bytes", (json_int_t)usage.bytes);
}

static int summary(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args)
		       ?: weft_reply(call, json_pack("[oo]", usage_json(call->weft, WEFT_IP4),
						     usage_json(call->weft, WEFT_IP6)));
}

static const struct weft_command commands[] = {
	{"add", ROUTE,
	 "Adds the route to a prefix that has none.\n"
	 "A next hop is a gateway (via), a bare MAC address as in l3fwd (lladdr and dev), or the\n"
	 "link itself (dev alone). Several, each after the word `nexthop`, share the flows by\n"
	 "weight. `default` is of its gateway's family; 0.0.0.0/0 and ::/0 leave no doubt.",
	 add},
	{"replace", ROUTE, "Adds a route, or changes it in one step.", replace},
	{"del", "PREFIX|default",
	 "Removes the route to a prefix.\nThe rest of the line that added it may follow.", del},
	{"get", "ADDRESS", "Shows the route that packets to an address take.", weft_route_run_get,
	 WEFT_AS_LINES},
	{"load", "FILE [lenient]",
	 "Adds or replaces all the routes in a file, or none.\n"
	 "It holds l3fwd rules (R198.18.0.0/24 1), or the output of `ip route show`,\n"
	 "`ip -6 route show` or `route show`. `lenient` skips rules for absent ports, as l3fwd does.",
	 weft_route_run_load},
	{"show", "[ip4|ip6] [PREFIX] [dev DEV] [all]",
	 "Lists the routes, or those within a prefix.\n`all` adds the local and broadcast ones.",
	 weft_route_run_show, WEFT_AS_LINES, .unlocked = true},
	{"summary", "", "Counts the routes, and the memory that they take.", summary},
	{0},
};

const struct weft_noun weft_route_noun = {"route", "the forwarding table", commands,
					  weft_route_config, .config_unlocked = true};
