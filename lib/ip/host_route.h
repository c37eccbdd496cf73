/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A resolved neighbour has a host route in the FIB, so a connected host costs one lookup. The host
 * route exists only while the best real route to that address leads to the neighbour's link. It
 * therefore never changes where a packet goes, and nobody can attract traffic by answering ARP.
 */
#pragma once

#include "ip/rib.h"

/* Call it when a neighbour has been resolved, or is no longer in the neighbour table. */
void weft_host_route_announce(struct weft_rib *rib, const struct weft_ip *ip, bool present);
/* Call it after the routes of a prefix have changed. */
void weft_host_routes_follow(struct weft_rib *rib, const struct weft_prefix *prefix);
