/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This is the slow path for packets that come in by an outside interface. It gets those that the
 * fast path in stage.c did not translate: new connections, ICMP, fragments, and traffic that needs
 * no translation.
 */
#include "core/core.h"
#include "ip/router.h"
#include "nat/stage.h"

bool weft_nat_is_pool(const struct weft_nat *nat, uint32_t adjacency, uint32_t address)
{
	const struct weft_ip ip = weft_ip_at(WEFT_IP4, &address);
	const unsigned iface = adjacency - WEFT_ADJ_LOCAL;

	return weft_adjacency_range(adjacency) == WEFT_ADJ_LOCAL &&
	       weft_adjacency_has_paths(adjacency) && weft_observe(nat->interfaces[iface]) &&
	       !weft_iface_owns(&nat->tracker->net->ifaces[iface], &ip);
}

/* Returns whether a lane belongs to a translated connection, and heads for its inside host. */
static bool is_for_inside(const struct weft_nat_job *job, unsigned lane)
{
	const struct weft_flow *flow = weft_nat_flow(job, lane);

	return flow && weft_connection(flow)->translation &&
	       !weft_nat_is_from_inside(flow, job->tracking->replies >> lane & 1);
}

static void forward_port(const struct weft_nat_job *job, unsigned lane, struct weft_nat_rule *rule)
{
	const struct weft_nat_endpoint to = {weft_get_word(rule->spec.to.ip.bytes),
					     rte_cpu_to_be_16(rule->spec.to_port)
						     ?: weft_nat_key(job, lane).ports.dst};

	weft_nat_connect(job, lane, rule, WEFT_FLOW_DST, to, NULL);
}

/*
 * Handles a packet that has no connection, but is for the outside address and port of a mapping.
 * Only a rule with endpoint-independent filtering lets it in (RFC 4787 section 5).
 */
static void enter_mapping(const struct weft_nat_job *job, unsigned lane, struct weft_flow *mapping)
{
	struct weft_nat_rule *rule = weft_mapping_rule(job->nat, mapping);

	if (job->tracking->states[WEFT_NEW] >> lane & 1 && rule->spec.open &&
	    !weft_observe(rule->deleted) && weft_mapping_hold(mapping))
		weft_nat_connect(job, lane, rule, WEFT_FLOW_DST, weft_mapping_inside(mapping),
				 mapping);
	else
		weft_nat_drop(job, lane, job->nat->drops[WEFT_NAT_DROP_UNSOLICITED]);
}

/*
 * Passes, drops or maps a packet that has no translated connection and is not a port forward.
 * If `rule` has outside addresses, the packet is addressed straight to a host that the rule hides.
 */
static void admit_untranslated(const struct weft_nat_job *job, unsigned lane,
			       const struct weft_nat_rule *rule)
{
	const bool for_inside = rule && rule->addresses && !weft_nat_is_excluded_error(job, lane);
	struct weft_nat *nat = job->nat;
	const struct weft_tracking *tracking = job->tracking;
	const struct weft_flow_key key = weft_nat_key(job, lane);
	const struct weft_ip destination = weft_ip_at(WEFT_IP4, key.dst);
	const uint32_t adjacency =
		weft_route_lookup_one(nat->weft->router, job->iface, &destination);
	const bool local = weft_adjacency_is_local(adjacency);
	const bool answers_router =
		(tracking->connected & tracking->states[WEFT_ESTABLISHED]) >> lane & 1;
	struct weft_flow *mapping = local && !answers_router && key.proto != IPPROTO_ICMP
					    ? weft_mapping_find(nat, &key)
					    : NULL;

	if (mapping)
		enter_mapping(job, lane, mapping);
	else if (local ? weft_nat_is_pool(nat, adjacency, key.dst[0]) : for_inside)
		weft_nat_drop(job, lane, nat->drops[WEFT_NAT_DROP_UNSOLICITED]);
	else if (rule && rule->spec.kind != WEFT_NAT_DESTINATION &&
		 !weft_iface_owns(&nat->tracker->net->ifaces[job->iface], &destination))
		/*
		 * The packet is excluded, or is for an inside address of the router itself. Its
		 * connection keeps source NAT away from the router's answers and from ICMP errors.
		 */
		weft_conntrack_confirm(nat->tracker, job->batch, weft_bit(lane));
}

static void decide(const struct weft_nat_job *job, unsigned lane, struct weft_nat_rule *rule)
{
	const struct weft_flow *flow;

	if (!is_for_inside(job, lane) && (rule || job->headers->later_fragments >> lane & 1))
		weft_nat_look_again(job, lane);
	flow = weft_nat_flow(job, lane);
	if (is_for_inside(job, lane))
		weft_nat_translate(job, lane, WEFT_FLOW_DST);
	else if (flow && weft_connection(flow)->translation)
		return; /* The packet is on its way out by another outside interface. */
	else if (rule && rule->spec.kind == WEFT_NAT_DESTINATION &&
		 job->tracking->states[WEFT_NEW] >> lane & 1)
		forward_port(job, lane, rule);
	else if (rule && rule->spec.kind == WEFT_NAT_DESTINATION &&
		 job->tracking->states[WEFT_INVALID] >> lane & 1)
		weft_nat_drop(job, lane, job->nat->drops[WEFT_NAT_DROP_INVALID]);
	else
		admit_untranslated(job, lane, rule);
}

void weft_nat_inbound(const struct weft_nat_job *job, weft_lanes lanes)
{
	const weft_lanes later = job->headers->later_fragments;
	uint32_t first[WEFT_LANES];
	const weft_lanes matched = weft_matcher_run(job->rules->inbound, job->batch, lanes, first);

	/* Non-first fragments go last, because the first may be in this batch too. */
	for (unsigned pass = 0; pass < 2; pass++) {
		if (pass)
			weft_conntrack_confirm(job->nat->tracker, job->batch, lanes & later);
		weft_for_each_lane(lane,
				   weft_still_here(job->batch, lanes & (pass ? later : ~later)))
			decide(job, lane,
			       matched >> lane & 1 ? job->rules->rules[first[lane]] : NULL);
	}
}
