/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Frames for any interface that is not a port come here. Those for a VLAN get its 802.1Q tag, and
 * already have room for it if they came in tagged. Frames for a bond, bridge or tunnel go on to
 * interface-output.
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
 * Tags the frames, and returns the lanes that had room. The mbuf then starts four bytes before
 * `frame`, and `length` leaves out the tag, so the IP header keeps its offset.
 */
static __rte_always_inline weft_lanes push_tags(struct weft_batch *batch, weft_lanes lanes)
{
	const weft_lanes failed = make_room(batch, lanes & ~weft_marks(batch)->tag_in_place);
	struct weft_runner *runner = weft_runner(batch);
	uint32_t tags[WEFT_LANES];

	weft_for_each_vector(at, lanes) {
		const weft_vector output = weft_load(&runner->output[at].word);

		/* The tag is 0x8100, and then `output.vlan` in network byte order. */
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
	/* The upper half of an `output` is the VLAN id, or 0. */
	const weft_lanes tagged =
		weft_where_above(&weft_runner(batch)->output->word, lanes, UINT16_MAX);

	/* Frames that leave untagged give up the room of the tag that they came with. */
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
