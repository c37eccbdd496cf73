/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hairpinning (RFC 4787 REQ-9). Outside addresses are local ones, so an inside host's packet to one
 * comes here. It is translated as if it left by the outside interface and came straight back.
 */
#include "core/core.h"
#include "ip/stage.h"
#include "nat/stage.h"

static bool is_for_a_host(const struct weft_nat_job *job, unsigned lane)
{
	const struct weft_flow *flow = weft_nat_flow(job, lane);
	const struct weft_flow_key key = weft_nat_key(job, lane);
	uint32_t first[WEFT_LANES];

	if (job->headers->later_fragments >> lane & 1)
		flow = weft_nat_look_again(job, lane);
	if (flow && weft_connection(flow)->translation)
		return true;
	if (!(job->tracking->states[WEFT_NEW] >> lane & 1))
		return false;
	return (key.proto != IPPROTO_ICMP && weft_mapping_find(job->nat, &key)) ||
	       (weft_matcher_run(job->rules->inbound, job->batch, weft_bit(lane), first) &&
		first[lane] < job->rules->destination_rules);
}

static void turn_round(const struct weft_nat_job *job, unsigned lane)
{
	struct weft_batch *batch = job->batch;
	const weft_lanes self = weft_bit(lane);
	uint8_t *ip = job->headers->ip[lane];

	if (ip[WEFT_IP4_TTL] <= 1) {
		weft_drop_with_error(job->nat->weft->router, batch, self, WEFT_DROP_TTL, 0);
		return;
	}
	/* Without a source rule the answer would bypass the router, so the packet stays local. */
	weft_nat_outbound(job, self);
	if (!weft_still_here(batch, self & job->tracking->leaving_translated) ||
	    !weft_conntrack_track_again(job->nat->tracker, batch, self, job->zone))
		return;
	weft_nat_inbound(job, self);
	if (!weft_still_here(batch, self & job->tracking->arrived_translated)) {
		weft_drop(batch, self, job->nat->drops[WEFT_NAT_DROP_UNSOLICITED]);
		return;
	}
	/* ip-output writes the header's checksum. */
	ip[WEFT_IP4_TTL]--;

	const struct weft_injected packet = weft_conntrack_reroute(batch, lane, job->iface);
	weft_release(batch, &packet);
}

static void decide(const struct weft_nat_job *job, unsigned lane)
{
	struct weft_nat *nat = job->nat;
	const weft_lanes self = weft_bit(lane);

	if (!weft_conntrack_track(nat->tracker, job->batch, self, false))
		return;
	if (!(job->tracking->arrived_translated & self) && is_for_a_host(job, lane))
		turn_round(job, lane);
	if (weft_still_here(job->batch, self) &&
	    weft_nat_is_pool(nat, WEFT_ADJ_LOCAL + job->iface, job->headers->dst[0][lane]))
		weft_nat_drop(job, lane, nat->drops[WEFT_NAT_DROP_UNSOLICITED]);
}

weft_lanes weft_nat_hairpin(struct weft_batch *batch, weft_lanes lanes, void *nat)
{
	const struct weft_runner *runner = weft_runner(batch);

	weft_for_each_lane(lane, lanes & ~runner->marks.to_group) {
		const uint32_t adjacency = runner->adjacency[lane];

		if (!weft_is_ip4(batch->frame[lane] + WEFT_L3) ||
		    weft_adjacency_range(adjacency) != WEFT_ADJ_LOCAL ||
		    !weft_adjacency_has_paths(adjacency))
			continue;

		const struct weft_nat_job job =
			weft_nat_job(nat, batch, adjacency - WEFT_ADJ_LOCAL);
		if (job.rules && runner->iface[lane] != job.iface)
			decide(&job, lane);
	}
	return lanes;
}
