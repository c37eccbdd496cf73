/* SPDX-License-Identifier: BSD-3-Clause */
/* Listing routes. These are bulk commands, so housekeeping runs between two routes. */
#include <string.h>

#include "base/addr.h"
#include "core/core.h"
#include "ip/cli/route.h"

struct selection {
	struct weft_call *call;
	enum weft_route_type last_type;
};

static bool is_selected(const struct selection *selection, const struct weft_route *route)
{
	bool on_dev = !selection->call->only_dev;

	for (unsigned i = 0; i < route->nexthop_count; i++)
		on_dev |= weft_call_selects(selection->call, route->nexthops[i].dev ?: "");
	return on_dev && route->type <= selection->last_type;
}

/* Visits the routes of a VRF within a prefix. A prefix without a family stands for all routes. */
static int walk(struct weft_call *call, const char *vrf, struct weft_prefix within,
		int (*visit)(const struct weft_route *, void *context), void *context)
{
	if (within.ip.family)
		return weft_vrf_route_walk(call->weft, vrf, &within, false, visit, context,
					   call->error);
	return walk(call, vrf, (struct weft_prefix){.ip.family = WEFT_IP4}, visit, context)
		       ?: walk(call, vrf, (struct weft_prefix){.ip.family = WEFT_IP6}, visit,
			       context);
}

static json_t *hop_json(const struct weft_nexthop *nexthop, bool weighted)
{
	const bool has_mac = !weft_mac_is_zero(&nexthop->lladdr);

	return json_pack("{ss* ss* so so* so*}", "via",
			 nexthop->via.family ? weft_ip_text(&nexthop->via).s : NULL, "lladdr",
			 has_mac ? weft_mac_text(&nexthop->lladdr).s : NULL, "dev",
			 weft_json_text(nexthop->dev ?: ""), "weight",
			 weighted ? json_integer(nexthop->weight ?: 1) : NULL, "dead",
			 nexthop->dead ? json_true() : NULL);
}

/* As in iproute2, text does not mention that a route is static. */
json_t *weft_route_json(const struct weft_call *call, const struct weft_route *route)
{
	const unsigned count = route->nexthop_count;
	json_t *json = json_pack("{ss ss* so*}", "prefix", weft_prefix_text(&route->prefix).s,
				 "type", route->type ? weft_route_type_names[route->type] : NULL,
				 "nexthops", count > 1 ? json_array() : NULL);
	int failed = 0;

	if (count == 1)
		failed = json_object_update_new(json, hop_json(route->nexthops, false));
	for (unsigned i = 0; count > 1 && i < count; i++)
		failed |= json_array_append_new(json_object_get(json, "nexthops"),
						hop_json(&route->nexthops[i], true));
	if (route->metric)
		failed |= json_object_set_new(json, "metric", json_integer(route->metric));
	if (call->json || route->source != WEFT_ROUTE_STATIC)
		failed |= json_object_set_new(json, "proto",
					      json_string(weft_route_source_names[route->source]));
	if (route->backup)
		failed |= json_object_set_new(json, "backup", json_true());
	if (failed)
		json_decref(json);
	return failed ? NULL : json;
}

static int show_route(const struct weft_route *route, void *context)
{
	const struct selection *selection = context;
	struct weft_call *call = selection->call;

	return is_selected(selection, route) ? weft_reply_item(call, weft_route_json(call, route))
					     : weft_yield(call->weft, call->error);
}

int weft_route_run_show(struct weft_call *call, struct weft_args *args)
{
	struct selection selection = {.call = call, .last_type = WEFT_ROUTE_CONNECTED};
	enum weft_family family = WEFT_NO_FAMILY;
	struct weft_prefix within = {0};
	const char *vrf = NULL;

	while (weft_args_more(args)) {
		if (weft_keyword(args, "ip4"))
			family = WEFT_IP4;
		else if (weft_keyword(args, "ip6"))
			family = WEFT_IP6;
		else if (weft_keyword(args, "all"))
			selection.last_type = WEFT_ROUTE_BROADCAST;
		else if (weft_keyword(args, "vrf"))
			vrf = weft_arg_word(args, "a VRF's name");
		else if (!within.ip.family && strpbrk(weft_args_peek(args), ".:"))
			within = weft_arg_prefix(args);
		else if (!weft_call_select_dev(call, args))
			break;
	}
	if (weft_args_end(args) || (family && within.ip.family && family != within.ip.family))
		return args->status;
	within.ip.family = within.ip.family ?: family;
	return walk(call, vrf, within, show_route, &selection);
}

/* Appends a keyword and its value. Returns the new end of the line. */
static char *put_option(char *end, const char *keyword, const char *value)
{
	return stpcpy(stpcpy(end, keyword), value);
}

static int config_route(const struct weft_route *route, void *context)
{
	struct weft_call *call = context;
	const enum weft_route_type type = route->type;
	char hops[WEFT_MAX_NEXTHOPS * 256], *end = hops;

	if (type > WEFT_ROUTE_PROHIBIT || route->source != WEFT_ROUTE_STATIC)
		return weft_yield(call->weft, call->error);
	*end = 0;
	for (unsigned i = 0; i < route->nexthop_count; i++) {
		const struct weft_nexthop *nexthop = &route->nexthops[i];

		if (route->nexthop_count > 1)
			end = stpcpy(end, " nexthop");
		if (nexthop->via.family)
			end = put_option(end, " via ", weft_ip_text(&nexthop->via).s);
		if (!weft_mac_is_zero(&nexthop->lladdr))
			end = put_option(end, " lladdr ", weft_mac_text(&nexthop->lladdr).s);
		end = put_option(end, " dev ", weft_quote(nexthop->dev ?: "").s);
		if (nexthop->weight > 1)
			end += sprintf(end, " weight %u", nexthop->weight);
	}
	if (route->metric)
		end += sprintf(end, " metric %u", route->metric);
	if (route->vrf)
		put_option(end, " vrf ", weft_quote(route->vrf).s);
	return weft_reply_line(call, "route add %s%s%s%s", type ? weft_route_type_names[type] : "",
			       type ? " " : "", weft_prefix_text(&route->prefix).s, hops);
}

static int config_vrf(const struct weft_vrf *vrf, void *call)
{
	return walk(call, vrf->name, (struct weft_prefix){0}, config_route, call);
}

int weft_route_config(struct weft_call *call)
{
	return config_vrf(&(struct weft_vrf){NULL}, call)
		       ?: weft_vrf_walk(call->weft, config_vrf, call);
}
