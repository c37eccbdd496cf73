/* SPDX-License-Identifier: BSD-3-Clause */
/* A VRF that has a table follows that table of Linux's, and has a VRF device of its name there. */
#include "ip/router.h"
#include "mirror/request.h"
#include "mirror/state.h"

static const struct weft_prefix no_prefix;

unsigned weft_mirror_vrf_of_table(const struct weft_mirror *mirror, uint32_t table)
{
	const struct weft_shadow_entry *entry =
		weft_shadow_find(&mirror->tables, table, &no_prefix);

	return entry ? entry->vrf : 0;
}

void weft_mirror_index_vrfs(struct weft_mirror *mirror)
{
	struct weft_error error;

	for (unsigned vrf = 1; vrf <= WEFT_MAX_VRFS; vrf++) {
		const struct weft_vrf_tables *tables = mirror->weft->router->vrfs[vrf];

		if (!tables || !tables->table)
			continue;

		struct weft_shadow_entry *entry =
			weft_shadow_get(&mirror->tables, tables->table, &no_prefix);
		if (entry) {
			entry->vrf = vrf;
		} else {
			weft_fail_memory(&error, "following a VRF");
			weft_mirror_refuse(mirror, &error);
		}
	}
}

void weft_mirror_forget_vrf(struct weft_mirror *mirror, unsigned vrf)
{
	const struct weft_vrf_tables *tables = mirror->weft->router->vrfs[vrf];
	struct weft_shadow_entry *entry =
		weft_shadow_find(&mirror->tables, tables->table, &no_prefix);

	if (entry)
		weft_shadow_remove(&mirror->tables, entry);
	weft_mirror_forget_hosts(mirror, tables->iface);
	weft_mirror_forget_routes(mirror, vrf);
}

unsigned weft_twin_hidden_vrf(const struct weft_mirror *mirror, const struct weft_twin *twin)
{
	return twin->in_vrf_device ? 0 : mirror->weft->net->ifaces[twin->iface].vrf;
}

/* Finds or makes the VRF device, and puts the twin into it. */
static int join(const struct weft_twin *twin, const char *name, uint32_t table,
		struct weft_error *error)
{
	struct weft_kernel_message device;

	if (strlen(name) >= IFNAMSIZ)
		return weft_fail(error, EINVAL, "a name in Linux has at most %d characters",
				 IFNAMSIZ - 1);

	int status = weft_linux_get_link(name, &device);
	if (status == -ENODEV)
		status = weft_linux_add_vrf(name, table) ?: weft_linux_get_link(name, &device);
	if (!status && device.info.vrf_table != table)
		return weft_fail(error, EEXIST, "Linux's %s is not a VRF device for table %u", name,
				 table);
	status = status ?: weft_linux_set_master(twin->link, device.link);
	return status ? weft_fail(error, -status, "%s", strerror(-status)) : 0;
}

void weft_twin_follow_vrf(struct weft_mirror *mirror, struct weft_twin *twin)
{
	const struct weft_vrf_tables *vrf = weft_vrf_of(mirror->weft->router, twin->iface);
	const char *name = mirror->weft->net->ifaces[vrf->iface].name;
	const bool was_member = twin->in_vrf_device;
	struct weft_error error;
	WEFT_PAUSED(mirror->weft);

	twin->in_vrf_device = vrf->table && join(twin, name, vrf->table, &error) == 0;
	if (was_member && !twin->in_vrf_device)
		weft_linux_set_master(twin->link, 0);
	if (vrf->table && !twin->in_vrf_device && error.code != -EOPNOTSUPP) {
		weft_error_prefix(&error, "%s cannot join VRF %s in Linux", twin->name, name);
		weft_mirror_refuse(mirror, &error);
	}
}
