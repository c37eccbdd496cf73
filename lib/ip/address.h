/* SPDX-License-Identifier: BSD-3-Clause */
/* The addresses of interfaces, and the routes that come with them. */
#pragma once

#include "ip/router.h"

int weft_addresses_add(struct weft_router *router, unsigned iface,
		       const struct weft_iface_address *added, struct weft_error *error);
int weft_addresses_del(struct weft_router *router, unsigned iface,
		       const struct weft_prefix *address, struct weft_error *error);
void weft_addresses_flush(struct weft_router *router, unsigned iface);

/* An interface takes its addresses along to another VRF. If their routes fail, it loses them all.
 */
void weft_addresses_leave_vrf(struct weft_router *router, unsigned iface);
int weft_addresses_enter_vrf(struct weft_router *router, unsigned iface, struct weft_error *error);

/*
 * Returns the address to send from, to a peer behind an interface. It is all zeros if the router
 * has none. Workers may call it.
 */
struct weft_ip weft_source_address(const struct weft_router *router, unsigned iface,
				   const struct weft_ip *peer);
