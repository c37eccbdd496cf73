/* SPDX-License-Identifier: BSD-3-Clause */
/* Follows Linux's addresses and neighbours. Linux reports the routes of an address separately. */
#include <linux/neighbour.h>

#include "base/addr.h"
#include "ip/address.h"
#include "mirror/state.h"

enum {
	LOOPBACK_LINK = 1, /* `lo` has this index in every namespace. */
};

static struct weft_shadow_entry *remember(struct weft_mirror *mirror, struct weft_shadow *shadow,
					  const struct weft_kernel_message *message, unsigned iface)
{
	struct weft_shadow_entry *entry = weft_shadow_get(shadow, message->link, &message->prefix);
	struct weft_error error;

	if (entry) {
		entry->generation = mirror->generation;
		entry->iface = iface;
	} else {
		weft_fail_memory(&error, "an address or a neighbour");
		weft_mirror_refuse(mirror, &error);
	}
	return entry;
}

static void forget(struct weft_mirror *mirror, struct weft_shadow *shadow,
		   struct weft_shadow_entry *entry)
{
	if (!entry)
		return;

	if (entry->installed && shadow == &mirror->addresses) {
		weft_addresses_del(mirror->weft->router, entry->iface, &entry->prefix, NULL);
	} else if (entry->installed) {
		const char *dev = mirror->weft->net->ifaces[entry->iface].name;

		weft_neighbor_del(mirror->weft, &(struct weft_neighbor){dev, entry->prefix.ip},
				  NULL);
	}
	mirror->macvlans_due |= entry->iface == WEFT_NO_IFACE;
	weft_shadow_remove(shadow, entry);
}

/*
 * Returns the interface that gets a link's addresses, or -1. The addresses of `lo` and of a VRF
 * device serve as sources on unnumbered links. A macvlan's must never be sources, since they go
 * with another MAC address, so they are only noted, under WEFT_NO_IFACE.
 */
static int owner_of(struct weft_mirror *mirror, const struct weft_kernel_message *message)
{
	const struct weft_twin *twin = weft_twin_of_link(mirror, message->link);
	const struct weft_upper *upper = twin ? NULL : weft_upper_of_link(mirror, message->link);
	const unsigned vrf = upper ? weft_mirror_vrf_of_table(mirror, upper->info.vrf_table) : 0;

	if (twin)
		return twin->iface;
	if (upper && upper->info.macvlan_of)
		return WEFT_NO_IFACE;
	if (message->host_scope || !weft_ip_is_unicast(&message->prefix.ip) ||
	    (!vrf && message->link != LOOPBACK_LINK))
		return -1;
	return mirror->weft->router->vrfs[vrf]->iface;
}

void weft_mirror_hear_address(struct weft_mirror *mirror, const struct weft_kernel_message *message)
{
	const int iface = owner_of(mirror, message);
	struct weft_shadow *shadow = &mirror->addresses;
	struct weft_shadow_entry *entry;
	struct weft_error error;

	if (message->gone)
		forget(mirror, shadow, weft_shadow_find(shadow, message->link, &message->prefix));
	if (message->gone || iface < 0 || !(entry = remember(mirror, shadow, message, iface)))
		return;
	if (iface == WEFT_NO_IFACE) {
		mirror->macvlans_due = true;
		return;
	}

	/* The engine already has its own addresses, and the link-local one of the MAC address. */
	const struct weft_iface_address address = {message->prefix, .routeless = true};
	if (weft_addresses_add(mirror->weft->router, iface, &address, &error) == 0)
		weft_shadow_mark(shadow, entry, true);
	else if (error.code != -EEXIST)
		weft_mirror_refuse(mirror, &error);
}

static void keep_neighbor(struct weft_mirror *mirror, const struct weft_kernel_message *message,
			  const struct weft_neighbor *neighbor, unsigned iface)
{
	struct weft_shadow_entry *entry = remember(mirror, &mirror->neighbors, message, iface);
	struct weft_error error;

	if (!entry)
		return;
	if ((entry->installed ? weft_neighbor_replace : weft_neighbor_add)(mirror->weft, neighbor,
									   &error) == 0)
		weft_shadow_mark(&mirror->neighbors, entry, true);
	else
		weft_mirror_refuse(mirror, &error);
}

/*
 * Linux sees none of the forwarded traffic, and so forgets neighbours that are in use. The engine
 * therefore learns from it, but ages what it has learnt by itself.
 */
void weft_mirror_hear_neighbor(struct weft_mirror *mirror,
			       const struct weft_kernel_message *message)
{
	const struct weft_twin *twin = weft_twin_of_link(mirror, message->link);
	struct weft_shadow *shadow = &mirror->neighbors;

	if (!twin || !weft_ip_is_unicast(&message->prefix.ip))
		return;

	const uint32_t state =
		message->gone || weft_mac_is_zero(&message->mac) ? 0 : message->state;
	const struct weft_neighbor neighbor = {twin->dev, message->prefix.ip, message->mac,
					       state & NUD_REACHABLE ? WEFT_NEIGHBOR_REACHABLE
								     : WEFT_NEIGHBOR_STALE};

	if (state & (NUD_PERMANENT | NUD_NOARP) && weft_mac_is_unicast(&message->mac)) {
		keep_neighbor(mirror, message, &neighbor, twin->iface);
		return;
	}
	forget(mirror, shadow, weft_shadow_find(shadow, message->link, &message->prefix));
	if (state & (NUD_REACHABLE | NUD_STALE))
		weft_neighbor_learn(mirror->weft, &neighbor, NULL);
}

struct purge {
	struct weft_mirror *mirror;
	struct weft_shadow *shadow;
	/* This interface's entries are removed. With -1, those of past generations are. */
	int iface;
};

static void purge_one(struct weft_shadow_entry *entry, void *context)
{
	const struct purge *purge = context;

	if (purge->iface >= 0 ? (int)entry->iface == purge->iface
			      : entry->generation != purge->mirror->generation)
		forget(purge->mirror, purge->shadow, entry);
	weft_yield(purge->mirror->weft, NULL);
}

static void purge_both(struct weft_mirror *mirror, int iface)
{
	struct weft_shadow *const shadows[] = {&mirror->addresses, &mirror->neighbors};

	for (unsigned n = 0; n < RTE_DIM(shadows); n++)
		weft_shadow_walk(shadows[n], 0, SIZE_MAX, purge_one,
				 &(struct purge){mirror, shadows[n], iface});
}

void weft_mirror_sweep_hosts(struct weft_mirror *mirror)
{
	purge_both(mirror, -1);
}

void weft_mirror_forget_hosts(struct weft_mirror *mirror, unsigned iface)
{
	purge_both(mirror, iface);
}

bool weft_mirror_has_neighbor(struct weft_mirror *mirror, const struct weft_neighbor *neighbor)
{
	const struct weft_twin *twin = mirror ? weft_twin_of_dev(mirror, neighbor->dev) : NULL;
	const struct weft_prefix host = {neighbor->ip, weft_family_bits(neighbor->ip.family)};
	const struct weft_shadow_entry *entry =
		twin ? weft_shadow_find(&mirror->neighbors, twin->link, &host) : NULL;

	return entry && entry->installed;
}
