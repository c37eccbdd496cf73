/* SPDX-License-Identifier: BSD-3-Clause */
/* These stages are a bond's collector and distributor (IEEE 802.1AX-2014 6.2.3 and 6.2.4). */
#include "bond/bond.h"
#include "iface/lanes.h"

/* Hands LACP and marker frames to the control thread. Returns the lanes that it has dealt with. */
static __rte_noinline weft_lanes take_slow_protocols(const struct weft_bond_member *member,
						     struct weft_batch *batch, weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes) {
		const enum weft_slow_frame kind =
			weft_slow_classify(batch->frame[lane], batch->length[lane]);

		if (kind == WEFT_SLOW_OTHER)
			lanes &= ~weft_bit(lane);
		else if (kind == WEFT_SLOW_MALFORMED ||
			 rte_ring_mp_enqueue_elem(member->inbox, batch->frame[lane],
						  WEFT_LACP_FRAME_SIZE) != 0)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_SLOW_PROTOCOL);
		else
			weft_consume(batch, weft_bit(lane));
	}
	return lanes;
}

static weft_lanes find_slow_protocols(const struct weft_batch *batch, weft_lanes lanes)
{
	weft_lanes slow = 0;

	weft_for_each_vector(at, lanes) {
		weft_vector words[4];

		weft_transpose(&batch->frame[at], 0, words);
		slow |= weft_where((words[3] & 0xffff) == RTE_BE16(RTE_ETHER_TYPE_SLOW), at);
	}
	return slow & lanes;
}

/* Members are ports, so all lanes come from one. One that has just left is not collecting. */
static void bond_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_bonds *bonds = context;
	const struct weft_bond_member *member = &bonds->members[batch->port];
	const struct weft_bond *bond = member->bond;
	const weft_lanes slow =
		bond->config.mode == WEFT_BOND_LACP ? find_slow_protocols(batch, lanes) : 0;

	if (unlikely(slow))
		lanes &= ~take_slow_protocols(member, batch, slow);
	if (unlikely(!(weft_observe(bond->collecting) & weft_bit(batch->port)))) {
		weft_drop(batch, lanes, WEFT_DROP_INACTIVE);
		return;
	}
	weft_set_ingress(batch, lanes, bond->iface);
	weft_pass(batch, lanes, WEFT_NODE_IFACE_RECEIVE);
}

/* ECMP uses the low bits of the hash, so the two choices are independent. */
static void distribute(const struct weft_bond *bond, struct weft_batch *batch, weft_lanes lanes)
{
	const uint32_t ports = weft_observe(bond->distributing);

	if (weft_count_bits(ports) == 1) {
		weft_map_lanes(lane, lanes, batch->egress[lane] = __builtin_ctz(ports));
		return;
	}

	const uint32_t *hashes = weft_flow_hashes(batch, lanes);

	weft_map_lanes(lane, lanes,
		       batch->egress[lane] = weft_peek(bond->slots[hashes[lane] >> 24]));
}

static void bond_output(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_bonds *bonds = context;
	struct weft_runner *runner = weft_runner(batch);

	weft_for_each_group(group, batch, lanes, weft_same_output) {
		const unsigned index = runner->output[weft_first_lane(group)].iface;

		distribute(weft_observe(bonds->net->ifaces[index].state), batch, group);
	}

	const weft_lanes stranded = lanes & weft_where_byte(batch->egress, WEFT_NO_PORT);

	if (unlikely(stranded))
		weft_drop(batch, stranded, WEFT_DROP_LINK_DOWN);
	lanes &= ~stranded;
	runner->marks.tx_virtual &= ~lanes;
	weft_offer(batch, lanes, WEFT_NODE_EGRESS);
	weft_pass(batch, lanes, WEFT_NODE_TRANSMIT);
}

const struct weft_node WEFT_VARIANT(weft_bond_input) = {
	.name = "bond-input",
	.run = bond_input,
	.next = WEFT_TO(IFACE_RECEIVE),
};

const struct weft_node WEFT_VARIANT(weft_bond_output) = {
	.name = "bond-output",
	.run = bond_output,
	.next = WEFT_TO(EGRESS) | WEFT_TO(TRANSMIT),
};
