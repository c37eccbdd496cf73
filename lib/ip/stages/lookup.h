/* SPDX-License-Identifier: BSD-3-Clause */
/* What the two lookup stages share. */
#pragma once

#include "fib/lookup.h"
#include "ip/stage.h"

/* Finds each lane's next hop. Those that are not yet one neighbour go to resolve. */
static __rte_always_inline void weft_route_lanes(const struct weft_net *net,
						 struct weft_batch *batch, weft_lanes lanes,
						 bool is_ip6)
{
	struct weft_net_worker *columns = weft_columns(net, batch);
	const size_t offset = WEFT_L3 + (is_ip6 ? WEFT_IP6_DESTINATION : WEFT_IP4_DESTINATION);
	const struct weft_fib_keys keys = {columns->block[is_ip6], batch->frame, offset};
	uint32_t *next_hop = weft_runner(batch)->next_hop;
	/* IPv4 goes first, and all lanes start at one node, so it spoils no lane's next hop. */
	const weft_lanes direct =
		is_ip6 ? weft_fib_lookup_ip6(net->fib6, keys, lanes, next_hop, WEFT_HOP_NEIGHBOR)
		       : weft_fib_lookup_ip4(net->fib4, keys, lanes, next_hop, WEFT_HOP_NEIGHBOR);

	weft_pass_transit(batch, columns, direct, is_ip6);
	weft_divert(batch, lanes & ~direct, WEFT_NODE_RESOLVE);
}
