/* SPDX-License-Identifier: BSD-3-Clause */
/* One grammar for the route commands and for listings of routes. */
#include <ctype.h>
#include <string.h>

#include "ip/cli/route.h"

const char *const weft_route_type_names[] = {
	[WEFT_ROUTE_UNICAST] = "unicast",	  [WEFT_ROUTE_BLACKHOLE] = "blackhole",
	[WEFT_ROUTE_UNREACHABLE] = "unreachable", [WEFT_ROUTE_PROHIBIT] = "prohibit",
	[WEFT_ROUTE_CONNECTED] = "connected",	  [WEFT_ROUTE_LOCAL] = "local",
	[WEFT_ROUTE_BROADCAST] = "broadcast",	  NULL,
};

const char *const weft_route_source_names[] = {
	[WEFT_ROUTE_STATIC] = "static",
	[WEFT_ROUTE_FROM_LINUX] = "linux",
	[WEFT_ROUTE_FROM_ADDRESS] = "address",
};

/* Linux lists these words, which do not affect where a packet goes. */
static const char *const idle_flags[] = {
	"linkdown",	     "dead",   "offload",   "rt_offload", "trap", "rt_trap",
	"rt_offload_failed", "notify", "pervasive", "\\",	  NULL,
};
static const char *const idle_attributes[] = {
	"scope",
	"src",
	"expires",
	"error",
	"nhid",
	"realm",
	"realms",
	"mtu",
	"advmss",
	"hoplimit",
	"window",
	"rtt",
	"rttvar",
	"rto_min",
	"ssthresh",
	"cwnd",
	"initcwnd",
	"initrwnd",
	"reordering",
	"features",
	"quickack",
	"congctl",
	"fastopen_no_cookie",
	NULL,
};
/* These words affect where a packet goes, in ways that Weft does not support. */
static const char *const unsupported[] = {"from", "tos", "dsfield", "encap", NULL};

/* Takes any of the words. Unlike weft_keyword(), it does not offer them in error messages. */
static bool take_any(struct weft_args *args, const char *const *words)
{
	const char *word = weft_args_peek(args);

	for (; *words; words++)
		if (tolower((unsigned char)word[0]) == (*words)[0] && strcasecmp(word, *words) == 0)
			return weft_arg_word(args, "");
	return false;
}

static void open_nexthop(struct weft_route_text *text, struct weft_args *args)
{
	if (text->route.nexthop_count == WEFT_MAX_NEXTHOPS)
		weft_args_fail(args, "the route has too many next hops; expected at most %d",
			       WEFT_MAX_NEXTHOPS);
	else
		text->nexthops[text->route.nexthop_count++] = (struct weft_nexthop){0};
}

static struct weft_nexthop *last_nexthop(struct weft_route_text *text, struct weft_args *args)
{
	if (!text->route.nexthop_count)
		open_nexthop(text, args);
	return &text->nexthops[text->route.nexthop_count - 1];
}

static bool parse_nexthop_word(struct weft_route_text *text, struct weft_args *args)
{
	if (weft_keyword(args, "via")) {
		/* Linux names a gateway's family only where it is not the route's. */
		text->has_ip4_mark |= take_any(args, (const char *[]){"inet6", NULL});
		take_any(args, (const char *[]){"inet", NULL});
		last_nexthop(text, args)->via = weft_arg_ip(args);
	} else if (weft_keyword(args, "dev")) {
		struct weft_nexthop *nexthop = last_nexthop(text, args);
		char *dev = text->devs[nexthop - text->nexthops];

		weft_arg_copy(args, "an interface name", dev, WEFT_NAME_SIZE);
		nexthop->dev = dev;
	} else if (weft_keyword(args, "lladdr")) {
		last_nexthop(text, args)->lladdr = weft_arg_mac(args);
	} else if (weft_keyword_group(args, "nexthop")) {
		open_nexthop(text, args);
	} else if (weft_keyword(args, "weight")) {
		last_nexthop(text, args)->weight = weft_arg_number(args, "a weight", 1, 256);
	} else if (weft_keyword(args, "vrf")) {
		weft_arg_copy(args, "a VRF's name", text->vrf, sizeof(text->vrf));
		text->route.vrf = text->vrf;
	} else if (weft_keyword(args, "metric")) {
		text->route.metric = weft_arg_number(args, "a metric", 0, UINT32_MAX);
		text->has_metric = true;
	} else {
		return weft_keyword(args, "onlink");
	}
	return true;
}

