/* SPDX-License-Identifier: BSD-3-Clause */
/* `route get` finds the route to an address, and the path that one flow takes along it. */
#include <string.h>

#include "base/flow_hash.h"
#include "base/parse.h"
#include "core/core.h"
#include "iface/group.h"
#include "ip/cli/route.h"
#include "ip/headers.h"
#include "ip/nexthop.h"
#include "ip/vrf.h"

enum {
	PORTS = WEFT_MATCH_SPORT | WEFT_MATCH_DPORT,
};

struct query {
	struct weft_call *call;
	struct weft_ip destination, source;
	uint32_t given; /* These bits of enum weft_match_field tell which of the next three are set.
			 */
	uint8_t protocol;
	uint16_t sport, dport;
	const char *iif, *vrf;
};

static uint8_t arg_protocol(struct weft_args *args)
{
	const char *const words[] = {"proto", weft_arg_word(args, "a protocol")};
	struct weft_match match = {0};
	struct weft_error error;

	if (!args->status && weft_match_parse(words, RTE_DIM(words), &match, &error) < 0)
		weft_args_fail(args, "%s", error.message);
	return match.proto;
}

static int parse(struct query *query, struct weft_args *args)
{
	query->destination = weft_arg_ip(args);
	while (weft_args_more(args)) {
		if (weft_keyword(args, "from")) {
			query->source = weft_arg_ip(args);
		} else if (weft_keyword(args, "proto")) {
			query->protocol = arg_protocol(args);
			query->given |= WEFT_MATCH_PROTO;
		} else if (weft_keyword(args, "sport")) {
			query->sport = weft_arg_number(args, "a port", 0, UINT16_MAX);
			query->given |= WEFT_MATCH_SPORT;
		} else if (weft_keyword(args, "dport")) {
			query->dport = weft_arg_number(args, "a port", 0, UINT16_MAX);
			query->given |= WEFT_MATCH_DPORT;
		} else if (weft_keyword(args, "iif")) {
			query->iif = weft_arg_word(args, "an interface name");
		} else if (weft_keyword(args, "vrf")) {
			query->vrf = weft_arg_word(args, "a VRF's name");
		} else {
			return weft_args_unexpected(args);
		}
	}

	const uint32_t whole =
		WEFT_MATCH_PROTO | (weft_proto_has_ports(query->protocol) ? PORTS : 0);

	if (query->source.family && query->source.family != query->destination.family)
		weft_args_fail(args, "the addresses are of two families; expected one");
	if (query->given && (query->given != whole || !query->source.family))
		weft_args_fail(args, "that is not one flow; expected from and proto, "
				     "with sport and dport if the protocol has ports");
	return weft_args_end(args);
}

/* A packet is routed in the VRF of the interface that it comes in by. */
static int take_vrf_of_iif(struct query *query)
{
	const struct weft_call *call = query->call;
	const struct weft_router *router = call->weft->router;
	const int iif = weft_iface_find(&router->net, query->iif, call->error);

	if (iif < 0)
		return iif;

	const char *vrf = weft_vrf_name_of(router, weft_routing_iface(&router->net, iif, NULL));
	if (query->vrf && strcmp(query->vrf, vrf ?: "") != 0)
		return weft_fail(call->error, EINVAL,
				 "%s is not in VRF %s; expected iif or vrf alone", query->iif,
				 query->vrf);
	query->vrf = vrf;
	return 0;
}

/* Hashes a frame of the flow, so that the result cannot differ from the workers'. */
static uint32_t hash_of(const struct query *query)
{
	const bool is_ip6 = query->destination.family == WEFT_IP6;
	const size_t size = is_ip6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
	const size_t header = is_ip6 ? sizeof(struct rte_ipv6_hdr) : sizeof(struct rte_ipv4_hdr);
	uint8_t frame[WEFT_L3 + sizeof(struct rte_ipv6_hdr) + sizeof(struct rte_tcp_hdr)] = {0};
	uint8_t *ip = frame + WEFT_L3;

	weft_put16(ip - RTE_ETHER_TYPE_LEN, is_ip6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4);
	ip[0] = is_ip6 ? 6 << 4 : RTE_IPV4_VHL_DEF;
	ip[is_ip6 ? offsetof(struct rte_ipv6_hdr, proto)
		  : offsetof(struct rte_ipv4_hdr, next_proto_id)] = query->protocol;
	memcpy(ip + header - 2 * size, query->source.bytes, size);
	memcpy(ip + header - size, query->destination.bytes, size);
	weft_put16(ip + header, query->sport);
	weft_put16(ip + header + sizeof(query->sport), query->dport);
	weft_ip_resize(ip, sizeof(frame) - WEFT_L3);
	return weft_flow_hash(frame, sizeof(frame), query->call->weft->pipeline->hash_seed);
}

/* Leaves the route with only the flow's next hop. */
static void choose_path(const struct query *query, struct weft_route *route,
			struct weft_nexthop paths[WEFT_MAX_NEXTHOPS])
{
	const struct weft_router *router = query->call->weft->router;
	const struct weft_vrf_tables *vrf = router->vrfs[weft_vrf_find(router, query->vrf, NULL)];
	const struct weft_fib *fib = &vrf->ribs[query->destination.family == WEFT_IP6].fib;
	const uint32_t adjacency = weft_fib_lookup(fib, &query->destination);

	weft_nexthop_describe(&router->net,
			      weft_adjacency_choose(&router->net, adjacency, hash_of(query)), route,
			      paths);
}

/* The answer always has "dev": that of the first next hop that is alive, or null. */
static int reply_found(const struct weft_route *found, void *context)
{
	const struct query *query = context;
	struct weft_nexthop paths[WEFT_MAX_NEXTHOPS];
	struct weft_route route = *found;
	json_t *dev = json_null();

	if (query->given && route.nexthop_count > 1)
		choose_path(query, &route, paths);
	for (unsigned i = 0; i < route.nexthop_count && json_is_null(dev); i++)
		if (!route.nexthops[i].dead || i + 1 == route.nexthop_count)
			dev = weft_json_text(route.nexthops[i].dev ?: "");

	json_t *json = weft_route_json(query->call, &route);
	if (json_object_set_new(json, "dev", dev) == 0)
		return weft_reply(query->call, json);
	json_decref(json);
	return weft_reply(query->call, NULL);
}

int weft_route_run_get(struct weft_call *call, struct weft_args *args)
{
	struct query query = {call};
	const int status = parse(&query, args) ?: query.iif ? take_vrf_of_iif(&query) : 0;

	return status
		       ?: weft_vrf_route_get(call->weft, query.vrf, &query.destination, reply_found,
					     &query, call->error);
}
