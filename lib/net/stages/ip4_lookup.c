/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the next hop of IPv4 packets. */
#include "fib/lookup.h"
#include "net/stages/lookup.h"

static void ip4_lookup(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	struct weft_net_worker *columns = weft_columns(net, batch);
	const struct weft_fib_keys keys = {columns->block[false], batch->frame,
					   WEFT_L3 + WEFT_IP4_DESTINATION};

	/* All lanes of a batch start at one node, so none has a next hop yet. */
	weft_pass_routed(batch, columns, lanes,
			 weft_fib_lookup_ip4(net->fib4, keys, lanes, weft_runner(batch)->next_hop,
					     WEFT_HOP_NEIGHBOR),
			 false);
}

const struct weft_node WEFT_VARIANT(weft_ip4_lookup) = {
	.name = "ip4-lookup",
	.run = ip4_lookup,
	.next = WEFT_TO(RESOLVE) | WEFT_TO(IP_FORWARD) | WEFT_TO(REWRITE),
};
