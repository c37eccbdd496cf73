/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage sends frames that already have their MAC addresses, such as ARP replies. They leave by
 * the interface in their `iface` column.
 */
#include "iface/stage.h"

static void link_output(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	struct weft_runner *runner = weft_runner(batch);

	runner->marks.outbound |= lanes;
	runner->marks.to_segment &= ~lanes;
	weft_for_each_lane(lane, lanes) {
		const unsigned index = runner->iface[lane];
		const struct weft_iface *iface = &net->ifaces[index];
		const union weft_link_state link = weft_iface_link(iface);
		const weft_lanes self = weft_bit(lane);
		struct rte_mbuf *mbuf = batch->mbuf[lane];

		batch->egress[lane] = index < WEFT_MAX_PORTS ? index : weft_observe(iface->port);
		runner->output[lane] = (union weft_output){{index, weft_observe(iface->vlan)}};
		runner->marks.tx_virtual |= index < WEFT_MAX_PORTS ? 0 : self;
		/* The application's frames may bring a tag of their own. */
		if (!link.up || weft_observe(iface->loopback)) {
			weft_drop(batch, self, WEFT_DROP_LINK_DOWN);
		} else if (mbuf->pkt_len > (unsigned)link.mtu + WEFT_L3 + RTE_VLAN_HLEN ||
			   rte_pktmbuf_linearize(mbuf) != 0) {
			weft_drop(batch, self, WEFT_DROP_TOO_BIG);
		} else {
			weft_fit(batch, lane, mbuf->pkt_len);
			weft_pass_to_output(batch, self);
		}
	}
}

const struct weft_node weft_link_output = {
	.name = "link-output",
	.run = link_output,
	.next = WEFT_TO(EGRESS),
};
