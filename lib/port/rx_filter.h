/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A port's receive filter: the MAC addresses and VLANs that its device must accept, besides the
 * port's own address and broadcast. Each entry counts its users, so every add needs one del.
 *
 * The calls belong to the control thread. They work in any state of the port and cannot fail.
 * The next weft_port_service() programs the device, and so does every start, reset and replug.
 * A device that refuses an entry is made promiscuous, so the port may receive more than this.
 */
#pragma once

#include <weft/addr.h>

#define WEFT_FILTER_MACS 256 /* No device holds more. Further addresses are only counted. */
#define WEFT_VLAN_IDS 4096

struct weft_port;

struct weft_rx_filter {
	struct weft_filter_mac {
		struct weft_mac mac;
		uint32_t users;
	} macs[WEFT_FILTER_MACS]; /* The oldest come first, and are the last to be left out. */
	unsigned mac_count;
	unsigned unlisted_groups, unlisted_unicast; /* These found `macs` full. */
	uint16_t vlan_users[WEFT_VLAN_IDS];
	unsigned promiscuous_users;
	uint32_t pending; /* The parts that the device has yet to be told. */
};

/* `mac` is a multicast group, or a secondary unicast address such as VRRP's. */
void weft_port_add_mac(struct weft_port *port, const struct weft_mac *mac);
void weft_port_del_mac(struct weft_port *port, const struct weft_mac *mac);

/*
 * A user that works out all its addresses afresh keeps them in a set. The set holds one more than
 * a filter lists, so that the filter learns of an overflow, and ignores the rest.
 */
struct weft_mac_set {
	unsigned count;
	struct weft_mac macs[WEFT_FILTER_MACS + 1];
};

void weft_mac_set_add(struct weft_mac_set *set, const struct weft_mac *mac);
/* Makes `held` equal to `wanted`, and does not disturb the addresses that are in both. */
void weft_port_replace_macs(struct weft_port *port, struct weft_mac_set *held,
			    const struct weft_mac_set *wanted);

/* Returns whether the device is an SR-IOV virtual function. Others receive every group anyway. */
bool weft_port_is_vf(const struct weft_port *port);

/* `id` is that of the outer tag, from 1 to 4094. */
void weft_port_add_vlan(struct weft_port *port, uint16_t id);
void weft_port_del_vlan(struct weft_port *port, uint16_t id);

/* Asks for every frame, as a bridge must. It does not change which frames are routed. */
void weft_port_add_promiscuous(struct weft_port *port);
void weft_port_del_promiscuous(struct weft_port *port);
