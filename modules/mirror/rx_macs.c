/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Makes the ports receive what Linux wants of the twins: the addresses of macvlans, and the
 * multicast groups that it has joined, as for OSPF or VRRP. Only a VF needs the groups, since other
 * devices receive them all. Linux before 6.13 does not report a join, so its list is polled.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/bits.h"
#include "mirror/state.h"
#include "port/port.h"

#define POLL_MS 500

/* Returns the set of VFs that carry a twin's frames. */
static uint64_t vfs_under(const struct weft_mirror *mirror, const struct weft_twin *twin)
{
	const struct weft *weft = mirror->weft;
	uint64_t vfs = 0;

	weft_for_each_bit(port, twin ? weft_iface_ports(weft->net, twin->iface) : 0)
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

static void replace_macs(struct weft_mirror *mirror, FILE *file)
{
	struct weft_mac_set wanted[WEFT_MAX_PORTS];

	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		wanted[port].count = 0;
	weft_for_each_upper(upper, mirror) {
		if (!upper->virtual_mac)
			continue;
		weft_for_each_bit(port, weft_iface_ports(mirror->weft->net, upper->holder))
			weft_mac_set_add(&wanted[port], &upper->info.mac);
	}
	if (file)
		read_groups(mirror, file, wanted);
	weft_for_each_port(port, mirror->weft)
		weft_port_replace_macs(port, &mirror->macs[port->index], &wanted[port->index]);
}

void weft_mirror_follow_macs(struct weft_mirror *mirror, uint64_t now_ms)
{
	bool has_vf = false;

	if (now_ms < mirror->macs_due_ms)
		return;
	mirror->macs_due_ms = now_ms + POLL_MS;
	weft_for_each_port(port, mirror->weft)
		has_vf |= weft_port_is_vf(port);

	/* If the list cannot be read for now, the ports keep the addresses that they have. */
	FILE *file = has_vf ? fopen("/proc/thread-self/net/dev_mcast", "re") : NULL;
	if (file || !has_vf)
		replace_macs(mirror, file);
	if (file)
		fclose(file);
}

void weft_mirror_release_macs(struct weft_mirror *mirror)
{
	weft_mirror_sweep_uppers(mirror, true);
	replace_macs(mirror, NULL);
}
