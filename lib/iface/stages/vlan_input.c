/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the 802.1Q tag off, and moves the packet to its VLAN's interface. */
#include "ip/stage.h"

static void vlan_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	const uint16_t *vlans = weft_observe(net->links[batch->port].vlans);

	weft_for_each_lane(lane, lanes) {
		uint8_t *frame = batch->frame[lane];
		const unsigned id = weft_get16(frame + WEFT_L3) & RTE_ETHER_MAX_VLAN_ID;
		const unsigned iface = vlans ? weft_observe(vlans[id]) : 0;

		if (batch->length[lane] < WEFT_L3 + RTE_VLAN_HLEN) {
			weft_drop(batch, weft_bit(lane), WEFT_DROP_RUNT);
			continue;
		}
		/* Id 0 carries only a priority: the frame is the port's own. */
		if (id && !iface) {
			weft_drop(batch, weft_bit(lane), WEFT_DROP_UNKNOWN_VLAN);
			continue;
		}
		weft_runner(batch)->iface[lane] = id ? iface : batch->port;
		memmove(frame + RTE_VLAN_HLEN, frame, WEFT_ETH_TYPE);
		rte_pktmbuf_adj(batch->mbuf[lane], RTE_VLAN_HLEN);
		weft_refresh(batch, lane);
		weft_pass_by_type(batch, lane);
	}
}

unsigned weft_vlan_of(const struct weft_batch *batch, unsigned lane)
{
	const struct weft_runner *runner = (const struct weft_runner *)batch;
	const struct weft_net *net = runner->pipeline->slots[WEFT_NODE_VLAN_INPUT].context;

	return runner->iface[lane] < WEFT_MAX_IFACES ? net->ifaces[runner->iface[lane]].vlan : 0;
}

const struct weft_node weft_vlan_input = {
	.name = "vlan-input",
	.run = vlan_input,
	.next = WEFT_TO(ARP) | WEFT_TO(IP4_INPUT) | WEFT_TO(IP6_INPUT),
};
