/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage adds the 802.1Q tag to frames that leave by a VLAN; those that came in tagged already
 * have room for it. Frames for a bond, bridge or tunnel go on to interface-output.
 */
#include "base/vector.h"
#include "iface/stage.h"

/* Makes the mbufs of lanes start four bytes before their frames. Returns those without headroom. */
static weft_lanes make_room(struct weft_batch *batch, weft_lanes lanes)
{
	weft_lanes failed = 0;

	weft_for_each_lane(lane, lanes)
		if (unlikely(!rte_pktmbuf_prepend(batch->mbuf[lane], RTE_VLAN_HLEN)))
			failed |= weft_bit(lane);
	return failed;
}

static __rte_always_inline void tag(struct weft_runner *runner, size_t lane, const uint32_t *tags)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): every lane of the set has a tag. */
	weft_push_word(runner->batch.frame[lane], tags[lane]);
	weft_count_packet(&runner->traffic[runner->output[lane].iface].tx_packets,
			  runner->batch.length[lane]);
}

/*
 * Tags the frames, and returns the lanes that had room. Their `frame` and `length` columns skip
 * four bytes, as after vlan-input.
 */
static __rte_always_inline weft_lanes push_tags(struct weft_batch *batch, weft_lanes lanes)
{
	const weft_lanes failed = make_room(batch, lanes & ~weft_marks(batch)->tag_in_place);
	struct weft_runner *runner = weft_runner(batch);
	uint32_t tags[WEFT_LANES];

	weft_for_each_vector(at, lanes) {
		const weft_vector output = weft_load(&runner->output[at].word);

		weft_store(&tags[at], RTE_BE16(RTE_ETHER_TYPE_VLAN) |
					      weft_pick(output, WEFT_ZERO, WEFT_ZERO, 3, 2));
	}
	if (unlikely(failed))
		weft_drop(batch, failed, WEFT_DROP_NO_BUFFER);
	lanes &= ~failed;
	weft_map_lanes(lane, lanes, tag(runner, lane, tags));
	weft_marks(batch)->tag_in_place |= lanes;
	return lanes;
}

/* Handles the interfaces that have no port of their own, and the VLANs on them. */
static __rte_noinline void output_stacked(struct weft_batch *batch, weft_lanes lanes)
{
	const weft_lanes tagged =
		weft_where_above(&weft_runner(batch)->output->word, lanes, UINT16_MAX);

	weft_skip_tags(batch, lanes & ~tagged);
	weft_pass_or_cut(batch, (lanes & ~tagged) | push_tags(batch, tagged),
			 WEFT_NODE_IFACE_OUTPUT);
}

static void vlan_output(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	const weft_lanes stacked = lanes & weft_where_byte(batch->egress, WEFT_NO_PORT);

	if (unlikely(stacked))
		output_stacked(batch, stacked);
	weft_pass_to_port(batch, push_tags(batch, lanes & ~stacked));
}

const struct weft_node WEFT_VARIANT(weft_vlan_output) = {
	.name = "vlan-output",
	.run = vlan_output,
	.next = WEFT_TO(GSO) | WEFT_TO(FRAGMENT) | WEFT_TO(IFACE_OUTPUT) | WEFT_TO(TRANSMIT),
};
