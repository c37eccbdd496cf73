/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends frames that already have their MAC addresses, by the interface in their lane. */
#include "ip/stage.h"

static void link_output(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	struct weft_net_worker *columns = weft_columns(net, batch);

	weft_for_each_lane(lane, lanes) {
		const struct weft_iface *iface = &net->ifaces[weft_runner(batch)->iface[lane]];
		const struct weft_link_state *link = &net->links[iface->port].state;
		const weft_lanes self = weft_bit(lane);
		struct rte_mbuf *mbuf = batch->mbuf[lane];

		if (!link->up) {
			weft_drop(batch, self, WEFT_DROP_LINK_DOWN);
			continue;
		}
		/* The application's frames may bring a tag of their own. */
		if (mbuf->pkt_len > (unsigned)link->mtu + WEFT_L3 + RTE_VLAN_HLEN ||
		    rte_pktmbuf_linearize(mbuf) != 0) {
			weft_drop(batch, self, WEFT_DROP_TOO_BIG);
			continue;
		}
		weft_fit(batch, lane, mbuf->pkt_len);
		weft_runner(batch)->to_segment &= ~self;
		batch->egress[lane] = iface->port;
		columns->vlan[lane] = iface->vlan;
		columns->limit[lane] = UINT16_MAX;
		weft_offer(batch, self, WEFT_NODE_EGRESS);
		weft_pass(batch, self, iface->vlan ? WEFT_NODE_VLAN_OUTPUT : WEFT_NODE_TRANSMIT);
	}
}

const struct weft_node weft_link_output = {
	.name = "link-output",
	.run = link_output,
	.next = WEFT_TO(EGRESS),
};
