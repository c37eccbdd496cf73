/* SPDX-License-Identifier: BSD-3-Clause */
/* This stage chooses one next hop of an ECMP or failover group, by the packet's flow hash. */
#include "base/vector.h"
#include "iface/group.h"
#include "ip/stage.h"

static void ecmp(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_router *router = context;
	const uint32_t *hashes = weft_flow_hashes(batch, lanes), *slots = router->net.slots;
	uint32_t *adjacency = weft_runner(batch)->adjacency;
	weft_lanes resolved = 0;

	weft_for_each_vector(at, lanes) {
		/* Lanes outside the set read the first slot, and keep their own adjacency. */
		const weft_vector in_set = weft_spread(lanes, at), old = weft_load(&adjacency[at]);
		const weft_vector slot = in_set & ((old - WEFT_ADJ_GROUP) * WEFT_GROUP_SLOTS +
						   weft_load(&hashes[at]) % WEFT_GROUP_SLOTS);
		const weft_vector chosen = weft_collect(n, 0, weft_peek(slots[slot[n]]));

		weft_store(&adjacency[at], (chosen & in_set) | (old & ~in_set));
		resolved |= weft_where((weft_signed)chosen > WEFT_ADJ_NEIGHBOR - 1, at);
	}
	weft_pass_transit(batch, lanes & resolved);
	weft_divert(batch, lanes & ~resolved, WEFT_NODE_RESOLVE);
}

const struct weft_node WEFT_VARIANT(weft_ecmp) = {
	.name = "ecmp",
	.run = ecmp,
	.next = WEFT_TO(RESOLVE) | WEFT_TO(IP_FORWARD) | WEFT_TO(REWRITE),
};
