/* SPDX-License-Identifier: BSD-3-Clause */
/* Interfaces and their addresses. A `dev` is the name of any interface, such as a port or `lo`. */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_MAX_VLANS 4096
#define WEFT_MAX_ADDRESSES 256 /* The limit is for one interface. */

/* The strings last until the interface is deleted. */
struct weft_interface {
	const char *name;
	const char *kind; /* It is "port", "vlan", "loopback", "vrf" or a module's. */
	const char *parent; /* It is NULL if the interface has none. */
	unsigned index; /* It is below WEFT_MAX_INTERFACES, and reused after a deletion. */
	struct weft_mac mac;
	uint16_t mtu;
	uint16_t own_mtu; /* This is the MTU that was set, or 0 if it follows the parent's. */
	bool down; /* The user has disabled it. */
	bool link_up; /* It is enabled and has a carrier. */

	/* A port's counts include its VLANs. Byte counts leave out the tag and the FCS. */
	uint64_t rx_packets, rx_bytes, tx_packets, tx_bytes;
	/* A drop counts against the egress interface if that is known, or else the ingress one. */
	uint64_t rx_dropped, tx_dropped;
	const char *master; /* It is NULL if the interface has none. */
	uint64_t reserved[15];
};

int weft_interface_get(struct weft *weft, const char *name, struct weft_interface *info,
		       struct weft_error *error);
int weft_interface_walk(struct weft *weft,
			int (*visit)(const struct weft_interface *, void *context), void *context);
/*
 * Applies the members `down`, `own_mtu` and `master` to the interface named `name`, all or none. An
 * interface that joins or leaves a master loses its neighbours and the routes through it.
 */
int weft_interface_set(struct weft *weft, const struct weft_interface *interface,
		       struct weft_error *error);

struct weft_vlan {
	const char *name;
	const char *port; /* The VLAN shares this port's MAC address and MTU. */
	unsigned id; /* It is from 1 to 4094. */
	uint64_t reserved[2];
};

int weft_vlan_add(struct weft *weft, const struct weft_vlan *vlan, struct weft_error *error);
/* Its addresses, neighbours and routes go with it. */
int weft_vlan_del(struct weft *weft, const char *name, struct weft_error *error);
int weft_vlan_walk(struct weft *weft, int (*visit)(const struct weft_vlan *, void *context),
		   void *context);

struct weft_address {
	const char *dev;
	struct weft_prefix prefix; /* It holds the address, and the length of its subnet. */
	/* A walk sets this for the link-local address derived from the MAC address. */
	bool automatic;
	/* The address adds no route, even to itself. The caller adds those it wants. */
	bool routeless;
	bool no_dad; /* An IPv6 address is kept even if another node has it. */
	bool duplicate; /* A walk reports here that another node has it, so it is not in use. */
	uint64_t reserved[2];
};

/* Also adds the routes to it and to its subnet. */
int weft_address_add(struct weft *weft, const struct weft_address *address,
		     struct weft_error *error);
int weft_address_del(struct weft *weft, const struct weft_address *address,
		     struct weft_error *error);
int weft_address_walk(struct weft *weft, int (*visit)(const struct weft_address *, void *context),
		      void *context);

/*
 * This limits the ICMP and ICMPv6 errors of all workers together. The default is 1000 a second, and
 * 0 sends none.
 */
void weft_icmp_rate_set(struct weft *weft, uint32_t per_second);
uint32_t weft_icmp_rate_get(struct weft *weft);

WEFT_END_API
