/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the frames that are for this station, and splits them by type. */
#include "base/vector.h"
#include "ip/stage.h"

static __rte_noinline void classify_one_by_one(struct weft_batch *batch, weft_lanes lanes,
					       weft_lanes ours, weft_lanes *flooded)
{
	weft_for_each_lane(lane, lanes) {
		const uint8_t *frame = batch->frame[lane];
		const bool to_group = frame[0] & RTE_ETHER_GROUP_ADDR;

		*flooded |= (weft_lanes)to_group << lane;
		if (batch->length[lane] < WEFT_L3)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_RUNT);
		else if (!to_group && !(ours & weft_bit(lane)))
			weft_drop(batch, weft_bit(lane), WEFT_DROP_OTHER_MAC);
		else if (weft_get16(frame + WEFT_ETH_TYPE) == RTE_ETHER_TYPE_VLAN)
			weft_pass(batch, weft_bit(lane), WEFT_NODE_VLAN_INPUT);
		else
			weft_pass_by_type(batch, lane);
	}
}

static void eth_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	const struct weft_link_state *link = &net->links[batch->port].state;
	weft_lanes ours = 0, ip4 = 0, ip6 = 0, *flooded = &weft_columns(net, batch)->flooded;
	uint32_t mac[2] = {0}, care[2] = {RTE_ETHER_GROUP_ADDR, 0};

	if (!link->promiscuous) {
		memcpy(mac, &link->mac, sizeof(link->mac));
		memset(care, 0xff, sizeof(link->mac));
	}
	weft_for_each_vector(at, lanes) {
		weft_vector words[4];

		weft_transpose(&batch->frame[at], 0, words);

		const weft_vector other =
			((words[0] ^ mac[0]) & care[0]) | ((words[1] ^ mac[1]) & care[1]);
		const weft_vector type = words[3] & 0xffff;

		ours |= weft_where(other == 0, at);
		ip4 |= weft_where(type == RTE_BE16(RTE_ETHER_TYPE_IPV4), at);
		ip6 |= weft_where(type == RTE_BE16(RTE_ETHER_TYPE_IPV6), at);
	}
	ours &= lanes;
	*flooded = 0;
	weft_pass(batch, ours & ip4, WEFT_NODE_IP4_INPUT);
	weft_pass(batch, ours & ip6, WEFT_NODE_IP6_INPUT);
	lanes &= ~(ours & (ip4 | ip6));
	if (lanes)
		classify_one_by_one(batch, lanes, ours, flooded);
}

const struct weft_node WEFT_VARIANT(weft_eth_input) = {
	.name = "eth-input",
	.run = eth_input,
	.next = WEFT_TO(VLAN_INPUT) | WEFT_TO(ARP) | WEFT_TO(IP4_INPUT) | WEFT_TO(IP6_INPUT),
};
