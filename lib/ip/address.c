/* SPDX-License-Identifier: BSD-3-Clause */
/* The addresses of interfaces, and the routes that come with them. */
#include <stdlib.h>

#include "iface/neighbor.h"

enum {
	MAX_IMPLIED = 3,
};

struct implied {
	unsigned count;
	struct {
		struct weft_prefix prefix;
		uint32_t hop;
	} routes[MAX_IMPLIED];
};

static unsigned count_of(const struct weft_addresses *addresses)
{
	return addresses ? addresses->count : 0;
}

static bool same_prefix(const struct weft_prefix *a, const struct weft_prefix *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* Link-local addresses imply none: every link has the same subnet. */
static struct implied implied_by(unsigned iface, const struct weft_iface_address *entry)
{
	const struct weft_prefix *address = &entry->prefix;
	const unsigned bits = weft_family_bits(address->ip.family);
	const struct weft_prefix subnet = weft_prefix_network(address);
	struct weft_prefix all = {subnet.ip, bits};

	if (entry->routeless || weft_ip_is_link_local(&address->ip))
		return (struct implied){0};
	/* IPv4's directed broadcast, or IPv6's subnet-router anycast (RFC 4291 2.6.1). */
	for (unsigned bit = address->length; bits == 32 && bit < bits; bit++)
		all.ip.bytes[bit / 8] |= 0x80 >> bit % 8;

	struct implied implied = {
		.count = RTE_MIN(bits - address->length + 1, (unsigned)MAX_IMPLIED), /* RFC 3021 */
		.routes = {{{address->ip, bits}, WEFT_HOP_LOCAL + iface},
			   {subnet, WEFT_HOP_CONNECTED + iface},
			   {all, (bits == 32 ? WEFT_HOP_BROADCAST : WEFT_HOP_LOCAL) + iface}},
	};
	implied.count -= implied.count == MAX_IMPLIED && weft_ip_equal(&all.ip, &address->ip);
	return implied;
}

static bool still_implied(const struct weft_net *net, unsigned iface,
			  const struct weft_prefix *prefix)
{
	const struct weft_addresses *addresses = net->ifaces[iface].addresses;

	for (unsigned n = 0; n < count_of(addresses); n++) {
		const struct implied implied = implied_by(iface, &addresses->list[n]);

		for (unsigned r = 0; r < implied.count; r++)
			if (same_prefix(&implied.routes[r].prefix, prefix))
				return true;
	}
	return false;
}

/* Removes the routes of an address that the interface does not have, unless another needs them. */
static void withdraw(struct weft_net *net, unsigned iface, const struct weft_iface_address *address)
{
	const struct implied implied = implied_by(iface, address);

	for (unsigned r = 0; r < implied.count; r++)
		if (!still_implied(net, iface, &implied.routes[r].prefix))
			weft_fib_remove(weft_net_fib(net, address->prefix.ip.family),
					&implied.routes[r].prefix);
}

static int install(struct weft_net *net, unsigned iface, const struct weft_iface_address *address,
		   struct weft_error *error)
{
	struct weft_fib *fib = weft_net_fib(net, address->prefix.ip.family);
	const struct implied implied = implied_by(iface, address);
	int status = 0;

	for (unsigned r = 0; r < implied.count; r++) {
		const uint32_t hop = weft_fib_exact(fib, &implied.routes[r].prefix);

		if (hop && hop != implied.routes[r].hop)
			return weft_fail(error, EEXIST,
					 "%s needs the route to %s, which another address or route "
					 "has; delete that first",
					 weft_prefix_text(&address->prefix).s,
					 weft_prefix_text(&implied.routes[r].prefix).s);
	}
	for (uint32_t r = 0, old; r < implied.count && !status; r++)
		status = weft_fib_set(fib, &implied.routes[r].prefix, implied.routes[r].hop, &old,
				      error);
	if (status)
		withdraw(net, iface, address);
	return status;
}

/* One in the peer's subnet, or else the first of its family and scope, or else NULL. */
static const struct weft_ip *best_for(const struct weft_net *net, unsigned iface,
				      const struct weft_ip *peer)
{
	const struct weft_addresses *addresses = weft_observe(net->ifaces[iface].addresses);
	const struct weft_ip *first = NULL;

	for (unsigned n = 0; n < count_of(addresses); n++) {
		const struct weft_prefix *address = &addresses->list[n].prefix;

		if (weft_prefix_contains(address, peer))
			return &address->ip;
		if (!first && address->ip.family == peer->family &&
		    weft_ip_is_link_local(&address->ip) == weft_ip_is_link_local(peer))
			first = &address->ip;
	}
	return first;
}

static uint16_t find_lender(const struct weft_net *net, enum weft_family family)
{
	for (unsigned iface = 0; iface < net->iface_end; iface++)
		if (best_for(net, iface, &(struct weft_ip){.family = family}))
			return iface;
	return 0;
}

static void replace_list(struct weft_net *net, unsigned iface, struct weft_addresses *addresses)
{
	struct weft_addresses *old = net->ifaces[iface].addresses;

	weft_publish(net->ifaces[iface].addresses, addresses);
	weft_rcu_free(net->rcu, old);
	weft_publish(net->lender4, find_lender(net, WEFT_IP4));
	weft_publish(net->lender6, find_lender(net, WEFT_IP6));
}

/* A copy of the list without `omit`, and with room for one more. */
static struct weft_addresses *copy_list(const struct weft_addresses *old,
					const struct weft_prefix *omit)
{
	struct weft_addresses *copy =
		calloc(1, sizeof(*copy) + (count_of(old) + 1) * sizeof(*copy->list));

	for (unsigned n = 0; copy && n < count_of(old); n++)
		if (!same_prefix(&old->list[n].prefix, omit))
			copy->list[copy->count++] = old->list[n];
	return copy;
}

/* A gateway or a given neighbour. One that was only learnt ages out. */
static bool is_anothers(const struct weft_net *net, unsigned iface, const struct weft_ip *ip)
{
	const uint32_t hop = weft_neighbor_find(net, iface, ip);

	return hop && (weft_neighbor_at(net, hop)->references ||
		       weft_neighbor_at(net, hop)->state == WEFT_NEIGHBOR_PERMANENT);
}

int weft_iface_address_add(struct weft_net *net, unsigned iface,
			   const struct weft_iface_address *added, struct weft_error *error)
{
	const struct weft_prefix *address = &added->prefix;
	const struct weft_iface *owner = &net->ifaces[iface];

	if (!weft_ip_is_unicast(&address->ip) || !address->length)
		return weft_fail(
			error, EINVAL,
			"an interface cannot have %s; expected a unicast address in a subnet",
			weft_prefix_text(address).s);
	if (weft_iface_owns(net, iface, &address->ip))
		return weft_fail(error, EEXIST, "%s already has %s", owner->name,
				 weft_ip_text(&address->ip).s);
	/* Whoever brings the routes may take over a gateway's address, as VRRP does. */
	if (!added->routeless && is_anothers(net, iface, &address->ip))
		return weft_fail(error, EEXIST,
				 "%s is a gateway or a neighbour on %s; delete that first",
				 weft_ip_text(&address->ip).s, owner->name);
	if (count_of(owner->addresses) == WEFT_MAX_ADDRESSES)
		return weft_fail(error, ENOSPC, "%s is at the limit of %d addresses", owner->name,
				 WEFT_MAX_ADDRESSES);

	struct weft_addresses *addresses = copy_list(owner->addresses, address);
	if (!addresses)
		return weft_fail_memory(error, "an address");

	const int status = install(net, iface, added, error);
	if (status) {
		free(addresses);
		return status;
	}
	addresses->list[addresses->count++] = *added;
	replace_list(net, iface, addresses);
	return 0;
}

int weft_iface_address_del(struct weft_net *net, unsigned iface, const struct weft_prefix *address,
			   struct weft_error *error)
{
	const struct weft_iface *owner = &net->ifaces[iface];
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
	replace_list(net, iface, addresses);
	withdraw(net, iface, &gone);
	return 0;
}

void weft_iface_address_flush(struct weft_net *net, unsigned iface)
{
	const struct weft_addresses *addresses = net->ifaces[iface].addresses;
	const unsigned count = count_of(addresses);
	struct weft_iface_address gone[WEFT_MAX_ADDRESSES];

	if (count)
		memcpy(gone, addresses->list, count * sizeof(*gone));
	replace_list(net, iface, NULL);
	for (unsigned n = 0; n < count; n++)
		withdraw(net, iface, &gone[n]);
}

unsigned weft_iface_towards(const struct weft_net *net, const struct weft_ip *ip)
{
	unsigned best = WEFT_NO_IFACE, best_length = 0;

	for (unsigned iface = 0; iface < net->iface_end; iface++) {
		const struct weft_addresses *addresses = net->ifaces[iface].addresses;

		for (unsigned n = 0; n < count_of(addresses); n++) {
			const struct weft_prefix *subnet = &addresses->list[n].prefix;

			if (subnet->length > best_length && weft_prefix_contains(subnet, ip)) {
				best = iface;
				best_length = subnet->length;
			}
		}
	}
	return best;
}

bool weft_iface_owns(const struct weft_net *net, unsigned iface, const struct weft_ip *ip)
{
	const struct weft_addresses *addresses = weft_observe(net->ifaces[iface].addresses);

	for (unsigned n = 0; n < count_of(addresses); n++)
		if (weft_ip_equal(&addresses->list[n].prefix.ip, ip))
			return true;
	return weft_ip_equal(&weft_link_of(net, iface)->link_local, ip);
}

struct weft_ip weft_iface_source(const struct weft_net *net, unsigned iface,
				 const struct weft_ip *peer)
{
	const bool ip4 = peer->family == WEFT_IP4;
	const struct weft_ip *source = best_for(net, iface, peer);

	if (!source && !weft_ip_is_link_local(peer))
		source = best_for(
			net, ip4 ? weft_observe(net->lender4) : weft_observe(net->lender6), peer);
	if (source)
		return *source;
	return ip4 ? (struct weft_ip){.family = WEFT_IP4} : weft_link_of(net, iface)->link_local;
}
