/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This finds the connection and state of each packet in a batch. Packets that do not change their
 * connection's state are `settled` together, and the rest are tracked one by one. A zone is the VRF
 * in a connection's key.
 */
#include <weft/trace.h>

#include "base/vector.h"
#include "conntrack/packet.h"
#include "conntrack/tcp.h"
#include "ip/stage.h"

const char *const weft_packet_state_names[] = {"new", "established", "related", "invalid",
					       "untracked"};

static __rte_noinline void note_traced(struct weft_conntrack *tracker, struct weft_batch *batch,
				       weft_lanes lanes)
{
	const struct weft_tracking *tracking = weft_tracking(tracker, batch);

	weft_for_each_lane(lane, weft_trace_lanes(batch, weft_still_here(batch, lanes))) {
		const char *state = weft_packet_state_names[weft_state_of(tracking, lane)];
		const struct weft_flow *flow = tracking->flows.flow[lane];

		if (!(tracking->connected >> lane & 1)) {
			weft_trace_note(batch, lane, "state %s, no connection", state);
			continue;
		}

		const struct weft_flow_key key =
			weft_flow_get_key(tracker->connections, flow, false);
		weft_trace_note(batch, lane, "state %s, %s %s > %s %s", state,
				tracking->replies >> lane & 1 ? "reply to" : "connection",
				weft_endpoint_text(&key, WEFT_FLOW_SRC).s,
				weft_endpoint_text(&key, WEFT_FLOW_DST).s,
				weft_connection_states[weft_flow_get_timer(flow)].name);
	}
}

static __rte_noinline void track_each(struct weft_conntrack *tracker, struct weft_batch *batch,
				      weft_lanes lanes, bool outbound)
{
	const struct weft_flows *flows = &weft_tracking(tracker, batch)->flows;
	const struct weft_headers *headers = &weft_runner(batch)->headers;
	const weft_lanes *fast = weft_marks(batch)->fast;
	const weft_lanes resumed = outbound ? ~(fast[false] | fast[true]) : 0;

	weft_for_each_lane(lane, lanes & ~headers->later_fragments)
		weft_track_packet(tracker, batch, lane,
				  flows->found >> lane & 1 ? flows->flow[lane] : NULL,
				  flows->replies >> lane & 1, resumed >> lane & 1);
	if (lanes & headers->fragments)
		weft_track_fragments(tracker, batch, lanes & headers->fragments, outbound);
}

static __rte_always_inline void forget(struct weft_tracking *tracking, weft_lanes lanes)
{
	for (unsigned state = 0; state < WEFT_PACKET_STATES; state++)
		tracking->states[state] &= ~lanes;
	tracking->connected &= ~lanes;
	tracking->replies &= ~lanes;
	tracking->errors &= ~lanes;
	tracking->created &= ~lanes;
	tracking->keyed &= ~lanes;
	tracking->leaked &= ~lanes;
	tracking->arrived_translated &= ~lanes;
	tracking->leaving_translated &= ~lanes;
}

/* The lanes must be IP, and have their zones. */
static void track(struct weft_conntrack *tracker, struct weft_batch *batch, weft_lanes lanes,
		  bool has_zones, bool outbound)
{
	struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const struct weft_headers *headers = &weft_runner(batch)->headers;
	struct weft_flows *flows = &tracking->flows;

	forget(tracking, lanes);
	weft_flow_lookup(tracker->connections, batch, lanes, has_zones ? tracking->zones : NULL,
			 flows);

	const weft_lanes whole = flows->found & ~(headers->fragments | headers->truncated);
	const weft_lanes unanswered =
		whole & ~flows->replies & weft_where_byte(flows->timer, WEFT_UDP_UNANSWERED);
	weft_lanes settled = unanswered;

	if (settled != whole) {
		const weft_lanes tcp = whole & weft_where_byte(flows->timer, WEFT_TCP_ESTABLISHED);

		settled |= whole & weft_where_byte(flows->timer, WEFT_UDP_ANSWERED);
		settled |= tcp ? weft_tcp_follow_established(headers, flows, tcp) : 0;
	}
	tracking->connected |= settled;
	tracking->replies |= settled & flows->replies;
	tracking->states[WEFT_NEW] |= unanswered;
	tracking->states[WEFT_ESTABLISHED] |= settled & ~unanswered;
	weft_for_each_lane(lane, settled & ~flows->touched)
		weft_flow_touch(tracker->connections, flows->flow[lane]);
	if (lanes != settled)
		track_each(tracker, batch, lanes & ~settled, outbound);
	if (unlikely(weft_runner(batch)->watched))
		note_traced(tracker, batch, lanes);
}

static unsigned zone_of(const struct weft_net *net, struct weft_batch *batch, unsigned lane,
			bool outbound)
{
	const struct weft_runner *runner = weft_runner(batch);
	const unsigned link = outbound ? weft_output_of(runner, lane).iface : runner->iface[lane];
	const unsigned iface = weft_routing_iface(net, link, batch->frame[lane]);

	return iface < WEFT_MAX_INTERFACES ? weft_observe(net->ifaces[iface].vrf) : 0;
}

static __rte_noinline void find_zones(struct weft_conntrack *tracker, struct weft_batch *batch,
				      weft_lanes lanes, bool outbound)
{
	weft_for_each_lane(lane, lanes)
		weft_tracking(tracker, batch)->zones[lane] =
			zone_of(tracker->net, batch, lane, outbound);
}

