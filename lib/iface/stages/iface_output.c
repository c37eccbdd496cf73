/* SPDX-License-Identifier: BSD-3-Clause */
/* This stage passes frames to the output node of a bond, bridge or tunnel, and counts them. */
#include "iface/lanes.h"
#include "pipeline/recirculate.h"
#include "pipeline/watch.h"

/* A VLAN's frames have their tag by now, and go on as frames of its parent. */
static void leave_vlans(const struct weft_net *net, struct weft_runner *runner, weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes) {
		const struct weft_iface *vlan = &net->ifaces[runner->output[lane].iface];

		runner->output[lane].word = weft_observe(vlan->parent);
		runner->batch.frame[lane] -= RTE_VLAN_HLEN;
		runner->batch.length[lane] += RTE_VLAN_HLEN;
	}
	runner->marks.tag_in_place &= ~lanes;
}

/*
 * Queues each fragment or segment, so that it comes back in a lane of its own. Those of VLANs have
 * yet to pass their parent's egress hook, so they start at link-output.
 */
static __rte_noinline void requeue(struct weft_runner *runner, weft_lanes lanes,
				   weft_lanes of_vlans)
{
	weft_keep(&runner->batch, lanes, &runner->counters.held);
	weft_for_each_lane(lane, lanes) {
		const unsigned index = runner->output[lane].iface;
		struct weft_injected packet = {
			.iface = index,
			.port = WEFT_NO_PORT,
			.node = of_vlans & weft_bit(lane) ? WEFT_NODE_LINK_OUTPUT
							  : WEFT_NODE_IFACE_OUTPUT,
			.generation = weft_generation(runner->pipeline, index),
			.nesting = weft_nesting_of(runner, lane),
		};

		for (struct rte_mbuf *next = runner->batch.mbuf[lane]; (packet.mbuf = next);) {
			next = runner->marks.frame_lists & weft_bit(lane) ? packet.mbuf->next
									  : NULL;
			if (next)
				packet.mbuf->next = NULL;
			weft_count(&runner->counters.held, next != NULL);
			weft_release(&runner->batch, &packet);
		}
	}
}

static void iface_output(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	struct weft_runner *runner = weft_runner(batch);
	const weft_lanes lists = lanes & runner->marks.frame_lists;
	const weft_lanes of_vlans = lanes & runner->marks.tag_in_place;

	weft_adopt_queued(runner, lanes);
	leave_vlans(net, runner, of_vlans);
	if (unlikely(lists)) {
		/* Later lanes are queued too, so that they do not overtake the fragments. */
		const weft_lanes ahead = weft_first_bits(weft_first_lane(lists));

		requeue(runner, lanes & ~ahead, of_vlans);
		lanes &= ahead;
	}
	if (unlikely(runner->hooked & WEFT_TO(EGRESS)) && (lanes & of_vlans)) {
		weft_pass(batch, lanes & of_vlans, WEFT_NODE_EGRESS);
		weft_pass(batch, lanes, WEFT_NODE_IFACE_OUTPUT);
		return;
	}
	weft_for_each_group(group, batch, lanes, weft_same_output) {
		const unsigned index = runner->output[weft_first_lane(group)].iface;
		const unsigned node = weft_observe(net->ifaces[index].output_node);

		if (unlikely(!node)) {
			weft_drop(batch, group, WEFT_DROP_IFACE_GONE);
			continue;
		}
		if (unlikely(runner->watched))
			weft_watch_crossing(runner, group, index, true);
		weft_count_lanes(&runner->traffic[index].tx_packets, batch, group);
		weft_pass(batch, group, node);
	}
}

const struct weft_node WEFT_VARIANT(weft_iface_output) = {
	.name = "interface-output",
	.run = iface_output,
	.next = WEFT_TO(EGRESS) | WEFT_TO(SWITCH_OUTPUT) | WEFT_TO(AGGREGATE_OUTPUT) |
		WEFT_TO(TUNNEL_OUTPUT),
};
