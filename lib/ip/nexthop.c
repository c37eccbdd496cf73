/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions translate between the next hops that users configure and adjacencies. */
#include "ip/nexthop.h"

#include "iface/group.h"
#include "iface/neighbor.h"

enum {
	MAX_WEIGHT = 256,
};

/* Addresses that bring no routes can be found only by looking at every interface. */
static unsigned search_addresses(const struct weft_net *net, unsigned vrf, const struct weft_ip *ip)
{
	unsigned best = WEFT_NO_IFACE, best_length = 0;

	for (unsigned iface = 0; iface < net->iface_end; iface++) {
		const struct weft_addresses *addresses = net->ifaces[iface].addresses;

		for (unsigned n = 0; n < weft_address_count(addresses); n++) {
			const struct weft_prefix *subnet = &addresses->list[n].prefix;

			if (net->ifaces[iface].vrf == vrf && subnet->length > best_length &&
			    weft_prefix_contains(subnet, ip)) {
				best = iface;
				best_length = subnet->length;
			}
		}
	}
	return best;
}

/* Returns the interface with the longest subnet that holds an address, or WEFT_NO_IFACE. */
static unsigned iface_towards(const struct weft_router *router, unsigned vrf,
			      const struct weft_ip *ip)
{
	const struct weft_rib *rib = &router->vrfs[vrf]->ribs[ip->family == WEFT_IP6];
	struct weft_prefix subnet = {*ip, weft_family_bits(ip->family)};

	for (const struct weft_route_set *set;
	     (set = weft_rib_longest(rib, &subnet)) && subnet.length; subnet.length--)
		for (const struct weft_candidate *at = set->candidates;
		     at < set->candidates + set->count; at++)
			if (at->source != WEFT_ROUTE_STATIC &&
			    weft_adjacency_is_link(at->adjacency))
				return weft_adjacency_iface(&router->net, at->adjacency);
	return search_addresses(&router->net, vrf, ip);
}

static int iface_of_path(const struct weft_router *router, unsigned vrf,
			 const struct weft_nexthop *path, struct weft_error *error)
{
	if (path->dev)
		return weft_iface_find(&router->net, path->dev, error);
	if (!path->via.family)
		return weft_fail(error, EINVAL, "a next hop is empty; expected `via` or `dev`");
	if (weft_ip_is_link_local(&path->via))
		return weft_fail(error, EINVAL, "gateway %s is link-local; expected `dev NAME` too",
				 weft_ip_text(&path->via).s);

	const unsigned iface = iface_towards(router, vrf, &path->via);
	if (iface == WEFT_NO_IFACE)
		return weft_fail(error, ENETUNREACH,
				 "gateway %s is in no interface's subnet; "
				 "expected `dev NAME`, or an `address add` before this",
				 weft_ip_text(&path->via).s);
	return iface;
}

static int get_path(struct weft_router *router, unsigned vrf, const struct weft_nexthop *path,
		    struct weft_error *error)
{
	struct weft_net *net = &router->net;
	const bool has_lladdr = !weft_mac_is_zero(&path->lladdr);
	const int iface = (path->via.family ? weft_ip_check(&path->via, error) : 0)
				  ?: iface_of_path(router, vrf, path, error);

	if (iface < 0)
		return iface;
	if (net->ifaces[iface].loopback)
		return weft_fail(
			error, EINVAL,
			"no packet can leave by %s; expected another interface, or a blackhole route",
			net->ifaces[iface].name);
	if (path->weight > MAX_WEIGHT)
		return weft_fail(error, EINVAL, "weight %u is too large; expected 1 to %d",
				 path->weight, MAX_WEIGHT);
	if (has_lladdr && path->via.family)
		return weft_fail(error, EINVAL, "a next hop has `via` and `lladdr`; expected one");
	if (has_lladdr)
		return weft_neighbor_get_mac(net, iface, &path->lladdr, error);
	if (path->via.family)
		return weft_neighbor_get_gateway(net, iface, &path->via, error);
	return WEFT_ADJ_ON_LINK + iface;
}

int weft_nexthop_get(struct weft_router *router, unsigned vrf, const struct weft_route *route,
		     struct weft_error *error)
{
	struct weft_net *net = &router->net;
	struct weft_member members[WEFT_MAX_NEXTHOPS];
	unsigned count = 0;
	int adjacency = 0;

