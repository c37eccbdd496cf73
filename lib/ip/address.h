/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions manage the addresses of interfaces, and the routes that each address implies. */
#pragma once

#include "ip/router.h"

int weft_addresses_add(struct weft_router *router, unsigned iface,
		       const struct weft_iface_address *added, struct weft_error *error);
int weft_addresses_del(struct weft_router *router, unsigned iface,
		       const struct weft_prefix *address, struct weft_error *error);
/* Moves those of these addresses that the interface has to its front, in this order. */
int weft_addresses_arrange(struct weft_router *router, unsigned iface,
			   const struct weft_prefix *order, unsigned count,
			   struct weft_error *error);
void weft_addresses_flush(struct weft_router *router, unsigned iface);

/*
 * An interface keeps its addresses when it moves to another VRF. If their routes cannot be added
 * there, it loses them all.
 */
void weft_addresses_leave_vrf(struct weft_router *router, unsigned iface);
int weft_addresses_enter_vrf(struct weft_router *router, unsigned iface, struct weft_error *error);

/*
 * Returns the address to send from, to a peer behind an interface. It is all zeros if the router
 * has none. Workers may call it.
 */
struct weft_ip weft_source_address(const struct weft_router *router, unsigned iface,
				   const struct weft_ip *peer);
