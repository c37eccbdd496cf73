/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage receives and counts the frames that a lower interface has handed up, as a port does to
 * its bond. The `iface` column already names the upper interface.
 */
#include "iface/lanes.h"
#include "pipeline/watch.h"

static void iface_receive(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	struct weft_runner *runner = weft_runner(batch);

	runner->marks.rx_virtual |= lanes;
	weft_for_each_group(group, batch, lanes, weft_same_ingress) {
		const unsigned index = weft_common_iface(batch, group);

		if (unlikely(!weft_iface_link(&net->ifaces[index]).up)) {
			weft_drop(batch, group, WEFT_DROP_IFACE_DOWN);
			continue;
		}
		if (unlikely(runner->watched))
			weft_watch_crossing(runner, group, index, false);
		weft_count_lanes(&runner->traffic[index].rx_packets, batch, group);
		weft_offer(batch, group, WEFT_NODE_IFACE_INGRESS);
		weft_pass(batch, group, WEFT_NODE_IFACE_INPUT);
	}
}

const struct weft_node WEFT_VARIANT(weft_iface_receive) = {
	.name = "interface-receive",
	.run = iface_receive,
	.next = WEFT_TO(IFACE_INGRESS),
};
