/* SPDX-License-Identifier: BSD-3-Clause */
/* This file keeps the table of flow policies, and classifies packets by it. */
#include <math.h>
#include <string.h>

#include "sched/state.h"

static double range_bits(struct weft_l4_range range)
{
	return 16 - log2(range.last - range.first + 1);
}

/* Returns how many bits of a packet a match names. A match inside another names more. */
static double narrowness(const struct weft_match *match)
{
	const uint32_t others = WEFT_MATCH_VLAN | WEFT_MATCH_PROTO | WEFT_MATCH_DSCP |
				WEFT_MATCH_ICMP_TYPE | WEFT_MATCH_FRAGMENT;
	const uint32_t fields = match->fields;

	return (weft_match_family(match) != WEFT_NO_FAMILY) + 8 * weft_count_bits(fields & others) +
	       (fields & WEFT_MATCH_SRC ? match->src.length : 0) +
	       (fields & WEFT_MATCH_DST ? match->dst.length : 0) +
	       (fields & WEFT_MATCH_SPORT ? range_bits(match->sport) : 0) +
	       (fields & WEFT_MATCH_DPORT ? range_bits(match->dport) : 0) +
	       (fields & WEFT_MATCH_TCP_FLAGS ? weft_count_bits(match->tcp_flags_mask) : 0);
}

static struct weft_flow_entry *find(struct weft_sched *sched, const struct weft_match *match)
{
	for (unsigned i = 0; i < sched->flow_count; i++)
		if (weft_match_equal(&sched->flows[i].flow.match, match))
			return &sched->flows[i];
	return NULL;
}

static void flows_changed(struct weft_sched *sched)
{
	weft_classifier_regroup(sched->classifier);
	for (unsigned i = 0; i < WEFT_MAX_PORTS; i++)
		sched->ports[i].stale = true;
	weft_sched_replan(sched);
}

/* An empty match is far more likely a slip than a wish for every packet. */
int weft_sched_check_match(const struct weft_match *match, struct weft_error *error)
{
	if (!match->fields)
		return weft_fail(error, EINVAL, "expected a match, such as 'proto udp dport 5060'");
	return weft_match_check(match, error);
}

int weft_sched_add_flow(struct weft_sched *sched, const struct weft_flow_policy *flow,
			struct weft_error *error)
{
	if (!flow->policy || (unsigned)flow->policy >= WEFT_POLICY_MIX)
		return weft_fail(error, EINVAL, "a flow's policy is bulk, cpu or latency");

	int status = weft_sched_check_match(&flow->match, error);
	if (status)
		return status;
	if (find(sched, &flow->match))
		return weft_fail(error, EEXIST, "the flow '%s' has a policy: delete that first",
				 weft_match_text(&flow->match).s);
	if (sched->flow_count == WEFT_MAX_FLOW_POLICIES)
		return weft_fail(
			error, ENOSPC,
			"there are %u flow policies, which is the limit: use wider matches",
			WEFT_MAX_FLOW_POLICIES);
	sched->classifier = sched->classifier ?: weft_classifier_create(sched->parts.rcu, error);
	if (!sched->classifier)
		return -ENOMEM;

	/* The narrowest match ranks first, and among equals the first added. */
	const uint32_t width = UINT32_MAX - 1 - (uint32_t)(narrowness(&flow->match) * (1 << 20));
	const uint64_t rank = (uint64_t)width << 32 | sched->flow_serial++;
	const struct weft_pattern pattern = weft_pattern_of(&flow->match);

	status = weft_classifier_insert(sched->classifier, &pattern, rank,
					(void *)(uintptr_t)flow->policy, error);
	if (status)
		return status;
	sched->flows[sched->flow_count++] = (struct weft_flow_entry){
		{flow->match, flow->policy, .of_endpoint = flow->of_endpoint}, rank};
	flows_changed(sched);
	return 0;
}

int weft_sched_del_flow(struct weft_sched *sched, const struct weft_match *match, bool of_endpoint,
			struct weft_error *error)
{
	const int status = weft_sched_check_match(match, error);

	if (status)
		return status;

	struct weft_flow_entry *entry = find(sched, match);
	if (!entry)
		return weft_fail(error, ENOENT, "the flow '%s' has no policy",
				 weft_match_text(match).s);
	if (entry->flow.of_endpoint != of_endpoint)
		return weft_fail(error, EBUSY,
				 "the policy of '%s' is an endpoint's, and goes with it",
				 weft_match_text(match).s);

	const struct weft_pattern pattern = weft_pattern_of(match);
	weft_classifier_remove(sched->classifier, &pattern, entry->rank);
	memmove(entry, entry + 1, (&sched->flows[--sched->flow_count] - entry) * sizeof(*entry));
	flows_changed(sched);
	return 0;
}

void weft_apply_flow_policies(struct weft_polled_queue *polled, struct rte_mbuf *const *mbufs,
			      unsigned count)
{
	const struct weft_classifier *flows = weft_observe(polled->flows);
	weft_lanes urgent = weft_observe(polled->urgent) ? weft_first_bits(count) : 0;

	if (flows) {
		struct weft_key keys[WEFT_LANES];
		void *policies[WEFT_LANES];

		for (unsigned i = 0; i < count; i++)
			rte_prefetch0(rte_pktmbuf_mtod(mbufs[i], void *));
		for (unsigned i = 0; i < count; i++)
			weft_key_extract(&keys[i], rte_pktmbuf_mtod(mbufs[i], uint8_t *),
					 mbufs[i]->data_len);

		const weft_lanes matched =
			weft_classifier_lookup(flows, keys, weft_first_bits(count), policies);

		weft_count(&polled->classified[WEFT_POLICY_NONE], count - weft_count_bits(matched));
		urgent &= ~matched;
		weft_for_each_lane(lane, matched) {
			const enum weft_policy policy = (uintptr_t)policies[lane];

			weft_count(&polled->classified[policy], 1);
			urgent |= policy == WEFT_POLICY_LATENCY ? weft_bit(lane) : 0;
		}
	}
	weft_for_each_lane(lane, urgent)
		weft_mark_band(mbufs[lane], WEFT_BAND_URGENT);
}
