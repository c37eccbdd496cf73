/* SPDX-License-Identifier: BSD-3-Clause */
/* Interfaces, the links under them, and their addresses. */
#pragma once

#include <weft/interface.h>

#include "base/error.h"

/* A port's interface has the port's index; VLANs follow. */
#define WEFT_MAX_IFACES (WEFT_MAX_PORTS + WEFT_MAX_VLANS)
#define WEFT_NO_IFACE UINT16_MAX

struct weft_net;

/* What the router knows of a port. */
struct weft_link_state {
	struct weft_mac mac; /* zeros until the device has been probed */
	uint16_t mtu;
	bool up;
	bool promiscuous;
};

struct weft_link {
	struct weft_link_state state;
	struct weft_ip link_local; /* from the MAC address; its VLANs share both */
	uint16_t *vlans; /* interfaces by VLAN id, 0 for none; NULL before the first */
};

struct weft_addresses {
	unsigned count;
	struct weft_iface_address {
		struct weft_prefix prefix;
		bool routeless;
	} list[];
};

/* Never freed, so that a queued packet may hold the index of one that has gone. */
struct weft_iface {
	struct weft_addresses *addresses; /* replaced under RCU; NULL for none */
	uint16_t vlan;
	uint8_t port;
	char name[WEFT_NAME_SIZE]; /* "" if not in use */
};

/* Returns the index, or fails. */
int weft_iface_find(const struct weft_net *net, const char *name, struct weft_error *error);

int weft_iface_add_port(struct weft_net *net, unsigned port, const char *name,
			struct weft_error *error);
int weft_iface_add_vlan(struct weft_net *net, const struct weft_vlan *vlan,
			struct weft_error *error);
/* With all that refers to it: for a port, its VLANs too. */
void weft_iface_del(struct weft_net *net, unsigned index);
void weft_link_update(struct weft_net *net, unsigned port, const struct weft_link_state *state);

int weft_iface_address_add(struct weft_net *net, unsigned iface,
			   const struct weft_iface_address *added, struct weft_error *error);
int weft_iface_address_del(struct weft_net *net, unsigned iface, const struct weft_prefix *address,
			   struct weft_error *error);
void weft_iface_address_flush(struct weft_net *net, unsigned iface);
/* The interface with the longest subnet that holds `ip`, or WEFT_NO_IFACE. */
unsigned weft_iface_towards(const struct weft_net *net, const struct weft_ip *ip);

/* These two serve workers as well. */
bool weft_iface_owns(const struct weft_net *net, unsigned iface, const struct weft_ip *ip);
/* The address to speak from, to a peer behind the interface. Zeros if the router has none. */
struct weft_ip weft_iface_source(const struct weft_net *net, unsigned iface,
				 const struct weft_ip *peer);
