/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage assigns tagged frames to their VLAN's interface. The tag stays in the mbuf, and only
 * the `frame` and `length` columns skip it, so a packet that leaves tagged again is never moved.
 */
#include "iface/lanes.h"

static const uint16_t no_vlans[RTE_ETHER_MAX_VLAN_ID + 1];

/*
 * Handles frames whose VLAN is unknown or down. Returns the priority-tagged lanes, which stay on
 * the parent interface.
 */
static __rte_noinline weft_lanes slow_path(struct weft_batch *batch, weft_lanes lanes,
					   const struct weft_iface *port, const uint32_t *entries)
{
	weft_lanes on_port = 0;

	weft_for_each_lane(lane, lanes) {
		const weft_lanes self = weft_bit(lane);

		if (batch->length[lane] < WEFT_L3 + RTE_VLAN_HLEN) {
			weft_drop(batch, self, WEFT_DROP_RUNT);
		} else if (entries[lane]) {
			weft_runner(batch)->iface[lane] = entries[lane] & WEFT_VLAN_IFACE;
			weft_drop(batch, self, WEFT_DROP_IFACE_DOWN);
		} else if (weft_get16(batch->frame[lane] + WEFT_L3) & RTE_ETHER_MAX_VLAN_ID) {
			weft_drop(batch, self, WEFT_DROP_UNKNOWN_VLAN);
		} else if (weft_observe(port->moving)) {
			weft_drop(batch, self, WEFT_DROP_IFACE_DOWN);
		} else { /* A tag with id 0 carries only a priority. */
			batch->frame[lane] += RTE_VLAN_HLEN;
			batch->length[lane] -= RTE_VLAN_HLEN;
			on_port |= self;
		}
	}
	return on_port;
}

static void vlan_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	const struct weft_iface *parent = &net->ifaces[weft_common_iface(batch, lanes)];
	const uint16_t *vlans = weft_observe(parent->vlans) ?: no_vlans;
	struct weft_runner *runner = weft_runner(batch);
	struct weft_marks *marks = &runner->marks;
	weft_lanes known = 0, in_vrf = 0, ip4 = 0, ip6 = 0;
	uint32_t entries[WEFT_LANES];

	weft_for_each_vector(at, lanes) {
		weft_vector words[4];

		/* The first word then holds the tag's priority and id, and the inner EtherType. */
		weft_transpose(&batch->frame[at], WEFT_L3, words);
		weft_store(&entries[at], weft_field(words[0], 0, 2) & RTE_ETHER_MAX_VLAN_ID);
		ip4 |= weft_where(words[0] >> 16 == RTE_BE16(RTE_ETHER_TYPE_IPV4), at);
		ip6 |= weft_where(words[0] >> 16 == RTE_BE16(RTE_ETHER_TYPE_IPV6), at);
	}
	weft_for_each_vector(at, lanes) {
		/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): the loop above set them. */
		const weft_vector entry = weft_collect(lane, at, weft_peek(vlans[entries[lane]]));
		const weft_signed length = (weft_signed)weft_load(&batch->length[at]);
		const weft_vector good = weft_spread(lanes, at) &
					 (weft_vector)(((weft_signed)entry > 0) &
						       (WEFT_VLAN_DOWN > (weft_signed)entry) &
						       (length > WEFT_L3 + RTE_VLAN_HLEN - 1));

		weft_store(&entries[at], entry);
		weft_store(&batch->length[at], (weft_vector)length - (good & RTE_VLAN_HLEN));
		weft_advance(&batch->frame[at], good & RTE_VLAN_HLEN);
		weft_store_nonzero(&runner->iface[at], entry & good & WEFT_VLAN_IFACE);
		known |= weft_where((weft_signed)good, at);
		in_vrf |= weft_where((weft_signed)entry > WEFT_VLAN_IFACE, at);
	}
	weft_map_lanes(lane, known,
		       weft_count_packet(&runner->traffic[runner->iface[lane]].rx_packets,
					 batch->length[lane]));
	lanes = likely(known == lanes) ? known
				       : known | slow_path(batch, lanes & ~known, parent, entries);
	marks->tag_in_place |= lanes;
	marks->rx_virtual |= known;
	marks->in_vrf = (marks->in_vrf & ~known) | (in_vrf & known);
	weft_offer(batch, known, WEFT_NODE_IFACE_INGRESS);
	weft_pass(batch, lanes & ip4, WEFT_NODE_IP4_INPUT);
	weft_pass(batch, lanes & ip6, WEFT_NODE_IP6_INPUT);
	weft_pass_non_ip(batch, lanes & ~(ip4 | ip6));
}

const struct weft_node WEFT_VARIANT(weft_vlan_input) = {
	.name = "vlan-input",
	.run = vlan_input,
	.next = WEFT_TO(IFACE_INGRESS),
};
