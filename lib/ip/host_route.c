/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This gives each resolved neighbour a /32 or /128 in the FIB, so that a connected host costs one
 * lookup. A missing host route only costs speed, since the resolve stage finds the neighbour too.
 */
#include "ip/host_route.h"

#include "iface/neighbor.h"

/* Returns the resolved neighbour that packets to an address reach by this adjacency, if any. */
static uint32_t neighbor_behind(const struct weft_rib *rib, uint32_t adjacency,
				const struct weft_ip *ip)
{
	const struct weft_net *net = rib->sets->net;

	if (!weft_adjacency_is_link(adjacency))
		return WEFT_ADJ_NONE;

	const unsigned iface = weft_adjacency_iface(net, adjacency);
	const uint32_t neighbor = weft_neighbor_find(net, iface, ip);

	/* Only the RIB of the interface's own VRF hears when the neighbour goes. */
	if (!neighbor || net->ifaces[iface].vrf != rib->vrf)
		return WEFT_ADJ_NONE;
	return weft_neighbor_at(net, neighbor)->announced ? neighbor : WEFT_ADJ_NONE;
}

static int update(const struct weft_prefix *host, uint32_t neighbor_count, void *context)
{
	struct weft_rib *rib = context;
	struct weft_prefix best = *host;
	const struct weft_route_set *set = weft_rib_longest(rib, &best);
	const struct weft_tree_entry *entry = weft_fib_exact(&rib->fib, host);
	uint32_t wanted = WEFT_ADJ_NONE, old;

	if (set && neighbor_count)
		wanted = neighbor_behind(rib, set->forwarding, &host->ip);
	if (set && !wanted && best.length == host->length)
		wanted = set->forwarding;
	if (wanted == (entry ? entry->value : WEFT_ADJ_NONE))
		return 0;
	if (wanted)
		weft_fib_set(&rib->fib, host, wanted, &old, NULL);
	else
		weft_fib_remove(&rib->fib, host);
	return 0;
}

/* Several interfaces may have a neighbour of one address, so the index counts them. */
void weft_host_route_announce(struct weft_rib *rib, const struct weft_ip *ip, bool present)
{
	const struct weft_prefix host = {*ip, weft_family_bits(ip->family)};
	const struct weft_tree_entry *entry = weft_fib_exact(&rib->neighbors, &host);
	uint32_t count = entry ? entry->value : 0, old;

	if (weft_ip_is_link_local(ip))
		return;
	count = present ? count + 1 : count - !!count;
	if (!count)
		weft_fib_remove(&rib->neighbors, &host);
	else if (weft_fib_set(&rib->neighbors, &host, count, &old, NULL) != 0)
		return;
	update(&host, count, rib);
}

void weft_host_routes_follow(struct weft_rib *rib, const struct weft_prefix *prefix)
{
	weft_fib_walk(&rib->neighbors, prefix, update, rib);
}
