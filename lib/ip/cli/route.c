/* SPDX-License-Identifier: BSD-3-Clause */
#include "ip/cli/route.h"

#include <string.h>

#include "base/addr.h"
#include "cli/setting.h"

#define NEXTHOP "[via ADDRESS|lladdr MAC] [dev DEV]"
#define ROUTE                                                      \
	"[blackhole|unreachable|prohibit] PREFIX|default " NEXTHOP \
	" [nexthop ... [weight N]]... [metric N] [vrf NAME]"

static int parse(struct weft_route_text *text, struct weft_args *args, bool needs_nexthop)
{
	if (weft_route_parse(text, args, false))
		return args->status;
	weft_route_settle(text);
	if (text->route.type >= WEFT_ROUTE_CONNECTED && needs_nexthop)
		return weft_args_fail(args, "routes of that type come from addresses only");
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

static bool has_nexthop(const struct weft_route *route, const struct weft_nexthop *said)
{
	for (unsigned i = 0; i < route->nexthop_count; i++) {
		const struct weft_nexthop *hop = &route->nexthops[i];

		if ((!said->dev || strcmp(said->dev, hop->dev) == 0) &&
		    (!said->via.family || weft_ip_equal(&said->via, &hop->via)) &&
		    (weft_mac_is_zero(&said->lladdr) ||
		     weft_mac_equal(&said->lladdr, &hop->lladdr)))
			return true;
	}
	return false;
}

/* Finds the first route that is as the command says, and gives the command its metric. */
static int matches(const struct weft_route *route, void *context)
{
	struct weft_route_text *text = context;
	struct weft_route *said = &text->route;

	for (unsigned i = 0; i < said->nexthop_count; i++)
		if (!has_nexthop(route, &said->nexthops[i]))
			return false;
	/* A command that names only some of a route's next hops does not match it. */
	if (route->source != said->source || (text->has_metric && said->metric != route->metric) ||
	    (said->nexthop_count && said->nexthop_count < route->nexthop_count) ||
	    (said->type && said->type != route->type))
		return false;
	said->metric = route->metric;
	return true;
}

static int has_source(const struct weft_route *route, void *said)
{
	return route->source == ((const struct weft_route *)said)->source;
}

static bool find(struct weft_call *call, const struct weft_route *route,
		 int (*is_wanted)(const struct weft_route *, void *context), void *context)
{
	return weft_vrf_route_walk(call->weft, route->vrf, &route->prefix, true, is_wanted, context,
				   NULL) > 0;
}

/* As in iproute2, a route is deleted only if it has the next hops, type and metric given. */
static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_route_text text;
	const struct weft_route *route = &text.route;

	if (parse(&text, args, false))
		return args->status;
	text.route.source = WEFT_ROUTE_STATIC;
	if (!find(call, route, has_source, &text.route))
		text.route.source = WEFT_ROUTE_FROM_LINUX;
	if (!(route->nexthop_count || route->type || text.has_metric) ||
	    !find(call, route, has_source, &text.route))
		return weft_vrf_route_del(call->weft, route->vrf, &route->prefix, call->error);
	if (!find(call, route, matches, &text))
		return weft_fail(call->error, ESRCH,
				 "the route to %s is a different one; expected what `route show` "
				 "gives, or the prefix alone",
				 weft_prefix_text(&route->prefix).s);
	return weft_route_remove(call->weft, route, call->error);
}

static json_t *usage_json(struct weft *weft, enum weft_family family)
{
	struct weft_route_usage usage;

	weft_route_usage_get(weft, family, &usage);
	return json_pack("{ss sI sI}", "family", family == WEFT_IP4 ? "ip4" : "ip6", "routes",
			 (json_int_t)usage.routes, "bytes", (json_int_t)usage.bytes);
}

static int summary(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args)
		       ?: weft_reply(call, json_pack("[oo]", usage_json(call->weft, WEFT_IP4),
						     usage_json(call->weft, WEFT_IP6)));
}

static void identify(struct weft_args *args, struct weft_setting_key *key)
{
	struct weft_route_text text;

	parse(&text, args, true);
	snprintf(key->s, sizeof(key->s), "%s %u %s", weft_prefix_text(&text.route.prefix).s,
		 text.route.metric, text.route.vrf ?: "");
}

/* Unlike `del`, it also removes a route that has lost some of its next hops. */
static int remove_route(struct weft_call *call, struct weft_args *args)
{
	struct weft_route_text text;

	return parse(&text, args, true) ?: weft_route_remove(call->weft, &text.route, call->error);
}

static const struct weft_setting_hooks hooks = {identify, .lost_on_move = true, .last = true};

static const struct weft_setting settings[] = {
	{"add", remove_route, replace, .hooks = &hooks},
	{0},
};

static const struct weft_command commands[] = {
	{"add", ROUTE,
	 "Adds a route to a prefix that has no static one of this metric.\n"
	 "The lowest metric whose next hop is alive forwards, and the others are backups.\n"
	 "A next hop is a gateway (via), a bare MAC address as in l3fwd (lladdr and dev), or the\n"
	 "link itself (dev alone). Several, each after the word `nexthop`, share the flows by\n"
	 "weight. `default` is of its gateway's family; 0.0.0.0/0 and ::/0 leave no doubt.\n"
	 "A dev in another VRF leaks the route into that VRF.\n"
	 "`onlink` is accepted and changes nothing: with dev, a gateway may lie in any subnet.",
	 add},
	{"replace", ROUTE,
	 "Adds a route, or changes the one of this metric in one step.\n"
	 "A new route without a metric also replaces the prefix's loaded routes that have one.",
	 replace},
	{"del", "PREFIX|default [metric N] [vrf NAME]",
	 "Removes the static routes to a prefix, or else the mirror's copies of Linux's.\n"
	 "If a type, next hops or a metric follow, it removes only the route that has just those.",
	 del},
	{"get", "ADDRESS [from ADDRESS] [proto PROTO [sport N dport N]] [iif DEV] [vrf NAME]",
	 "Shows the route that packets to an address take.\n"
	 "Given a flow's source, protocol and ports, it shows only the next hop that the flow takes.\n"
	 "`iif` looks in the VRF of that interface.",
	 weft_route_run_get, WEFT_AS_LINES},
	{"load", "FILE [lenient] [vrf NAME]",
	 "Adds or replaces all the routes in a file, or none.\n"
	 "It holds l3fwd rules (R198.18.0.0/24 1), or the output of `ip route show`,\n"
	 "`ip -6 route show` or `route show`. `lenient` skips rules for absent ports, as l3fwd does.",
	 weft_route_run_load, .bulk = true},
	{"show", "[ip4|ip6] [PREFIX] [dev DEV] [all] [vrf NAME]",
	 "Lists the routes, or those within a prefix.\n`all` adds the local and broadcast ones.",
	 weft_route_run_show, WEFT_AS_LINES, .bulk = true},
	{"summary", "", "Counts the routes of all VRFs, and the memory that they take.", summary},
	{0},
};

const struct weft_noun weft_route_noun = {
	"route",	   "the forwarding table", commands,
	weft_route_config, .config_bulk = true,	   .settings = settings};
