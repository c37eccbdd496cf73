/* SPDX-License-Identifier: BSD-3-Clause */
/* Addresses each frame to its next hop, and picks its port. */
#include <rte_ip.h>

#include "base/vector.h"
#include "net/stage.h"

static __rte_always_inline struct weft_hop read_hop(const struct weft_hop *hop)
{
	const uint64_t rest = weft_observe(hop->rest.word);

	return (struct weft_hop){__atomic_load_n(&hop->first_bytes, __ATOMIC_RELAXED),
				 .rest.word = rest};
}

/* Returns the next hop's limit and port. Whole aligned words, as narrower stores are far slower. */
static __rte_always_inline uint32_t write_macs(uint8_t *frame, struct weft_hop hop)
{
	memcpy(frame, &hop.first_bytes, sizeof(hop.first_bytes));
	memcpy(frame + sizeof(hop.first_bytes), &hop.rest.last_bytes, sizeof(hop.rest.last_bytes));
	return hop.rest.word >> 32;
}

/* As with a default route, or on a link with one neighbour. */
static __rte_always_inline bool share_one_hop(const uint32_t *next_hop, weft_lanes lanes)
{
	const uint32_t first = next_hop[weft_first_lane(lanes)];

	weft_for_each_vector(at, lanes)
		if (weft_where(weft_load(&next_hop[at]) != first, at) & lanes)
			return false;
	return true;
}

/* Only its source may fragment an IPv6 packet (RFC 8200 4.5). */
static bool may_fragment(const struct weft_batch *batch, const uint8_t *ip)
{
	if (weft_is_ip4(ip))
		return !(weft_get16(ip + WEFT_IP4_FRAGMENT) & RTE_IPV4_HDR_DF_FLAG);
	return batch->port == WEFT_NO_PORT;
}

/* Sees to the lanes that need more than their MAC addresses, and returns the others. */
static __rte_noinline weft_lanes sort_out(struct weft_net *net, struct weft_batch *batch,
					  weft_lanes lanes, weft_lanes over_limit)
{
	struct weft_net_worker *columns = weft_columns(net, batch);
	const weft_lanes to_segment = lanes & weft_runner(batch)->to_segment;
	weft_lanes waiting = weft_hold_followers(net, batch, lanes), tagged = 0, too_big = 0;

	weft_for_each_lane(lane, (weft_observe(net->vlan_count) ? lanes : over_limit | to_segment) &
					 ~waiting) {
		const uint32_t hop = weft_runner(batch)->next_hop[lane];
		const uint16_t limit = weft_observe(net->hops[hop].rest.limit);
		const weft_lanes self = weft_bit(lane);

		/* The second case: it was resolved just now, after its frame was written. */
		if (!limit || ((over_limit & self) && batch->length[lane] <= limit)) {
			waiting |= self;
			continue;
		}
		if ((over_limit & ~to_segment & self) &&
		    !may_fragment(batch, batch->frame[lane] + WEFT_L3)) {
			weft_reject(net, batch, self, WEFT_DROP_TOO_BIG, limit - WEFT_L3);
			too_big |= self;
			continue;
		}
		columns->limit[lane] = limit;
		columns->vlan[lane] = net->ifaces[weft_hop_iface(net, hop)].vlan;
		tagged |= columns->vlan[lane] ? self : 0;
	}
	lanes &= ~(waiting | too_big);
	weft_pass(batch, waiting, WEFT_NODE_HOLD);
	weft_offer(batch, lanes, WEFT_NODE_EGRESS);
	weft_pass(batch, tagged, WEFT_NODE_VLAN_OUTPUT);
	weft_pass_to_cut(batch, lanes & (over_limit | to_segment) & ~tagged);
	return lanes & ~(over_limit | to_segment | tagged);
}

static void rewrite(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct weft_net *net = context;
	const struct weft_hop *hops = net->hops;
	const uint32_t *next_hop = weft_runner(batch)->next_hop;
	uint32_t *exits = weft_columns(net, batch)->exits;
	weft_lanes over_limit = 0;

	if (share_one_hop(next_hop, lanes)) {
		const struct weft_hop hop = read_hop(&hops[next_hop[weft_first_lane(lanes)]]);

		weft_map_lanes(lane, lanes, write_macs(batch->frame[lane], hop));
		weft_for_each_vector(at, lanes)
			weft_store(&exits[at], (weft_vector){0} + (uint32_t)(hop.rest.word >> 32));
	} else {
		weft_map_lanes(lane, lanes,
			       exits[lane] = write_macs(batch->frame[lane],
							read_hop(&hops[next_hop[lane]])));
	}
	weft_for_each_lane(lane, weft_runner(batch)->pending[WEFT_NODE_TRANSMIT])
		exits[lane] = batch->egress[lane] << 16; /* a hook has redirected it */
	/* A next hop that cannot be used has a limit of 0, so one comparison finds all that is
	 * unusual. */
	weft_for_each_vector(at, lanes) {
		const weft_vector words = weft_load(&exits[at]);

		over_limit |= weft_where((weft_signed)weft_load(&batch->length[at]) >
						 (weft_signed)(words & 0xffff),
					 at);
		weft_store_byte(&batch->egress[at], words, 2);
	}
	over_limit &= lanes;
	if (unlikely(over_limit || weft_runner(batch)->to_segment ||
		     weft_observe(net->vlan_count) || weft_columns(net, batch)->held.count))
		lanes = sort_out(net, batch, lanes, over_limit);
	weft_offer(batch, lanes, WEFT_NODE_EGRESS);
	weft_pass(batch, lanes, WEFT_NODE_TRANSMIT);
}

const struct weft_node WEFT_VARIANT(weft_rewrite) = {
	.name = "rewrite",
	.run = rewrite,
	.next = WEFT_TO(HOLD) | WEFT_TO(EGRESS),
};
