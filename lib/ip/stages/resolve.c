/* SPDX-License-Identifier: BSD-3-Clause */
/* The next hops that are not yet one neighbour: groups, links, the router itself, and refusals. */
#include "base/flow_hash.h"
#include "iface/group.h"
#include "iface/neighbor.h"
#include "ip/stage.h"

uint32_t weft_resolve_link(const struct weft_net *net, uint32_t hop,
			   const struct weft_ip *destination)
{
	const uint32_t neighbor = weft_neighbor_find(net, weft_hop_iface(net, hop), destination);

	if (!neighbor)
		return hop;

	bool *used = &weft_neighbor_at(net, neighbor)->used;
	if (!__atomic_load_n(used, __ATOMIC_RELAXED)) /* or workers would fight for the line */
		__atomic_store_n(used, true, __ATOMIC_RELAXED);
	return neighbor;
}

uint32_t weft_resolve_hop(const struct weft_net *net, const struct weft_batch *batch, unsigned lane,
			  uint32_t hop)
{
	if (weft_hop_is_group(hop)) {
		const uint32_t hash = weft_flow_hash(batch->frame[lane],
						     batch->mbuf[lane]->data_len, net->hash_seed);

		hop = weft_observe(weft_group_at(net, hop)->slots[hash % WEFT_GROUP_SLOTS]);
	}
	if (!weft_hop_is_link(hop))
		return hop;

	const struct weft_ip destination = weft_ip_destination(batch->frame[lane] + WEFT_L3);
	return weft_resolve_link(net, hop, &destination);
}

enum weft_net_drop weft_hop_refusal(uint32_t hop)
{
	switch (hop) {
	case WEFT_HOP_BLACKHOLE:
		return WEFT_DROP_BLACKHOLE;
	case WEFT_HOP_UNREACHABLE:
		return WEFT_DROP_UNREACHABLE;
	case WEFT_HOP_PROHIBIT:
		return WEFT_DROP_PROHIBITED;
	default:
		return WEFT_DROP_NO_ROUTE;
	}
}

static void resolve(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	uint32_t *next_hop = weft_runner(batch)->next_hop;
	weft_lanes onward = 0, ip4 = 0;

	weft_for_each_lane(lane, lanes) {
		const weft_lanes self = weft_bit(lane);
		const uint32_t hop = next_hop[lane];

		if (hop >= WEFT_HOP_CONNECTED) {
			next_hop[lane] = weft_resolve_hop(net, batch, lane, hop);
			onward |= self;
			ip4 |= weft_is_ip4(batch->frame[lane] + WEFT_L3) ? self : 0;
		} else if (weft_hop_is_ours(hop)) {
			/* A directed broadcast ends here too (RFC 2644). */
			weft_columns(net, batch)->flooded |= hop >= WEFT_HOP_BROADCAST ? self : 0;
			weft_pass_local(batch, self);
		} else {
			weft_reject(net, batch, self, weft_hop_refusal(hop), 0);
		}
	}
	weft_pass_transit(batch, weft_columns(net, batch), ip4, false);
	weft_pass_transit(batch, weft_columns(net, batch), onward & ~ip4, true);
}

const struct weft_node weft_resolve = {
	.name = "resolve",
	.run = resolve,
	.next = WEFT_TO(LOCAL) | WEFT_TO(IP_FORWARD) | WEFT_TO(REWRITE),
};
