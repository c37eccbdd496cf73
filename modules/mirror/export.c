/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Linux answers for an interface that has a twin, so the twin needs the addresses that `address
 * add` gave the interface. They remain Weft's, and are put back if Linux loses them.
 */
#include "mirror/request.h"
#include "mirror/state.h"

struct retraction {
	struct weft_mirror *mirror;
	const struct weft_twin *twin; /* If this is set, its addresses go whether wanted or not. */
	bool changed;
};

static bool is_wanted(const struct weft_iface *iface, const struct weft_prefix *prefix)
{
	for (unsigned n = 0; n < weft_address_count(iface->addresses); n++)
		if (memcmp(&iface->addresses->list[n].prefix, prefix, sizeof(*prefix)) == 0)
			return !iface->addresses->list[n].routeless;
	return false;
}

static void retract(struct weft_shadow_entry *entry, void *context)
{
	struct retraction *retraction = context;
	struct weft_mirror *mirror = retraction->mirror;

	if (retraction->twin ? entry->iface != retraction->twin->iface
			     : is_wanted(&mirror->weft->net->ifaces[entry->iface], &entry->prefix))
		return;

	WEFT_PAUSED(mirror->weft);
	retraction->changed |= weft_linux_del_address(entry->scope, &entry->prefix) == 0;
	weft_shadow_remove(&mirror->exported, entry);
}

void weft_mirror_unexport(struct weft_mirror *mirror, const struct weft_twin *twin)
{
	weft_shadow_walk(&mirror->exported, 0, SIZE_MAX, retract,
			 &(struct retraction){mirror, twin});
}

/* Returns whether Linux has gained the address. */
static bool export_one(struct weft_mirror *mirror, const struct weft_twin *twin,
		       const struct weft_prefix *address)
{
	struct weft_error error;

	if (!twin->export_due && weft_shadow_find(&mirror->exported, twin->link, address))
		return false;

	WEFT_PAUSED(mirror->weft);
	struct weft_shadow_entry *entry = weft_shadow_get(&mirror->exported, twin->link, address);
	const int status = entry ? weft_linux_add_address(twin->link, address) : -ENOMEM;

	if (entry)
		entry->iface = twin->iface;
	if (status && status != -EEXIST) {
		weft_fail(&error, -status, "cannot give %s the address %s in Linux: %s", twin->name,
			  weft_prefix_text(address).s,
			  status == -EACCES ? "its sysctl disable_ipv6 is set" : strerror(-status));
		weft_mirror_refuse(mirror, &error);
	}
	return !status;
}

bool weft_mirror_export(struct weft_mirror *mirror)
{
	const struct weft_net *net = mirror->weft->net;
	const bool outdated = mirror->address_changes != net->address_changes;
	struct retraction retraction = {mirror};
	bool added = false;

	mirror->address_changes = net->address_changes;
	if (outdated)
		weft_shadow_walk(&mirror->exported, 0, SIZE_MAX, retract, &retraction);
	weft_for_each_twin(twin, mirror) {
		const struct weft_addresses *addresses = net->ifaces[twin->iface].addresses;

		if (twin->fd < 0 || !(outdated || twin->export_due))
			continue;
		for (unsigned n = 0; n < weft_address_count(addresses); n++)
			if (!addresses->list[n].routeless)
				added |= export_one(mirror, twin, &addresses->list[n].prefix);
		twin->export_due = false;
	}
	return added || retraction.changed;
}
