/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions translate between the next hops that users configure and adjacencies. */
#pragma once

#include "ip/router.h"

/* Takes a reference to the adjacency of a route in a VRF. Returns it, or fails. */
int weft_nexthop_get(struct weft_router *router, unsigned vrf, const struct weft_route *route,
		     struct weft_error *error);

bool weft_nexthop_uses(const struct weft_net *net, uint32_t adjacency, unsigned iface);
/* Returns a new reference to the adjacency without its paths through an interface, or to none. */
uint32_t weft_nexthop_without(struct weft_net *net, uint32_t adjacency, unsigned iface);

/* Fills in a route's type and next hops, which it stores in `paths`. */
void weft_nexthop_describe(const struct weft_net *net, uint32_t adjacency, struct weft_route *route,
			   struct weft_nexthop paths[WEFT_MAX_NEXTHOPS]);