static bool parse_listing_word(struct weft_route_text *text, struct weft_args *args)
{
	if (weft_keyword(args, "proto")) {
		const char *protocol = weft_arg_word(args, "a protocol");

		text->is_kernels = strcmp(protocol, "kernel") == 0;
		text->is_implied |=
			strcmp(protocol, weft_route_source_names[WEFT_ROUTE_FROM_ADDRESS]) == 0;
	} else if (weft_keyword(args, "pref")) {
		weft_arg_word(args, "a preference");
		text->has_ip6_mark = true;
	} else if (weft_keyword(args, "type")) {
		text->route.type = weft_arg_choice(args, weft_route_type_names);
	} else if (weft_keyword(args, "table")) {
		text->is_implied |= weft_arg_choice(args, (const char *[]){"main", "local", NULL});
	} else if (take_any(args, (const char *[]){"backup", NULL})) {
		text->route.backup = true;
	} else if (take_any(args, idle_attributes)) {
		take_any(args, (const char *[]){"lock", NULL});
		weft_arg_word(args, "a value");
	} else if (take_any(args, unsupported)) {
		weft_args_fail(
			args,
			"routes with '%s' are not supported; expected a destination and next hops",
			args->words[args->at - 1]);
	} else {
		return take_any(args, idle_flags);
	}
	return true;
}

int weft_route_parse_more(struct weft_route_text *text, struct weft_args *args)
{
	while (weft_args_more(args))
		if (!parse_nexthop_word(text, args) &&
		    !(text->is_listing && parse_listing_word(text, args)))
			break;
	return weft_args_end(args);
}

static void parse_destination(struct weft_route_text *text, struct weft_args *args)
{
	static const char *const implied[] = {"local", "broadcast", "anycast", "multicast", NULL};

	if (!isdigit((unsigned char)*weft_args_peek(args))) {
		text->is_implied = text->is_listing && take_any(args, implied);
		for (unsigned type = 0; type <= WEFT_ROUTE_PROHIBIT && !text->route.type; type++)
			if (weft_keyword(args, weft_route_type_names[type]))
				text->route.type = type;
		text->is_default = weft_keyword(args, "default");
		if (text->is_default)
			return;
		if (weft_closest(weft_args_peek(args), args->tried, args->tried_count))
			weft_args_unexpected(args);
	}
	text->route.prefix = weft_arg_prefix(args);
}

int weft_route_parse(struct weft_route_text *text, struct weft_args *args, bool is_listing)
{
	memset(text, 0, offsetof(struct weft_route_text, nexthops));
	text->route.nexthops = text->nexthops;
	text->is_listing = is_listing;
	parse_destination(text, args);
	return weft_route_parse_more(text, args);
}

void weft_route_settle(struct weft_route_text *text)
{
	struct weft_route *route = &text->route;
	bool ip6 = text->has_ip6_mark;

	for (unsigned i = 0; i < route->nexthop_count; i++)
		ip6 |= route->nexthops[i].via.family == WEFT_IP6 && !text->has_ip4_mark;
	if (text->is_default)
		route->prefix.ip.family = ip6 ? WEFT_IP6 : WEFT_IP4;
	text->is_implied |= route->type >= WEFT_ROUTE_CONNECTED;
	/* Linux lists IPv6 routes that drop as going to "dev lo". */
	if (text->is_listing && route->type != WEFT_ROUTE_UNICAST)
		route->nexthop_count = 0;
}
