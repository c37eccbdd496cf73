/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the next hop of IPv6 packets. */
#include "fib/lookup.h"
#include "net/stages/lookup.h"

static void ip6_lookup(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	struct weft_net_worker *columns = weft_columns(net, batch);
	const struct weft_fib_keys keys = {columns->block[true], batch->frame,
					   WEFT_L3 + WEFT_IP6_DESTINATION};

	weft_pass_routed(batch, columns, lanes,
			 weft_fib_lookup_ip6(net->fib6, keys, lanes, weft_runner(batch)->next_hop,
					     WEFT_HOP_NEIGHBOR),
			 true);
}

const struct weft_node WEFT_VARIANT(weft_ip6_lookup) = {
	.name = "ip6-lookup",
	.run = ip6_lookup,
	.next = WEFT_TO(RESOLVE) | WEFT_TO(IP_FORWARD) | WEFT_TO(REWRITE),
};
