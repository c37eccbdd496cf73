/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the next hop of IPv6 packets. */
#include "fib/lookup.h"
#include "net/stages/lookup.h"

static void ip6_lookup(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	uint32_t *next_hop = weft_runner(batch)->next_hop;

	weft_fib_lookup_frames(net->fib6, batch->frame, WEFT_L3 + WEFT_IP6_DESTINATION, lanes,
			       next_hop);

	const weft_lanes plain = weft_with_neighbor(next_hop, lanes);
	weft_pass(batch, plain, WEFT_NODE_IP6_FORWARD);
	weft_pass(batch, lanes & ~plain, WEFT_NODE_RESOLVE);
}

const struct weft_node WEFT_VARIANT(weft_ip6_lookup) = {
	.name = "ip6-lookup",
	.run = ip6_lookup,
	.next = WEFT_TO(RESOLVE) | WEFT_TO(IP6_FORWARD),
};
