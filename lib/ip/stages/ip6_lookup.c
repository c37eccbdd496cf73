/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage looks up the destination of IPv6 packets in the FIB, to find their adjacency. Batches
 * and lanes are explained in doc/architecture.md, and WEFT_VARIANT in base/variant.h.
 */
#include "ip/stages/lookup.h"

static void ip6_lookup(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_route_lanes(router, batch, lanes, true);
}

const struct weft_node WEFT_VARIANT(weft_ip6_lookup) = {
	.name = "ip6-lookup",
	.run = ip6_lookup,
	.next = WEFT_TO(ECMP) | WEFT_TO(TUNNEL_INPUT) | WEFT_TO(RESOLVE) | WEFT_TO(IP_FORWARD) |
		WEFT_TO(REWRITE),
};
