/* SPDX-License-Identifier: BSD-3-Clause */
/* The twins' addresses and neighbours. The routes that go with an address come as routes. */
#include <linux/neighbour.h>

#include "base/addr.h"
#include "mirror/state.h"

static struct weft_shadow_entry *remember(struct weft_mirror *mirror, struct weft_shadow *shadow,
					  const struct weft_kernel_message *message)
{
	struct weft_shadow_entry *entry = weft_shadow_get(shadow, message->link, &message->prefix);
	struct weft_error error;

	if (entry) {
		entry->generation = mirror->generation;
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

	const char *dev = weft_twin_of_link(mirror, entry->link)->dev;
	if (entry->installed && shadow == &mirror->addresses)
		weft_address_del(mirror->weft, &(struct weft_address){dev, entry->prefix}, NULL);
	else if (entry->installed)
		weft_neighbor_del(mirror->weft, &(struct weft_neighbor){dev, entry->prefix.ip},
				  NULL);
	weft_shadow_remove(shadow, entry);
}

void weft_mirror_hear_address(struct weft_mirror *mirror, const struct weft_kernel_message *message)
{
	const struct weft_twin *twin = weft_twin_of_link(mirror, message->link);
	struct weft_shadow *shadow = &mirror->addresses;
	struct weft_shadow_entry *entry;
	struct weft_error error;

	if (message->gone)
		forget(mirror, shadow, weft_shadow_find(shadow, message->link, &message->prefix));
	if (message->gone || !twin || !(entry = remember(mirror, shadow, message)))
		return;

	/* The engine has the link-local address that comes from the MAC address already. */
	const struct weft_address address = {twin->dev, message->prefix, .routeless = true};
	if (weft_address_add(mirror->weft, &address, &error) == 0)
		weft_shadow_mark(shadow, entry, true);
	else if (error.code != -EEXIST)
		weft_mirror_refuse(mirror, &error);
}

static void keep_neighbor(struct weft_mirror *mirror, const struct weft_kernel_message *message,
			  const struct weft_neighbor *neighbor)
{
	struct weft_shadow_entry *entry = remember(mirror, &mirror->neighbors, message);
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
		keep_neighbor(mirror, message, &neighbor);
		return;
	}
	forget(mirror, shadow, weft_shadow_find(shadow, message->link, &message->prefix));
	if (state & (NUD_REACHABLE | NUD_STALE))
		weft_neighbor_learn(mirror->weft, &neighbor, NULL);
}

struct purge {
	struct weft_mirror *mirror;
	struct weft_shadow *shadow;
	uint32_t link; /* whose entries go; with 0, those of past generations do */
};

static void purge_one(struct weft_shadow_entry *entry, void *context)
{
	const struct purge *purge = context;

	if (purge->link ? entry->link == purge->link
			: entry->generation != purge->mirror->generation)
		forget(purge->mirror, purge->shadow, entry);
}

static void purge_both(struct weft_mirror *mirror, uint32_t link)
{
	struct weft_shadow *const shadows[] = {&mirror->addresses, &mirror->neighbors};

	for (unsigned n = 0; n < RTE_DIM(shadows); n++)
		weft_shadow_walk(shadows[n], 0, SIZE_MAX, purge_one,
				 &(struct purge){mirror, shadows[n], link});
}

void weft_mirror_sweep_hosts(struct weft_mirror *mirror)
{
	purge_both(mirror, 0);
}

void weft_mirror_forget_hosts(struct weft_mirror *mirror, const struct weft_twin *twin)
{
	purge_both(mirror, twin->link);
}

bool weft_mirror_has_neighbor(struct weft_mirror *mirror, const struct weft_neighbor *neighbor)
{
	const struct weft_twin *twin = mirror ? weft_twin_of_dev(mirror, neighbor->dev) : NULL;
	const struct weft_prefix host = {neighbor->ip, weft_family_bits(neighbor->ip.family)};
	const struct weft_shadow_entry *entry =
		twin ? weft_shadow_find(&mirror->neighbors, twin->link, &host) : NULL;

	return entry && entry->installed;
}
