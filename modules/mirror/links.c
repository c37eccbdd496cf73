/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Follows Linux's macvlans and VRF devices. A VRRP daemon puts the virtual router's MAC address on
 * a macvlan of a twin. The twin's interface routes for that address while the daemon is the master.
 */
#include <stdlib.h>

#include "mirror/state.h"

struct census {
	struct weft_mirror *mirror;
	unsigned global[WEFT_MAX_UPPERS], link_local[WEFT_MAX_UPPERS];
};

struct weft_upper *weft_upper_of_link(struct weft_mirror *mirror, uint32_t link)
{
	weft_for_each_upper(upper, mirror) {
		if (upper->link == link)
			return upper;
	}
	return NULL;
}

struct weft_twin *weft_twin_under(struct weft_mirror *mirror, uint32_t link)
{
	struct weft_twin *twin = weft_twin_of_link(mirror, link);
	const struct weft_upper *upper = twin ? NULL : weft_upper_of_link(mirror, link);

	return upper ? weft_twin_of_link(mirror, upper->info.macvlan_of) : twin;
}

/* Without memory for the new list the interface gets none, so that a backup never routes. */
static void publish(struct weft_mirror *mirror, unsigned holder)
{
	struct weft_iface *iface = &mirror->weft->net->ifaces[holder];
	uint64_t *old = iface->virtual_macs, *list = calloc(mirror->upper_end + 1, sizeof(*list));
	struct weft_error error;
	unsigned count = 0;

	if (!list) {
		weft_fail_memory(&error, "a virtual MAC address");
		weft_mirror_refuse(mirror, &error);
	}
	weft_for_each_upper(upper, mirror) {
		if (list && upper->virtual_mac && upper->holder == holder)
			list[count++] = upper->virtual_mac;
	}
	weft_publish(iface->virtual_macs, count ? list : NULL);
	if (!count)
		free(list);
	weft_rcu_free(&mirror->weft->rcu, old);
	mirror->macs_due_ms = 0;
}

/* Makes a twin's interface route for a macvlan's address. If `twin` is NULL, none does. */
static void route_for(struct weft_mirror *mirror, struct weft_upper *upper,
		      const struct weft_twin *twin)
{
	uint64_t entry = 0;
	unsigned holder = upper->holder;

	if (twin) {
		const struct weft_iface *iface = &mirror->weft->net->ifaces[twin->iface];

		entry = weft_virtual_mac(&upper->info.mac, iface->vlan);
		holder = iface->vlan ? iface->parent : twin->iface;
	}
	if (entry == upper->virtual_mac)
		return;
	upper->virtual_mac = entry;
	upper->holder = holder;
	publish(mirror, holder);
}

static void forget(struct weft_mirror *mirror, struct weft_upper *upper)
{
	route_for(mirror, upper, NULL);
	*upper = (struct weft_upper){0};
}

static struct weft_upper *free_slot(struct weft_mirror *mirror)
{
	struct weft_error error;

	for (unsigned slot = 0; slot < WEFT_MAX_UPPERS; slot++) {
		if (!mirror->uppers[slot].link) {
			mirror->upper_end = RTE_MAX(mirror->upper_end, slot + 1);
			return &mirror->uppers[slot];
		}
	}
	weft_fail(&error, ENOSPC, "the limit of %d macvlans and VRF devices is reached",
		  WEFT_MAX_UPPERS);
	weft_mirror_refuse(mirror, &error);
	return NULL;
}

void weft_mirror_hear_upper(struct weft_mirror *mirror, const struct weft_kernel_message *message)
{
	struct weft_upper *upper = weft_upper_of_link(mirror, message->link);
	const bool wanted = !message->gone && (message->info.vrf_table ||
					       weft_twin_of_link(mirror, message->info.macvlan_of));

	if (upper && !wanted)
		forget(mirror, upper);
	if (!wanted || !(upper = upper ?: free_slot(mirror)))
		return;
	upper->link = message->link;
	upper->info = message->info;
	upper->running = message->state & WEFT_IFF_LOWER_UP;
	upper->generation = mirror->generation;
	mirror->macvlans_due = true;
}

void weft_mirror_sweep_uppers(struct weft_mirror *mirror, bool all)
{
	weft_for_each_upper(upper, mirror) {
		if (all || upper->generation != mirror->generation)
			forget(mirror, upper);
	}
}

static void count_address(struct weft_shadow_entry *entry, void *context)
{
	struct census *census = context;
	const struct weft_upper *upper = entry->iface == WEFT_NO_IFACE
						 ? weft_upper_of_link(census->mirror, entry->scope)
						 : NULL;
	unsigned *counts =
		weft_ip_is_link_local(&entry->prefix.ip) ? census->link_local : census->global;

	if (upper)
		counts[upper - census->mirror->uppers]++;
}

/*
 * On a backup, FRR takes the macvlan's carrier away. Keepalived instead takes its addresses away,
 * but for the link-local one that it sends from.
 */
void weft_mirror_follow_macvlans(struct weft_mirror *mirror)
{
	if (!mirror->macvlans_due)
		return;

	struct census census = {mirror};

	mirror->macvlans_due = false;
	weft_shadow_walk(&mirror->addresses, 0, SIZE_MAX, count_address, &census);
	weft_for_each_upper(upper, mirror) {
		const size_t slot = upper - mirror->uppers;
		const bool in_use =
			upper->running && (census.global[slot] || census.link_local[slot] > 1);

		route_for(mirror, upper,
			  in_use ? weft_twin_of_link(mirror, upper->info.macvlan_of) : NULL);
	}
}
