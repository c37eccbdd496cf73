/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This is the slow path for packets that leave by an outside interface. It gets those that the fast
 * path in stage.c did not translate, such as the first of a connection.
 */
#include "core/core.h"
#include "ip/stage.h"
#include "nat/parse.h"
#include "nat/stage.h"

/* Returns whether a lane comes from the inside host of a connection that is translated here. */
static bool is_translated_here(const struct weft_nat_job *job, unsigned lane)
{
	const struct weft_flow *flow = weft_nat_flow(job, lane);
	const struct weft_nat_rule *rule = flow ? weft_nat_rule_of(job->nat, flow) : NULL;

	return rule && rule->spec.iface == job->iface &&
	       weft_nat_is_from_inside(flow, job->tracking->replies >> lane & 1);
}

/*
 * Returns whether a packet that matches a source NAT rule must stay untranslated. The router's own
 * packets (WEFT_NO_PORT) do, unless they open a connection from an address that is not this
 * interface's.
 */
static bool is_exempt(const struct weft_nat_job *job, unsigned lane)
{
	const struct weft_tracking *tracking = job->tracking;
	const struct weft_ip source = weft_ip_at(WEFT_IP4, &job->headers->src[0][lane]);

	if (job->batch->port == WEFT_NO_PORT)
		return !(tracking->states[WEFT_NEW] >> lane & 1) ||
		       weft_iface_owns(&job->nat->tracker->net->ifaces[job->iface], &source);
	/* This is a reply on its way to the inside host of another interface's connection. */
	return (tracking->arrived_translated & tracking->replies) >> lane & 1;
}

/* If the outside ports have run out, the sender gets "host unreachable" (RFC 6888 REQ-11). */
static void drop_unmapped(const struct weft_nat_job *job, unsigned lane, unsigned reason)
{
	struct weft_batch *batch = job->batch;
	const unsigned *drops = job->nat->drops;

	if ((reason == drops[WEFT_NAT_DROP_NO_PORT] || reason == drops[WEFT_NAT_DROP_PORT_LIMIT]) &&
	    batch->port != WEFT_NO_PORT && !(job->tracking->arrived_translated >> lane & 1))
		weft_icmp_error_about(job->nat->weft->router, batch, batch->mbuf[lane],
				      job->headers->ip[lane], weft_runner(batch)->iface[lane],
				      WEFT_DROP_UNREACHABLE, 0);
	weft_nat_drop(job, lane, reason);
}

/* Chooses the outside address and port, and makes the connection that translates to them. */
static void start_connection(const struct weft_nat_job *job, unsigned lane,
			     struct weft_nat_rule *rule)
{
	struct weft_nat *nat = job->nat;
	const struct weft_flow_key key = weft_nat_key(job, lane);
	const struct weft_tracking *tracking = job->tracking;
	struct weft_nat_endpoint to = {weft_nat_paired_address(rule, key.src[0]), key.ports.src};
	struct weft_flow *old = weft_nat_flow(job, lane), *mapping = NULL;
	unsigned reason = nat->drops[WEFT_NAT_DROP_NO_ADDRESS];

	if (!((tracking->states[WEFT_NEW] | tracking->states[WEFT_ESTABLISHED]) >> lane & 1) ||
	    job->headers->later_fragments >> lane & 1) {
		weft_nat_drop(job, lane, nat->drops[WEFT_NAT_DROP_INVALID]);
		return;
	}
	/* The route has moved to this interface, where the old outside address would be wrong. */
	if (old && weft_connection(old)->translation &&
	    !(tracking->arrived_translated >> lane & 1) &&
	    weft_nat_is_from_inside(old, tracking->replies >> lane & 1))
		weft_flow_remove(nat->tracker->connections, old);
	if (weft_proto_is_mapped(key.proto)) {
		mapping = weft_mapping_get(nat, job->batch, rule, &key, &reason);
		to = mapping ? weft_mapping_outside(mapping) : (struct weft_nat_endpoint){0};
	}
	if (to.address) {
		weft_nat_connect(job, lane, rule, WEFT_FLOW_SRC, to, mapping);
		return;
	}
	weft_nat_note_rule(nat, rule, job->batch, lane);
	drop_unmapped(job, lane, reason);
}

/* The packet leaves untranslated. It gets a connection, so that ICMP errors about it do too. */
static void exclude(const struct weft_nat_job *job, unsigned lane, const struct weft_nat_rule *rule)
{
	weft_nat_note_rule(job->nat, rule, job->batch, lane);
	weft_conntrack_confirm(job->nat->tracker, job->batch, weft_bit(lane));
}

static void decide(const struct weft_nat_job *job, unsigned lane, struct weft_nat_rule *rule)
{
	if (!is_translated_here(job, lane))
		weft_nat_look_again(job, lane);
	if (is_translated_here(job, lane))
		weft_nat_translate(job, lane, WEFT_FLOW_SRC);
	else if (rule && rule->spec.kind == WEFT_NAT_EXCLUDE)
		exclude(job, lane, rule);
	else if (rule && !is_exempt(job, lane) && !weft_nat_is_excluded_error(job, lane))
		start_connection(job, lane, rule);
}

/* The router's own pings need a connection, or a dnat rule for ICMP would drop the replies. */
static void confirm_own_icmp(const struct weft_nat_job *job, weft_lanes lanes)
{
	weft_for_each_lane(lane, weft_still_here(job->batch, lanes))
		if (job->headers->fields[lane].proto == IPPROTO_ICMP)
			weft_conntrack_confirm(job->nat->tracker, job->batch, weft_bit(lane));
}

void weft_nat_outbound(const struct weft_nat_job *job, weft_lanes lanes)
{
	const struct weft_tracking *tracking = job->tracking;
	struct weft_nat_rule *const *rules = job->rules->rules + job->rules->destination_rules;
	const weft_lanes later = lanes & job->headers->later_fragments;
	uint32_t first[WEFT_LANES];
	const weft_lanes matched = weft_matcher_run(job->rules->outbound, job->batch, lanes, first);
	weft_lanes concerned = matched | later | (lanes & tracking->arrived_translated);

	/* A lane without a rule may have a translated connection, here or in another VRF. */
	weft_for_each_lane(lane, lanes & ~concerned & tracking->connected)
		if (weft_connection(tracking->flows.flow[lane])->translation ||
		    weft_flow_zone(tracking->flows.flow[lane]) != job->zone)
			concerned |= weft_bit(lane);
	weft_for_each_lane(lane, matched & tracking->states[WEFT_NEW]) {
		const struct weft_flow_key key = weft_nat_key(job, lane);

		if (rules[first[lane]]->addresses)
			weft_mapping_prefetch(job->nat, rules[first[lane]], &key);
	}
	/* Non-first fragments go last, because the first may be in this batch too. */
	for (unsigned pass = 0; pass < 2; pass++)
		weft_for_each_lane(lane, concerned & (pass ? later : ~later))
			decide(job, lane, matched >> lane & 1 ? rules[first[lane]] : NULL);
	if (job->batch->port == WEFT_NO_PORT && job->rules->destination_rules)
		confirm_own_icmp(job, lanes & ~tracking->leaving_translated);
}
