/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the next hop of IPv4 packets. */
#include "fib/lookup.h"
#include "net/stages/lookup.h"

static void ip4_lookup(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	const struct weft_direct *direct = &net->fib4->direct;
	const uint8_t *codes = direct->codes;
	const uint32_t *block = weft_columns(net, batch)->block;
	uint32_t *next_hop = weft_runner(batch)->next_hop;

	if (weft_fib_is_large(net->fib4))
		weft_map_lanes(lane, lanes, __builtin_prefetch(&codes[block[lane]]));
	weft_map_lanes(lane, lanes, next_hop[lane] = weft_fib_direct(direct, codes, block[lane]));

	weft_lanes plain = weft_with_neighbor(next_hop, lanes), asking = 0;
	weft_for_each_lane(lane, lanes & ~plain)
		asking |= (weft_lanes)(next_hop[lane] == WEFT_TRIE_NODE) << lane;
	if (unlikely(asking)) {
		weft_fib_lookup_frames(net->fib4, batch->frame, WEFT_L3 + WEFT_IP4_DESTINATION,
				       asking, next_hop);
		plain = weft_with_neighbor(next_hop, lanes);
	}
	weft_pass(batch, plain, WEFT_NODE_IP4_FORWARD);
	weft_pass(batch, lanes & ~plain, WEFT_NODE_RESOLVE);
}

const struct weft_node WEFT_VARIANT(weft_ip4_lookup) = {
	.name = "ip4-lookup",
	.run = ip4_lookup,
	.next = WEFT_TO(RESOLVE) | WEFT_TO(IP4_FORWARD),
};
