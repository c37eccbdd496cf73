/* SPDX-License-Identifier: BSD-3-Clause */
/* Between the next hops that users write and the numbers that the FIB holds. */
#include "iface/group.h"
#include "iface/neighbor.h"

enum {
	MAX_WEIGHT = 256,
};

static int iface_of_path(const struct weft_net *net, const struct weft_nexthop *path,
			 struct weft_error *error)
{
	if (path->dev)
		return weft_iface_find(net, path->dev, error);
	if (!path->via.family)
		return weft_fail(error, EINVAL, "a next hop is empty; expected `via` or `dev`");
	if (weft_ip_is_link_local(&path->via))
		return weft_fail(error, EINVAL, "gateway %s is link-local; expected `dev NAME` too",
				 weft_ip_text(&path->via).s);

	const unsigned iface = weft_iface_towards(net, &path->via);
	if (iface == WEFT_NO_IFACE)
		return weft_fail(error, ENETUNREACH,
				 "gateway %s is in no interface's subnet; "
				 "expected `dev NAME`, or an `address add` before this",
				 weft_ip_text(&path->via).s);
	return iface;
}

static int get_path(struct weft_net *net, const struct weft_nexthop *path, struct weft_error *error)
{
	const bool has_lladdr = !weft_mac_is_zero(&path->lladdr);
	const int iface = (path->via.family ? weft_ip_check(&path->via, error) : 0)
				  ?: iface_of_path(net, path, error);

	if (iface < 0)
		return iface;
	if (path->weight > MAX_WEIGHT)
		return weft_fail(error, EINVAL, "weight %u is too large; expected 1 to %d",
				 path->weight, MAX_WEIGHT);
	if (has_lladdr && path->via.family)
		return weft_fail(error, EINVAL, "a next hop has `via` and `lladdr`; expected one");
	if (has_lladdr)
		return weft_neighbor_get_mac(net, iface, &path->lladdr, error);
	if (path->via.family)
		return weft_neighbor_get_gateway(net, iface, &path->via, error);
	return WEFT_HOP_ON_LINK + iface;
}

int weft_hop_get(struct weft_net *net, const struct weft_route *route, struct weft_error *error)
{
	struct weft_member members[WEFT_MAX_NEXTHOPS];
	unsigned count = 0;
	int hop = 0;

	if (route->type == WEFT_ROUTE_LOCAL && !route->nexthop_count)
		return WEFT_HOP_ADDED_LOCAL;
	if (route->type == WEFT_ROUTE_BROADCAST && !route->nexthop_count)
		return WEFT_HOP_ADDED_BROADCAST;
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
		return get_path(net, route->nexthops, error);

	while (count < route->nexthop_count && hop >= 0) {
		const struct weft_nexthop *path = &route->nexthops[count];

		hop = get_path(net, path, error);
		if (hop >= 0)
			members[count++] =
				(struct weft_member){hop, path->weight ? path->weight : 1};
	}
	if (hop >= 0)
		hop = weft_group_get(net, members, count, error);
	while (count)
		weft_hop_put(net, members[--count].hop);
	return hop;
}

void weft_hop_put(struct weft_net *net, uint32_t hop)
{
	if (hop >= WEFT_HOP_NEIGHBOR)
		weft_neighbor_put(net, hop);
	else if (weft_hop_is_group(hop))
		weft_group_put(net, hop);
}

unsigned weft_hop_iface(const struct weft_net *net, uint32_t hop)
{
	if (hop >= WEFT_HOP_NEIGHBOR)
		return weft_neighbor_at(net, hop)->iface;
	return hop - weft_hop_range(hop);
}

bool weft_hop_is_alive(const struct weft_net *net, uint32_t hop)
{
	if (hop >= WEFT_HOP_NEIGHBOR)
		return net->hops[hop].rest.limit != 0;
	return weft_link_of(net, weft_hop_iface(net, hop))->state.up;
}

/* The paths of a next hop that do not use the interface. Returns how many there were in all. */
static unsigned paths_avoiding(const struct weft_net *net, uint32_t hop, unsigned iface,
			       struct weft_member *kept, unsigned *count)
{
	const struct weft_member alone = {hop, 1}, *members = &alone;
	unsigned all = weft_hop_has_paths(hop);

	if (weft_hop_is_group(hop)) {
		members = weft_group_at(net, hop)->members;
		all = weft_group_at(net, hop)->count;
	}
	*count = 0;
	for (unsigned n = 0; n < all; n++)
		if (weft_hop_iface(net, members[n].hop) != iface)
			kept[(*count)++] = members[n];
	return all;
}

bool weft_hop_uses(const struct weft_net *net, uint32_t hop, unsigned iface)
{
	struct weft_member kept[WEFT_MAX_NEXTHOPS];
	unsigned count;
	const unsigned all = paths_avoiding(net, hop, iface, kept, &count);

	return count < all;
}

uint32_t weft_hop_without(struct weft_net *net, uint32_t hop, unsigned iface)
{
	struct weft_member kept[WEFT_MAX_NEXTHOPS];
	unsigned count;

	paths_avoiding(net, hop, iface, kept, &count);
	if (!count)
		return WEFT_HOP_NONE;

	const int group = count > 1 ? weft_group_get(net, kept, count, NULL) : -1;
	if (group >= 0)
		return group;
	/* Also without room for another group: one path is better than none. */
	weft_neighbor_hold(net, kept[0].hop);
	return kept[0].hop;
}

static enum weft_route_type type_of(uint32_t hop)
{
	switch (weft_hop_range(hop)) {
	case 0:
		return hop;
	case WEFT_HOP_LOCAL:
		return WEFT_ROUTE_LOCAL;
	case WEFT_HOP_BROADCAST:
		return WEFT_ROUTE_BROADCAST;
	case WEFT_HOP_CONNECTED:
		return WEFT_ROUTE_CONNECTED;
	default:
		return WEFT_ROUTE_UNICAST;
	}
}

void weft_hop_describe(const struct weft_net *net, uint32_t hop, struct weft_route *route,
		       struct weft_nexthop paths[WEFT_MAX_NEXTHOPS])
{
	struct weft_member members[WEFT_MAX_NEXTHOPS];

	route->type = type_of(hop);
	route->nexthops = paths;
	paths_avoiding(net, hop, WEFT_NO_IFACE, members, &route->nexthop_count);
	for (unsigned n = 0; n < route->nexthop_count; n++) {
		paths[n] = (struct weft_nexthop){
			.dev = net->ifaces[weft_hop_iface(net, members[n].hop)].name,
			.weight = members[n].weight,
			.dead = !weft_hop_is_alive(net, members[n].hop),
		};
		if (members[n].hop < WEFT_HOP_NEIGHBOR)
			continue;

		const struct weft_neighbor_entry *neighbor = weft_neighbor_at(net, members[n].hop);
		if (neighbor->ip.family)
			paths[n].via = neighbor->ip;
		else
			paths[n].lladdr = neighbor->mac;
	}
}
