/* SPDX-License-Identifier: BSD-3-Clause */
/* This stage takes the frames that are not IP. It passes ARP on, and drops the rest. */
#include "iface/stage.h"

static void eth_check(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;

	weft_strip_tags(batch, lanes);
	weft_for_each_lane(lane, lanes) {
		const union weft_link_state link =
			weft_iface_link(&net->ifaces[weft_runner(batch)->iface[lane]]);
		const uint8_t *frame = batch->frame[lane];

		if (!(frame[0] & RTE_ETHER_GROUP_ADDR) && !link.promiscuous &&
		    memcmp(frame, &link.mac, sizeof(link.mac)) != 0)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_OTHER_MAC);
		else if (weft_get16(frame + WEFT_ETH_TYPE) == RTE_ETHER_TYPE_ARP)
			weft_pass(batch, weft_bit(lane), WEFT_NODE_ARP);
		else
			weft_drop(batch, weft_bit(lane), WEFT_DROP_ETHERTYPE);
	}
}

const struct weft_node weft_eth_check = {
	.name = "eth-check",
	.run = eth_check,
	.next = WEFT_TO(ARP),
};
