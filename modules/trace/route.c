/* SPDX-License-Identifier: BSD-3-Clause */
#include "trace/route.h"

#include <rte_string_fns.h>

#include "iface/group.h"
#include "iface/neighbor.h"
#include "ip/stage.h"
#include "ip/vrf.h"

static void note_adjacency(struct weft_trace_route *route, const struct weft_batch *batch,
			   unsigned lane)
{
	const struct weft_runner *runner = (const struct weft_runner *)batch;

	route->in = runner->iface[lane];
	route->adjacency = runner->adjacency[lane];
	route->destination = weft_ip_destination(batch->frame[lane] + WEFT_L3);
	if (route->adjacency >= WEFT_ADJ_NEIGHBOR)
		route->neighbor =
			weft_neighbor_at(&weft_router_of(batch)->net, route->adjacency)->ip;
	else if (weft_adjacency_is_link(route->adjacency))
		route->neighbor = route->destination;
}

bool weft_trace_route_follow(struct weft_trace_route *route, const struct weft_batch *batch,
			     unsigned lane, unsigned node)
{
	const enum weft_trace_route_state state = weft_observe(route->state);
	/* The router's own packets are routed before a trace can match them. */
	const bool is_own = state == WEFT_TRACE_UNROUTED && node == WEFT_NODE_REWRITE &&
			    batch->port == WEFT_NO_PORT;

	switch (node) {
	case WEFT_NODE_IP4_LOOKUP:
	case WEFT_NODE_IP6_LOOKUP:
		if (state == WEFT_TRACE_UNROUTED)
			weft_publish(route->state, WEFT_TRACE_LOOKING_UP);
		return false;
	case WEFT_NODE_RESOLVE:
	case WEFT_NODE_IP_FORWARD:
	case WEFT_NODE_REWRITE:
		if (state != WEFT_TRACE_LOOKING_UP && !is_own)
			return false;
		note_adjacency(route, batch, lane);
		weft_publish(route->state, WEFT_TRACE_ROUTED);
		return true;
	case WEFT_NODE_HOLD:
		/* As an ICMP error or in a tunnel, the packet may wait for another neighbour. */
		if (state >= WEFT_TRACE_ROUTED &&
		    (weft_adjacency_is_link(route->adjacency) ||
		     route->adjacency == ((const struct weft_runner *)batch)->adjacency[lane]))
			weft_publish(route->held, true);
		return false;
	default:
		return false;
	}
}

/* A link stands for its neighbours, since they come and go without a change of route. */
static bool is_same_path(const struct weft_net *net, const struct weft_trace_route *route,
			 uint32_t now)
{
	const uint32_t then = route->adjacency;

	return now == then || (RTE_MIN(now, then) >= WEFT_ADJ_CONNECTED &&
			       weft_ip_equal(&route->neighbor, &route->destination) &&
			       weft_adjacency_iface(net, now) == weft_adjacency_iface(net, then));
}

/* Returns whether the table still gives what the worker found in it. */
static bool is_current(const struct weft_router *router, const struct weft_trace_route *route)
{
	const uint32_t now = weft_route_lookup_one(router, route->in, &route->destination);

	for (unsigned hash = 0; hash < (weft_adjacency_is_group(now) ? WEFT_GROUP_SLOTS : 1);
	     hash++)
		if (is_same_path(&router->net, route,
				 weft_adjacency_choose(&router->net, now, hash)))
			return true;
	return false;
}

void weft_trace_route_name(struct weft_trace_route *route, const struct weft_router *router)
{
	const struct weft_net *net = &router->net;
	const unsigned family = route->destination.family;
	struct weft_prefix prefix = {route->destination, weft_family_bits(family)};

	if (is_current(router, route) &&
	    weft_rib_longest(weft_rib_of(router, route->in, family), &prefix))
		route->prefix = weft_prefix_network(&prefix);
	rte_strscpy(route->vrf, weft_vrf_name_of(router, route->in) ?: "", sizeof(route->vrf));
	if (route->adjacency >= WEFT_ADJ_CONNECTED)
		rte_strscpy(route->dev,
			    net->ifaces[weft_adjacency_iface(net, route->adjacency)].name,
			    sizeof(route->dev));
	weft_publish(route->state, WEFT_TRACE_NAMED);
}
