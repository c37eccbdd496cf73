/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The router's own TCP and UDP, and Linux's through the mirror, share their ports with the NAT.
 * This stage gives them connections, so that a mapping of the same port cannot take their answers.
 */
#include "nat/stage.h"

weft_lanes weft_nat_egress(struct weft_batch *batch, weft_lanes lanes, void *nat)
{
	if (likely(batch->port != WEFT_NO_PORT))
		return lanes;

	struct weft_conntrack *tracker = ((struct weft_nat *)nat)->tracker;
	const struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const struct weft_headers *headers = weft_parse(batch, lanes);
	weft_lanes own = 0;

	weft_for_each_lane(lane, lanes & headers->ip4 & headers->has_ports) {
		if (rte_be_to_cpu_16(headers->ports[lane].src) >= WEFT_FIRST_NAT_PORT)
			own |= weft_bit(lane);
	}
	own = weft_conntrack_track(tracker, batch, own, true);
	weft_for_each_lane(lane, own & tracking->states[WEFT_NEW] & ~tracking->connected) {
		const struct weft_flow_key key =
			weft_conntrack_key(tracking, headers, lane, tracking->zones[lane]);
		struct weft_flow *flow;

		/* The packet leaves if this fails, so a full table cannot silence the router. */
		weft_conntrack_create(tracker, batch, lane, &key, NULL, (struct weft_connection){0},
				      &flow);
	}
	return lanes;
}
