/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Moves tagged frames to their VLAN's interface. The tag stays in the mbuf: only the `frame` and
 * `length` columns step over it, so a packet that leaves tagged again is never moved.
 */
#include "base/vector.h"
#include "iface/stage.h"

static const uint16_t no_vlans[RTE_ETHER_MAX_VLAN_ID + 1];

static __rte_always_inline uint32_t word_at(const uint8_t *place)
{
	uint32_t word;

	memcpy(&word, place, sizeof(word));
	return word;
}

/* Handles the tags that name no working VLAN. Returns the lanes that stay on the port. */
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

static __rte_always_inline void enter_vlan(struct weft_runner *runner, size_t lane, uint32_t entry)
{
	const uint32_t length = runner->batch.length[lane] - RTE_VLAN_HLEN;
	const size_t iface = entry & WEFT_VLAN_IFACE;

	runner->batch.frame[lane] += RTE_VLAN_HLEN;
	runner->batch.length[lane] = length;
	runner->iface[lane] = iface;
	weft_count_packet(&runner->traffic[iface].rx_packets, length);
}

static void vlan_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	const uint16_t *vlans = weft_observe(net->ifaces[batch->port].vlans) ?: no_vlans;
	struct weft_marks *marks = weft_marks(batch);
	weft_lanes known = 0, in_vrf = 0, ip4 = 0, ip6 = 0;
	uint32_t entries[WEFT_LANES];

	weft_for_each_vector(at, lanes) {
		/* This word holds the tag's priority and id, and the inner EtherType. */
		const weft_vector word =
			weft_collect(lane, at, word_at(batch->frame[lane] + WEFT_L3));
		const weft_vector id = weft_field(word, 0, 2) & RTE_ETHER_MAX_VLAN_ID;
		const weft_signed entry = (weft_signed)weft_collect(n, 0, weft_peek(vlans[id[n]]));
		const weft_signed length = (weft_signed)weft_load(&batch->length[at]);

		weft_store(&entries[at], (weft_vector)entry);
		known |= weft_where((entry > 0) & (entry < WEFT_VLAN_DOWN) &
					    (length > WEFT_L3 + RTE_VLAN_HLEN - 1),
				    at);
		in_vrf |= weft_where(entry > WEFT_VLAN_IFACE, at);
		ip4 |= weft_where(word >> 16 == RTE_BE16(RTE_ETHER_TYPE_IPV4), at);
		ip6 |= weft_where(word >> 16 == RTE_BE16(RTE_ETHER_TYPE_IPV6), at);
	}
	known &= lanes;
	weft_map_lanes(lane, known, enter_vlan(weft_runner(batch), lane, entries[lane]));
	lanes = likely(known == lanes) ? known
				       : known | slow_path(batch, lanes & ~known,
							   &net->ifaces[batch->port], entries);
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