weft_lanes weft_conntrack_track(struct weft_conntrack *tracker, struct weft_batch *batch,
				weft_lanes lanes, bool outbound)
{
	struct weft_scratch_column *tracked = weft_scratch(batch, tracker->scratch);
	const struct weft_headers *headers = weft_parse(batch, lanes);
	const weft_lanes ip = lanes & (headers->ip4 | headers->ip6);
	const weft_lanes missing = ip & ~tracked->lanes;

	if (!missing)
		return ip;

	const bool has_zones = weft_observe(tracker->has_vrfs);
	if (has_zones)
		find_zones(tracker, batch, missing, outbound);
	tracked->lanes |= missing;
	track(tracker, batch, missing, has_zones, outbound);
	return weft_still_here(batch, ip);
}

/* Source NAT has moved the lanes that it translated to the outside VRF already. */
static __rte_noinline void follow_leaks(struct weft_conntrack *tracker, struct weft_batch *batch,
					weft_lanes lanes)
{
	struct weft_tracking *tracking = weft_tracking(tracker, batch);
	weft_lanes moved = 0;

	weft_for_each_lane(lane, lanes & ~tracking->leaving_translated) {
		const unsigned zone = zone_of(tracker->net, batch, lane, true);

		moved |= (weft_lanes)(zone != tracking->zones[lane]) << lane;
		tracking->zones[lane] = zone;
	}
	if (!moved)
		return;

	const weft_lanes made = moved & tracking->created & tracking->connected;
	const weft_lanes translated = tracking->arrived_translated;

	weft_for_each_lane(lane, made)
		tracking->earlier[lane] = tracking->flows.flow[lane];
	weft_parse(batch, moved);
	track(tracker, batch, moved, true, true);
	tracking->leaked |= made;
	tracking->arrived_translated = translated;
}

weft_lanes weft_conntrack_track_at(struct weft_conntrack *tracker, struct weft_batch *batch,
				   weft_lanes lanes, bool outbound)
{
	if (outbound && unlikely(weft_observe(tracker->has_vrfs))) {
		follow_leaks(tracker, batch, weft_conntrack_tracked(tracker, batch, lanes));
		lanes = weft_still_here(batch, lanes);
	}
	return weft_conntrack_track(tracker, batch, lanes, outbound);
}

weft_lanes weft_conntrack_track_again(struct weft_conntrack *tracker, struct weft_batch *batch,
				      weft_lanes lanes, uint16_t zone)
{
	const struct weft_headers *headers = weft_parse(batch, lanes);

	lanes &= headers->ip4 | headers->ip6;
	weft_for_each_lane(lane, lanes)
		weft_tracking(tracker, batch)->zones[lane] = zone;
	weft_scratch(batch, tracker->scratch)->lanes |= lanes;
	track(tracker, batch, lanes, true, false);
	return weft_still_here(batch, lanes);
}

static __rte_noinline void create_each(struct weft_conntrack *tracker, struct weft_batch *batch,
				       weft_lanes lanes)
{
	const struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const struct weft_headers *headers = weft_parse(batch, lanes);
	struct weft_flow_key keys[WEFT_LANES];

	weft_for_each_lane(lane, lanes) {
		keys[lane] = weft_conntrack_key(tracking, headers, lane, tracking->zones[lane]);

		const struct weft_flow_key reverse = weft_flow_key_reverse(&keys[lane]);
		weft_flow_prefetch(tracker->connections, &reverse);
	}
	weft_for_each_lane(lane, lanes) {
		struct weft_flow *flow;
		bool reply;

		/* A frame at the ingress hook may be damaged, and the IP stages will drop it. */
		if (weft_header_is_damaged(headers->ip[lane]))
			continue;

		const int status = weft_conntrack_create(tracker, batch, lane, &keys[lane], NULL,
							 (struct weft_connection){0}, &flow);
		if (!status)
			continue;
		/* An earlier lane, or another worker, may have made it since the lookup. */
		flow = status == -EEXIST ? weft_flow_find(tracker->connections, &keys[lane], &reply)
					 : NULL;
		if (flow) {
			weft_conntrack_follow(tracker, batch, lane, flow, reply);
			continue;
		}
		weft_conntrack_refuse(tracker, batch, weft_bit(lane));
		weft_drop(batch, weft_bit(lane),
			  status == -ENOSPC ? tracker->drop_full : tracker->drop_clash);
	}
}

void weft_conntrack_confirm(struct weft_conntrack *tracker, struct weft_batch *batch,
			    weft_lanes lanes)
{
	const struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const weft_lanes unconnected = lanes & tracking->states[WEFT_NEW] & ~tracking->connected;

	if (unconnected)
		create_each(tracker, batch, unconnected);
	if (unlikely(lanes & tracking->keyed))
		weft_drop_orphans(tracker, batch,
				  lanes & weft_runner(batch)->headers.later_fragments);
}

void weft_conntrack_refuse(struct weft_conntrack *tracker, struct weft_batch *batch,
			   weft_lanes lanes)
{
	lanes = weft_conntrack_tracked(tracker, batch, lanes);
	if (!lanes)
		return;

	const struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const struct weft_headers *headers = weft_parse(batch, lanes);
	weft_for_each_lane(lane, lanes & tracking->created & tracking->connected)
		weft_flow_remove(tracker->connections, tracking->flows.flow[lane]);
	weft_for_each_lane(lane, lanes & tracking->leaked)
		weft_flow_remove(tracker->connections, tracking->earlier[lane]);
	if (lanes & headers->fragments)
		weft_refuse_datagrams(tracker, batch,
				      lanes & headers->fragments & ~headers->later_fragments);
}
