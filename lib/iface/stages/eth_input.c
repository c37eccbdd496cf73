/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage checks the destination MAC address of frames, and dispatches them by EtherType. All
 * the lanes of one call came in by the same interface.
 */
#include "iface/lanes.h"

/* Returns the lanes whose destination and VLAN are in an interface's `virtual_macs`. */
static weft_lanes to_virtual_macs(const struct weft_batch *batch, weft_lanes lanes,
				  const uint64_t *macs)
{
	weft_lanes found = 0;

	weft_for_each_lane(lane, macs ? lanes : 0) {
		const uint8_t *frame = batch->frame[lane];
		const bool tagged = weft_get16(frame + WEFT_ETH_TYPE) == RTE_ETHER_TYPE_VLAN;
		const uint16_t vlan =
			tagged ? weft_get16(frame + WEFT_L3) & RTE_ETHER_MAX_VLAN_ID : 0;

		found |= (weft_lanes)weft_virtual_macs_have(macs, frame, vlan) << lane;
	}
	return found;
}

/*
 * Handles runts, unknown EtherTypes, and frames for other MAC addresses. Returns the broadcast and
 * multicast frames that are IP or tagged.
 */
static __rte_noinline weft_lanes slow_path(struct weft_batch *batch, weft_lanes lanes,
					   const struct weft_iface *iface, weft_lanes known_types)
{
	weft_lanes *to_group = &weft_marks(batch)->to_group, runts = 0;

	weft_for_each_lane(lane, lanes) {
		*to_group |= (weft_lanes)(batch->frame[lane][0] & RTE_ETHER_GROUP_ADDR) << lane;
		runts |= (weft_lanes)(batch->length[lane] < WEFT_L3) << lane;
	}
	weft_drop(batch, runts, WEFT_DROP_RUNT);
	lanes &= ~runts;
	weft_pass_non_ip(batch, lanes & ~known_types);
	lanes &= known_types;

	const weft_lanes ours =
		*to_group | to_virtual_macs(batch, lanes, weft_observe(iface->virtual_macs));

	weft_drop(batch, lanes & ~ours, WEFT_DROP_OTHER_MAC);
	return lanes & ours;
}

static void eth_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_iface *ifaces = context;
	const struct weft_iface *iface = &ifaces[weft_common_iface(batch, lanes)];
	const union weft_link_state link = weft_iface_link(iface);
	/* A promiscuous port compares only the group bit of the destination. */
	const uint64_t care = link.promiscuous ? RTE_ETHER_GROUP_ADDR : weft_first_bits(48);
	const uint64_t mac = link.promiscuous ? 0 : link.word;
	weft_lanes ours = 0, ip4 = 0, ip6 = 0, tagged = 0;

	weft_for_each_vector(at, lanes) {
		weft_vector words[4];

		weft_transpose(&batch->frame[at], 0, words);

		const weft_vector other =
			((words[0] ^ (uint32_t)mac) & (uint32_t)care) |
			((words[1] ^ (uint32_t)(mac >> 32)) & (uint32_t)(care >> 32));
		const weft_vector type = words[3] & 0xffff;

		ours |= weft_where(other == 0, at);
		ip4 |= weft_where(type == RTE_BE16(RTE_ETHER_TYPE_IPV4), at);
		ip6 |= weft_where(type == RTE_BE16(RTE_ETHER_TYPE_IPV6), at);
		tagged |= weft_where(type == RTE_BE16(RTE_ETHER_TYPE_VLAN), at);
	}

	const weft_lanes known_types = ip4 | ip6 | tagged;
	weft_lanes accepted = lanes & ours & known_types;

	if (unlikely(accepted != lanes))
		accepted |= slow_path(batch, lanes & ~accepted, iface, known_types);
	if (unlikely(weft_observe(iface->moving))) {
		weft_drop(batch, accepted & ~tagged, WEFT_DROP_IFACE_DOWN);
		accepted &= tagged;
	}
	if (unlikely(weft_observe(iface->vrf)))
		weft_marks(batch)->in_vrf |= lanes;
	weft_pass(batch, accepted & ip4, WEFT_NODE_IP4_INPUT);
	weft_pass(batch, accepted & ip6, WEFT_NODE_IP6_INPUT);
	weft_pass(batch, accepted & tagged, WEFT_NODE_VLAN_INPUT);
}

const struct weft_node WEFT_VARIANT(weft_eth_input) = {
	.name = "eth-input",
	.run = eth_input,
	.next = WEFT_TO(VLAN_INPUT) | WEFT_TO(NON_IP) | WEFT_TO(IP4_INPUT) | WEFT_TO(IP6_INPUT),
};
