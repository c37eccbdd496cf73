/* SPDX-License-Identifier: BSD-3-Clause */
/* Interfaces and their addresses. A `dev` is the name of a port or of a VLAN. */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_MAX_VLANS 4096
#define WEFT_MAX_ADDRESSES 256 /* on one interface */

struct weft_vlan {
	const char *name;
	const char *port; /* whose MAC address and MTU it shares */
	unsigned id; /* 1 to 4094 */
	uint64_t reserved[2];
};

int weft_vlan_add(struct weft *weft, const struct weft_vlan *vlan, struct weft_error *error);
/* Its addresses, neighbours and routes go with it. */
int weft_vlan_del(struct weft *weft, const char *name, struct weft_error *error);
int weft_vlan_walk(struct weft *weft, int (*visit)(const struct weft_vlan *, void *context),
		   void *context);

struct weft_address {
	const char *dev;
	struct weft_prefix prefix; /* the address, and the length of its subnet */
	bool automatic; /* in a walk: the link-local address that comes from the MAC address */
	bool routeless; /* it brings no route, even to itself: the caller adds those it wants */
	uint64_t reserved[2];
};

/* Also adds the routes to it and to its subnet. */
int weft_address_add(struct weft *weft, const struct weft_address *address,
		     struct weft_error *error);
int weft_address_del(struct weft *weft, const struct weft_address *address,
		     struct weft_error *error);
int weft_address_walk(struct weft *weft, int (*visit)(const struct weft_address *, void *context),
		      void *context);

/* ICMP and ICMPv6 errors a second, for all workers together. 0 sends none; the default is 1000. */
void weft_icmp_rate_set(struct weft *weft, uint32_t per_second);
uint32_t weft_icmp_rate_get(struct weft *weft);

WEFT_END_API