	if (route->type == WEFT_ROUTE_LOCAL && !route->nexthop_count)
		return WEFT_ADJ_ADDED_LOCAL;
	if (route->type == WEFT_ROUTE_BROADCAST && !route->nexthop_count)
		return WEFT_ADJ_ADDED_BROADCAST;
	if ((unsigned)route->type > WEFT_ROUTE_PROHIBIT)
		return weft_fail(error, EINVAL, "routes of that type come from addresses only");
	if (route->type != WEFT_ROUTE_UNICAST && route->nexthop_count)
		return weft_fail(error, EINVAL,
				 "a route that drops has no next hop; leave that out");
	if (route->type != WEFT_ROUTE_UNICAST)
		return route->type;
	if (route->nexthop_count < 1 || route->nexthop_count > WEFT_MAX_NEXTHOPS)
		return weft_fail(error, EINVAL, "the route has %u next hops; expected 1 to %d",
				 route->nexthop_count, WEFT_MAX_NEXTHOPS);
	if (route->nexthop_count == 1)
		return get_path(router, vrf, route->nexthops, error);

	while (count < route->nexthop_count && adjacency >= 0) {
		const struct weft_nexthop *path = &route->nexthops[count];

		adjacency = get_path(router, vrf, path, error);
		if (adjacency >= 0)
			members[count++] =
				(struct weft_member){adjacency, path->weight ? path->weight : 1};
	}
	if (adjacency >= 0)
		adjacency = weft_group_get(net, members, count, error);
	while (count)
		weft_adjacency_put(net, members[--count].adjacency);
	return adjacency;
}

/* Collects the paths that do not use the interface. Returns how many paths there were in all. */
static unsigned paths_avoiding(const struct weft_net *net, uint32_t adjacency, unsigned iface,
			       struct weft_member *kept, unsigned *count)
{
	const struct weft_member alone = {adjacency, 1}, *members = &alone;
	unsigned all = weft_adjacency_has_paths(adjacency);

	if (weft_adjacency_is_group(adjacency)) {
		members = weft_group_at(net, adjacency)->members;
		all = weft_group_at(net, adjacency)->count;
	}
	*count = 0;
	for (unsigned n = 0; n < all; n++)
		if (weft_adjacency_iface(net, members[n].adjacency) != iface)
			kept[(*count)++] = members[n];
	return all;
}

bool weft_nexthop_uses(const struct weft_net *net, uint32_t adjacency, unsigned iface)
{
	struct weft_member kept[WEFT_MAX_NEXTHOPS];
	unsigned count;
	const unsigned all = paths_avoiding(net, adjacency, iface, kept, &count);

	return count < all;
}

uint32_t weft_nexthop_without(struct weft_net *net, uint32_t adjacency, unsigned iface)
{
	struct weft_member kept[WEFT_MAX_NEXTHOPS];
	unsigned count;

	paths_avoiding(net, adjacency, iface, kept, &count);
	if (!count)
		return WEFT_ADJ_NONE;

	const int group = count > 1 ? weft_group_get(net, kept, count, NULL) : -1;
	if (group >= 0)
		return group;
	/* If there is no room for another group, one path is better than none. */
	weft_adjacency_hold(net, kept[0].adjacency);
	return kept[0].adjacency;
}

static enum weft_route_type type_of(uint32_t adjacency)
{
	switch (weft_adjacency_range(adjacency)) {
	case 0:
		return adjacency;
	case WEFT_ADJ_LOCAL:
		return WEFT_ROUTE_LOCAL;
	case WEFT_ADJ_BROADCAST:
		return WEFT_ROUTE_BROADCAST;
	case WEFT_ADJ_CONNECTED:
		return WEFT_ROUTE_CONNECTED;
	default:
		return WEFT_ROUTE_UNICAST;
	}
}

void weft_nexthop_describe(const struct weft_net *net, uint32_t adjacency, struct weft_route *route,
			   struct weft_nexthop paths[WEFT_MAX_NEXTHOPS])
{
	struct weft_member members[WEFT_MAX_NEXTHOPS];

	route->type = type_of(adjacency);
	route->nexthops = paths;
	paths_avoiding(net, adjacency, WEFT_NO_IFACE, members, &route->nexthop_count);
	for (unsigned n = 0; n < route->nexthop_count; n++) {
		paths[n] = (struct weft_nexthop){
			.dev = net->ifaces[weft_adjacency_iface(net, members[n].adjacency)].name,
			.weight = members[n].weight,
			.dead = !weft_adjacency_is_alive(net, members[n].adjacency),
		};
		if (members[n].adjacency < WEFT_ADJ_NEIGHBOR)
			continue;

		const struct weft_neighbor_entry *neighbor =
			weft_neighbor_at(net, members[n].adjacency);
		if (neighbor->ip.family)
			paths[n].via = neighbor->ip;
		else
			paths[n].lladdr = neighbor->mac;
	}
}
