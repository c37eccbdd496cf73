/* SPDX-License-Identifier: BSD-3-Clause */
/* weft_route_lookup() tells a stage where a packet to some address would go. */
#include "iface/group.h"
#include "ip/stage.h"

enum weft_route_type weft_route_lookup(struct weft_batch *batch, unsigned lane,
				       const struct weft_ip *ip, uint32_t hash,
				       struct weft_route_path *path)
{
	const struct weft_router *router = weft_router_of(batch);
	const struct weft_net *net = &router->net;
	uint32_t number =
		weft_route_lookup_one(router, weft_ingress_iface_of(net, batch, lane), ip);

	*path = (struct weft_route_path){0};
	number = weft_adjacency_choose(net, number, hash);
	if (weft_adjacency_is_local(number))
		return number < WEFT_ADJ_BROADCAST ? WEFT_ROUTE_LOCAL : WEFT_ROUTE_BROADCAST;
	if (number < WEFT_ADJ_CONNECTED)
		return number ?: WEFT_ROUTE_UNREACHABLE;
	if (weft_adjacency_is_link(number))
		number = weft_resolve_link(net, number, ip);

	const struct weft_adjacency adjacency = weft_adjacency_read(&net->adjacencies[number]);
	const union weft_link_state link = weft_iface_link(&net->ifaces[adjacency.output.iface]);

	*path = (struct weft_route_path){
		.interface = adjacency.output.iface,
		.port = adjacency.egress.port,
		.vlan = adjacency.output.vlan,
		.mtu = link.mtu,
		.source = link.mac,
		.resolved = adjacency.egress.max_frame,
	};
	if (path->resolved)
		path->destination = adjacency.destination;
	return WEFT_ROUTE_UNICAST;
}
