/* SPDX-License-Identifier: BSD-3-Clause */
#include "ip/address.h"

#include <stdlib.h>

#include "iface/neighbor.h"
#include "ip/routes.h"

enum {
	MAX_IMPLIED = 3,
};

struct implied {
	unsigned count;
	struct {
		struct weft_prefix prefix;
		uint32_t adjacency;
	} routes[MAX_IMPLIED];
};

static bool same_prefix(const struct weft_prefix *a, const struct weft_prefix *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* A link-local address implies no route, since every link has the same subnet. */
static struct implied implied_by(const struct weft_net *net, unsigned iface,
				 const struct weft_iface_address *entry)
{
	const struct weft_prefix *address = &entry->prefix;
	const unsigned bits = weft_family_bits(address->ip.family);
	const struct weft_prefix subnet = weft_prefix_network(address);
	struct weft_prefix all = {subnet.ip, bits};

	if (entry->routeless || weft_ip_is_link_local(&address->ip))
		return (struct implied){0};
	/* `all` is IPv4's directed broadcast, or IPv6's subnet-router anycast (RFC 4291 2.6.1). */
	for (unsigned bit = address->length; bits == 32 && bit < bits; bit++)
		all.ip.bytes[bit / 8] |= 0x80 >> bit % 8;

	/*
	 * As in Linux, all of the loopback's IPv4 subnet is local. Its IPv6 subnet is unreachable.
	 */
	const uint32_t on_link = !net->ifaces[iface].loopback ? WEFT_ADJ_CONNECTED + iface
				 : bits == 32		      ? WEFT_ADJ_LOCAL + iface
							      : WEFT_ADJ_UNREACHABLE;
	struct implied implied = {
		/* A /31 has no broadcast address (RFC 3021), and a /32 no subnet. */
		.count = RTE_MIN(bits - address->length + 1, (unsigned)MAX_IMPLIED),
		.routes = {{{address->ip, bits}, WEFT_ADJ_LOCAL + iface},
			   {subnet, on_link},
			   {all, (bits == 32 ? WEFT_ADJ_BROADCAST : WEFT_ADJ_LOCAL) + iface}},
	};
	implied.count -= implied.count == MAX_IMPLIED && weft_ip_equal(&all.ip, &address->ip);
	return implied;
}

static struct weft_candidate candidate_for(uint32_t adjacency)
{
	return (struct weft_candidate){adjacency, .source = WEFT_ROUTE_FROM_ADDRESS};
}

static bool still_implied(const struct weft_net *net, unsigned iface,
			  const struct weft_prefix *prefix, uint32_t adjacency)
{
	const struct weft_addresses *addresses = net->ifaces[iface].addresses;

	for (unsigned n = 0; n < weft_address_count(addresses); n++) {
		const struct implied implied = implied_by(net, iface, &addresses->list[n]);

		for (unsigned r = 0; r < implied.count; r++)
			if (same_prefix(&implied.routes[r].prefix, prefix) &&
			    implied.routes[r].adjacency == adjacency)
				return true;
	}
	return false;
}

/* Removes the routes of an address that the interface does not have, unless another needs them. */
static void withdraw(struct weft_router *router, unsigned iface,
		     const struct weft_iface_address *address)
{
	struct weft_rib *rib = weft_rib_of(router, iface, address->prefix.ip.family);
	const struct implied implied = implied_by(&router->net, iface, address);

	for (unsigned r = 0; r < implied.count; r++)
		if (!still_implied(&router->net, iface, &implied.routes[r].prefix,
				   implied.routes[r].adjacency))
			weft_routes_withdraw(rib, &implied.routes[r].prefix,
					     candidate_for(implied.routes[r].adjacency), false);
}

static int install(struct weft_router *router, unsigned iface,
		   const struct weft_iface_address *address, struct weft_error *error)
{
	struct weft_rib *rib = weft_rib_of(router, iface, address->prefix.ip.family);
	const struct implied implied = implied_by(&router->net, iface, address);
	int status = 0;

	for (unsigned r = 0; r < implied.count && !status; r++) {
		const struct weft_candidate candidate = candidate_for(implied.routes[r].adjacency);

		if (!weft_routes_find(rib, &implied.routes[r].prefix, candidate))
			status = weft_routes_put(rib, &implied.routes[r].prefix, candidate, error);
	}
	if (status)
		withdraw(router, iface, address);
	return status;
}

/* Returns an address in the peer's subnet, or else the first of its family and scope, or NULL. */
static const struct weft_ip *best_for(const struct weft_net *net, unsigned iface,
				      const struct weft_ip *peer)
{
	const struct weft_addresses *addresses =
		iface == WEFT_NO_IFACE ? NULL : weft_observe(net->ifaces[iface].addresses);
	const struct weft_ip *first = NULL;

	for (unsigned n = 0; n < weft_address_count(addresses); n++) {
		const struct weft_prefix *address = &addresses->list[n].prefix;

		if (weft_observe(addresses->list[n].duplicate))
			continue;
		if (weft_prefix_contains(address, peer))
			return &address->ip;
		if (!first && address->ip.family == peer->family &&
		    weft_ip_is_link_local(&address->ip) == weft_ip_is_link_local(peer))
			first = &address->ip;
	}
	return first;
}

/* As in Linux, the loopback's address is preferred, and then that of the first interface. */
static bool is_better_source(const struct weft_net *net, unsigned iface, unsigned than)
{
	if (than == WEFT_NO_IFACE || net->ifaces[iface].loopback)
		return true;
	return !net->ifaces[than].loopback && iface < than;
}

/* Call it after the addresses of an interface have changed, or as it enters or leaves its VRF. */
static void choose_unnumbered_source(struct weft_router *router, unsigned changed,
				     enum weft_family family, bool present)
{
	const struct weft_net *net = &router->net;
	const struct weft_ip any = {.family = family};
	uint16_t *source = &weft_vrf_of(router, changed)->unnumbered_source[family == WEFT_IP6];
	unsigned best = *source;

	if (present && best_for(net, changed, &any)) {
		best = is_better_source(net, changed, best) ? changed : best;
	} else if (best == changed) {
		best = WEFT_NO_IFACE;
		for (unsigned iface = 0; iface < net->iface_end; iface++)
			if (iface != changed &&
			    net->ifaces[iface].vrf == net->ifaces[changed].vrf &&
			    is_better_source(net, iface, best) && best_for(net, iface, &any))
				best = iface;
	}
	weft_publish(*source, best);
}

static void replace_list(struct weft_router *router, unsigned iface,
			 struct weft_addresses *addresses)
{
	struct weft_addresses *old = router->net.ifaces[iface].addresses;

	weft_publish(router->net.ifaces[iface].addresses, addresses);
	weft_rcu_free(router->net.rcu, old);
	router->net.address_changes++;
	choose_unnumbered_source(router, iface, WEFT_IP4, true);
	choose_unnumbered_source(router, iface, WEFT_IP6, true);
}

/* Returns a copy of the list without `omit`, and with room for one more address. */
static struct weft_addresses *copy_list(const struct weft_addresses *old,
					const struct weft_prefix *omit)
{
	struct weft_addresses *copy =
		calloc(1, sizeof(*copy) + (weft_address_count(old) + 1) * sizeof(*copy->list));

	for (unsigned n = 0; copy && n < weft_address_count(old); n++)
		if (!same_prefix(&old->list[n].prefix, omit))
			copy->list[copy->count++] = old->list[n];
	return copy;
}

/* Returns whether a gateway or a permanent neighbour has the address. A learnt one ages out. */
static bool is_configured_neighbor(const struct weft_net *net, unsigned iface,
				   const struct weft_ip *ip)
{
	const uint32_t adjacency = weft_neighbor_find(net, iface, ip);

	return adjacency && (weft_neighbor_at(net, adjacency)->references ||
			     weft_neighbor_at(net, adjacency)->state == WEFT_NEIGHBOR_PERMANENT);
}

int weft_addresses_add(struct weft_router *router, unsigned iface,
		       const struct weft_iface_address *added, struct weft_error *error)
{
	const struct weft_prefix *address = &added->prefix;
	const struct weft_iface *owner = &router->net.ifaces[iface];

	if (!weft_ip_is_unicast(&address->ip) || !address->length)
		return weft_fail(
			error, EINVAL,
			"an interface cannot have %s; expected a unicast address in a subnet",
			weft_prefix_text(address).s);
	if (weft_iface_owns(owner, &address->ip) || weft_iface_lists(owner, &address->ip))
		return weft_fail(error, EEXIST, "%s already has %s", owner->name,
				 weft_ip_text(&address->ip).s);
	/*
	 * An address without routes belongs to another stack, which may take a gateway's for VRRP.
	 */
	if (!added->routeless && is_configured_neighbor(&router->net, iface, &address->ip))
		return weft_fail(error, EEXIST,
				 "%s is a gateway or a neighbour on %s; delete that first",
				 weft_ip_text(&address->ip).s, owner->name);
	if (weft_address_count(owner->addresses) == WEFT_MAX_ADDRESSES)
		return weft_fail(error, ENOSPC, "%s is at the limit of %d addresses", owner->name,
				 WEFT_MAX_ADDRESSES);

	struct weft_addresses *addresses = copy_list(owner->addresses, address);
	if (!addresses)
		return weft_fail_memory(error, "an address");

	const int status = install(router, iface, added, error);
	if (status) {
		free(addresses);
		return status;
	}
	addresses->list[addresses->count++] = *added;
	replace_list(router, iface, addresses);
	return 0;
}

int weft_addresses_del(struct weft_router *router, unsigned iface,
		       const struct weft_prefix *address, struct weft_error *error)
{
	const struct weft_iface *owner = &router->net.ifaces[iface];
	struct weft_addresses *addresses = copy_list(owner->addresses, address);

	if (!addresses)
		return weft_fail_memory(error, "an address");
	if (!owner->addresses || addresses->count == owner->addresses->count) {
		free(addresses);
		return weft_fail(error, ENOENT, "%s was not added to %s; see `address show`",
				 weft_prefix_text(address).s, owner->name);
	}

	const struct weft_iface_address *place = owner->addresses->list;
	while (!same_prefix(&place->prefix, address))
		place++;

	const struct weft_iface_address gone = *place;
	replace_list(router, iface, addresses);
	withdraw(router, iface, &gone);
	return 0;
}

int weft_addresses_arrange(struct weft_router *router, unsigned iface,
			   const struct weft_prefix *order, unsigned count,
			   struct weft_error *error)
{
	struct weft_addresses *addresses =
		copy_list(router->net.ifaces[iface].addresses, &(struct weft_prefix){0});
	unsigned placed = 0;

	if (!addresses)
		return weft_fail_memory(error, "an address");
	for (unsigned n = 0; n < count; n++) {
		for (unsigned at = placed; at < addresses->count; at++) {
			const struct weft_iface_address found = addresses->list[at];

			if (!same_prefix(&found.prefix, &order[n]))
				continue;
			memmove(&addresses->list[placed + 1], &addresses->list[placed],
				(at - placed) * sizeof(found));
			addresses->list[placed++] = found;
			break;
		}
	}
	if (placed)
		replace_list(router, iface, addresses);
	else
		free(addresses);
	return 0;
}

void weft_addresses_flush(struct weft_router *router, unsigned iface)
{
	const struct weft_addresses *addresses = router->net.ifaces[iface].addresses;
	const unsigned count = weft_address_count(addresses);
	struct weft_iface_address gone[WEFT_MAX_ADDRESSES];

	if (count)
		memcpy(gone, addresses->list, count * sizeof(*gone));
	replace_list(router, iface, NULL);
	for (unsigned n = 0; n < count; n++)
		withdraw(router, iface, &gone[n]);
}

void weft_addresses_leave_vrf(struct weft_router *router, unsigned iface)
{
	choose_unnumbered_source(router, iface, WEFT_IP4, false);
	choose_unnumbered_source(router, iface, WEFT_IP6, false);
}

int weft_addresses_enter_vrf(struct weft_router *router, unsigned iface, struct weft_error *error)
{
	const struct weft_addresses *addresses = router->net.ifaces[iface].addresses;
	int status = 0;

	for (unsigned n = 0; n < weft_address_count(addresses) && !status; n++)
		status = install(router, iface, &addresses->list[n], error);
	if (status)
		weft_addresses_flush(router, iface);
	choose_unnumbered_source(router, iface, WEFT_IP4, true);
	choose_unnumbered_source(router, iface, WEFT_IP6, true);
	return status;
}

struct weft_ip weft_source_address(const struct weft_router *router, unsigned iface,
				   const struct weft_ip *peer)
{
	const struct weft_net *net = &router->net;
	const bool is_ip6 = peer->family == WEFT_IP6;
	const struct weft_ip *source = best_for(net, iface, peer);

	if (!source && !weft_ip_is_link_local(peer))
		source = best_for(
			net, weft_observe(weft_vrf_of(router, iface)->unnumbered_source[is_ip6]),
			peer);
	if (source)
		return *source;
	return is_ip6 ? weft_iface_link_local(&net->ifaces[iface])
		      : (struct weft_ip){.family = WEFT_IP4};
}
