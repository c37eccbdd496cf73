/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Passes the multicast groups that Linux has joined on the twins, as for OSPF or VRRP, on to their
 * ports. Only a VF needs them: other devices receive every group. Linux before 6.13 sends no
 * notification of a join, so the list is polled.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/bits.h"
#include "iface/net.h"
#include "mirror/state.h"
#include "port/port.h"

#define POLL_MS 500

/* Returns the set of VFs that carry a twin's frames. */
static uint64_t vfs_under(const struct weft_mirror *mirror, const struct weft_twin *twin)
{
	const struct weft *weft = mirror->weft;
	const int iface = twin && twin->fd >= 0 ? weft_iface_find(weft->net, twin->dev, NULL) : -1;
	uint64_t vfs = 0;

	weft_for_each_bit(port, iface < 0 ? 0 : weft_iface_ports(weft->net, iface))
		if (weft->ports[port] && weft_port_is_vf(weft->ports[port]))
			vfs |= weft_bit(port);
	return vfs;
}

/* A line holds the link's index and name, two counts of users, and the address in hexadecimal. */
static void read_groups(struct weft_mirror *mirror, FILE *file, struct weft_mac_set *wanted)
{
	uint32_t last_link = 0;
	uint64_t vfs = 0;
	char line[128];

	while (fgets(line, sizeof(line), file)) {
		const uint32_t link = strtoul(line, NULL, 10);
		const uint64_t address = strtoull(strrchr(line, ' ') ?: line, NULL, 16);
		struct weft_mac mac;

		if (link != last_link)
			vfs = vfs_under(mirror, weft_twin_of_link(mirror, link));
		last_link = link;
		for (size_t i = 0; i < sizeof(mac.bytes); i++)
			mac.bytes[i] = address >> 8 * (sizeof(mac.bytes) - 1 - i);
		weft_for_each_bit(port, vfs)
			weft_mac_set_add(&wanted[port], &mac);
	}
}

static void replace_groups(struct weft_mirror *mirror, FILE *file)
{
	struct weft_mac_set wanted[WEFT_MAX_PORTS];

	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		wanted[port].count = 0;
	if (file)
		read_groups(mirror, file, wanted);
	weft_for_each_port(port, mirror->weft)
		weft_port_replace_macs(port, &mirror->groups[port->index], &wanted[port->index]);
}

void weft_mirror_follow_groups(struct weft_mirror *mirror, uint64_t now_ms)
{
	bool has_vf = false;

	if (now_ms < mirror->groups_due_ms)
		return;
	mirror->groups_due_ms = now_ms + POLL_MS;
	weft_for_each_port(port, mirror->weft)
		has_vf |= weft_port_is_vf(port);

	/* If the list cannot be read for now, the ports keep the groups that they have. */
	FILE *file = has_vf ? fopen("/proc/thread-self/net/dev_mcast", "re") : NULL;
	if (file) {
		replace_groups(mirror, file);
		fclose(file);
	}
}

void weft_mirror_leave_groups(struct weft_mirror *mirror)
{
	replace_groups(mirror, NULL);
}
