/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage decides who gets an interface's frames. As in Linux, its VLANs come first, then its
 * master, and then the interface itself. A port skips this stage unless it, or one of its VLANs, is
 * in a bond or bridge.
 */
#include "iface/lanes.h"

/*
 * Takes the tag off the frames of VLANs that have a master, or of all VLANs if the parent has one.
 * Returns those lanes. vlan-input handles the others later, and faster.
 */
static weft_lanes take_vlans(const struct weft_net *net, struct weft_batch *batch, weft_lanes lanes,
			     const uint16_t *vlans, bool all)
{
	weft_lanes taken = 0;

	weft_for_each_lane(lane, lanes) {
		const uint8_t *frame = batch->frame[lane];

		if (weft_get16(frame + WEFT_ETH_TYPE) != RTE_ETHER_TYPE_VLAN ||
		    batch->length[lane] < WEFT_L3 + RTE_VLAN_HLEN)
			continue;

		const unsigned id = weft_get16(frame + WEFT_L3) & RTE_ETHER_MAX_VLAN_ID;
		const unsigned index = weft_observe(vlans[id]) & WEFT_VLAN_IFACE;
		if (!index || !(all || weft_observe(net->ifaces[index].master_node)))
			continue;
		weft_runner(batch)->iface[lane] = index;
		batch->frame[lane] += RTE_VLAN_HLEN;
		batch->length[lane] -= RTE_VLAN_HLEN;
		taken |= weft_bit(lane);
	}
	weft_marks(batch)->tag_in_place |= taken;
	weft_strip_tags(batch, taken);
	weft_forget_headers(batch, taken);
	weft_for_each_lane(lane, taken)
		if (unlikely(batch->length[lane] < WEFT_MIN_FRAME &&
			     batch->length[lane] >= WEFT_MIN_FRAME - RTE_VLAN_HLEN))
			weft_fit(batch, lane, batch->length[lane]);
	weft_pass(batch, taken, WEFT_NODE_IFACE_RECEIVE);
	return taken;
}

static void iface_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;

	while (lanes) {
		const struct weft_iface *iface = &net->ifaces[weft_common_iface(batch, lanes)];
		const uint16_t *vlans = weft_observe(iface->vlans);
		const unsigned node = weft_observe(iface->master_node);
		weft_lanes group = weft_same_ingress(batch, lanes);

		lanes &= ~group;
		if (vlans && (node || weft_observe(iface->taken_vlans)))
			group &= ~take_vlans(net, batch, group, vlans, node);
		if (!node) {
			/* eth-input serves one interface at a time, so the others must wait. */
			weft_pass(batch, group, WEFT_NODE_ETH_INPUT);
			weft_pass(batch, lanes, WEFT_NODE_IFACE_INPUT);
			return;
		}
		if (unlikely(weft_observe(iface->moving)))
			weft_drop(batch, group, WEFT_DROP_IFACE_DOWN);
		else
			weft_pass(batch, group, node);
	}
}

const struct weft_node WEFT_VARIANT(weft_iface_input) = {
	.name = "interface-input",
	.run = iface_input,
	.next = WEFT_TO(ETH_INPUT) | WEFT_TO(IFACE_RECEIVE) | WEFT_TO(AGGREGATE_INPUT) |
		WEFT_TO(SWITCH_INPUT),
};
