/* SPDX-License-Identifier: BSD-3-Clause */
/* These public calls search and add flows with the primitives that suit the CPU. */
#include "base/bits.h"
#include "flow_table/table.h"

struct weft_flow *weft_flow_find(struct weft_flow_table *table, const struct weft_flow_key *key,
				 bool *reply)
{
	bool unwanted;

	return (*WEFT_PICK(weft_flow_search_one, table->avx2))(table, key, reply ?: &unwanted);
}

int weft_flow_insert(struct weft_flow_table *table, const struct weft_batch *batch,
		     const struct weft_flow_key *key, const struct weft_flow_key *reply,
		     unsigned timer, const void *state, struct weft_flow **flow)
{
	return (*WEFT_PICK(weft_flow_add, table->avx2))(table, batch, key, reply, timer, state,
							flow);
}

void weft_flow_lookup(struct weft_flow_table *table, struct weft_batch *batch, weft_lanes lanes,
		      const uint16_t *zones, struct weft_flows *flows)
{
	const struct weft_headers *headers = weft_parse(batch, lanes);

	lanes &= (headers->ip4 | headers->ip6) & ~headers->later_fragments;
	(*WEFT_PICK(weft_flow_search, table->avx2))(table, headers, lanes, zones, flows);
}

weft_lanes weft_flow_track(struct weft_flow_table *table, struct weft_batch *batch,
			   weft_lanes lanes, const uint16_t *zones, unsigned timer,
			   struct weft_flows *flows)
{
	const struct weft_headers *headers = weft_parse(batch, lanes);
	weft_lanes inserted = 0;

	lanes &= (headers->ip4 | headers->ip6) & ~headers->later_fragments;
	weft_flow_lookup(table, batch, lanes, zones, flows);
	weft_for_each_lane(lane, flows->found & ~flows->touched)
		weft_flow_touch(table, flows->flow[lane]);
	weft_for_each_lane(lane, lanes & ~flows->found) {
		const struct weft_flow_key key =
			weft_flow_key_of(headers, lane, zones ? zones[lane] : 0);
		struct weft_flow **flow = &flows->flow[lane];
		bool reply = false;

		if (!weft_flow_insert(table, batch, &key, NULL, timer, NULL, flow))
			inserted |= weft_bit(lane);
		else if (!(*flow = weft_flow_find(table, &key, &reply)))
			continue;
		flows->found |= weft_bit(lane);
		flows->replies |= (weft_lanes)reply << lane;
		flows->timer[lane] = weft_flow_get_timer(*flow);
	}
	flows->touched = flows->found;
	return inserted;
}
