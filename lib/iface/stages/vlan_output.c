/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts the 802.1Q tag on. */
#include "ip/stage.h"

static void vlan_output(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	const struct weft_net_worker *columns = weft_columns(net, batch);

	weft_for_each_lane(lane, lanes) {
		const bool fits = batch->length[lane] <= columns->limit[lane] &&
				  !(weft_runner(batch)->to_segment & weft_bit(lane));
		uint8_t *frame = (uint8_t *)rte_pktmbuf_prepend(batch->mbuf[lane], RTE_VLAN_HLEN);

		if (!frame) {
			weft_drop(batch, weft_bit(lane), WEFT_DROP_NO_BUFFER);
			continue;
		}
		memmove(frame, frame + RTE_VLAN_HLEN, WEFT_ETH_TYPE);
		weft_put16(frame + WEFT_ETH_TYPE, RTE_ETHER_TYPE_VLAN);
		weft_put16(frame + WEFT_L3, columns->vlan[lane]);
		weft_refresh(batch, lane);
		if (fits)
			weft_pass(batch, weft_bit(lane), WEFT_NODE_TRANSMIT);
		else
			weft_pass_to_cut(batch, weft_bit(lane));
	}
}

const struct weft_node weft_vlan_output = {
	.name = "vlan-output",
	.run = vlan_output,
	.next = WEFT_TO(GSO) | WEFT_TO(FRAGMENT) | WEFT_TO(TRANSMIT),
};
