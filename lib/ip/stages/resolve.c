/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage handles lookup results other than a neighbour. It finds the neighbour on a connected
 * link, delivers local packets, and drops the packets of routes that discard.
 */
#include "iface/neighbor.h"
#include "ip/stage.h"

uint32_t weft_resolve_link(const struct weft_net *net, uint32_t adjacency,
			   const struct weft_ip *destination)
{
	const uint32_t neighbor =
		weft_neighbor_find(net, weft_adjacency_iface(net, adjacency), destination);

	return neighbor ?: adjacency;
}

unsigned weft_adjacency_refusal(uint32_t adjacency)
{
	switch (adjacency) {
	case WEFT_ADJ_BLACKHOLE:
		return WEFT_DROP_BLACKHOLE;
	case WEFT_ADJ_UNREACHABLE:
		return WEFT_DROP_UNREACHABLE;
	case WEFT_ADJ_PROHIBIT:
		return WEFT_DROP_PROHIBITED;
	default:
		return WEFT_DROP_NO_ROUTE;
	}
}

static void resolve(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct weft_router *router = context;
	uint32_t *adjacencies = weft_runner(batch)->adjacency;
	weft_lanes onward = 0;

	weft_for_each_lane(lane, lanes) {
		const weft_lanes self = weft_bit(lane);
		const uint32_t adjacency = adjacencies[lane];

		if (weft_adjacency_is_link(adjacency)) {
			const struct weft_ip destination =
				weft_ip_destination(batch->frame[lane] + WEFT_L3);

			adjacencies[lane] =
				weft_resolve_link(&router->net, adjacency, &destination);
			onward |= self;
			continue;
		}
		weft_strip_tags(batch, self);
		if (weft_adjacency_is_local(adjacency)) {
			/* A directed broadcast is not forwarded either (RFC 2644). */
			weft_marks(batch)->to_group |= adjacency >= WEFT_ADJ_BROADCAST ? self : 0;
			weft_pass_local(batch, self);
		} else {
			weft_drop_with_error(router, batch, self, weft_adjacency_refusal(adjacency),
					     0);
		}
	}
	weft_pass_transit(batch, onward);
}

const struct weft_node weft_resolve = {
	.name = "resolve",
	.run = resolve,
	.next = WEFT_TO(LOCAL) | WEFT_TO(IP_FORWARD) | WEFT_TO(REWRITE),
};
