/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These stages apply an interface's filter. They search the compiled rules (the matcher) if those
 * are up to date, and otherwise the classifier, which is slower but always has every rule.
 */
#include "base/bits.h"
#include "base/counters.h"
#include "conntrack/translate.h"
#include "filter/filter.h"
#include "pipeline/watch.h"

enum {
	/* An interface with fewer lanes has them filtered singly, for better branch prediction. */
	SMALLEST_GROUP = 5,
};

static __rte_always_inline void count(const struct weft_filter_verdict *verdict, size_t worker,
				      uint64_t packets, uint64_t bytes)
{
	struct weft_filter_count *own = &verdict->counts[worker * WEFT_FILTER_BLOCK_SIZE];

	weft_count(&own->packets, packets);
	weft_count(&own->bytes, bytes);
}

/* Counts a lane for the rule that it matched. Returns the lane if that rule drops. */
static __rte_always_inline weft_lanes apply_verdict(const struct weft_filter_verdict *verdict,
						    const struct weft_batch *batch, size_t lane)
{
	count(verdict, batch->worker, 1, batch->length[lane]);
	return (weft_lanes)verdict->drop << lane;
}

/* Returns the lanes that a trace follows. Without a trace or a capture it makes no call. */
static __rte_always_inline weft_lanes traced(struct weft_batch *batch, weft_lanes lanes)
{
	return unlikely(weft_runner(batch)->watched) ? weft_trace_lanes(batch, lanes) : 0;
}

/* These are the lanes that rules have stopped. */
struct outcome {
	weft_lanes dropped;
	weft_lanes rejected; /* These are among the dropped ones. */
};

/* All the lanes have matched one rule, so they are counted together. */
static struct outcome apply_verdict_to_all(const struct weft_filter *filter,
					   const struct weft_filter_verdict *verdict,
					   struct weft_batch *batch, weft_lanes lanes)
{
	uint32_t bytes = 0;

	if (lanes == weft_first_bits(batch->count))
		for (unsigned lane = 0; lane < batch->count; lane++)
			bytes += batch->length[lane];
	else
		weft_for_each_lane(lane, lanes)
			bytes += batch->length[lane];
	count(verdict, batch->worker, weft_count_bits(lanes), bytes);
	weft_for_each_lane(lane, traced(batch, lanes))
		weft_filter_note(filter, verdict, batch, lane);
	return (struct outcome){verdict->drop ? lanes : 0, verdict->reject ? lanes : 0};
}

static __rte_always_inline struct outcome
search_matcher(const struct weft_filter *filter, const struct weft_filter_view *view,
	       const struct weft_filter_compiled *compiled, struct weft_batch *batch,
	       weft_lanes lanes, const uint16_t *vlans)
{
	const struct weft_headers *headers = &weft_runner(batch)->headers;
	struct outcome outcome = {0};
	uint32_t first[WEFT_LANES];

	if (compiled->unconditional)
		return apply_verdict_to_all(filter, compiled->verdicts, batch,
					    lanes & (headers->ip4 | headers->ip6));

	const weft_lanes matched =
		weft_matcher_run_on_vlans(compiled->matcher, batch, lanes, vlans, first);
	weft_for_each_lane(lane, matched)
		outcome.dropped |= apply_verdict(&compiled->verdicts[first[lane]], batch, lane);
	weft_for_each_lane(lane, view->rejects ? outcome.dropped : 0)
		outcome.rejected |= (weft_lanes)compiled->verdicts[first[lane]].reject << lane;
	weft_for_each_lane(lane, traced(batch, matched))
		weft_filter_note(filter, &compiled->verdicts[first[lane]], batch, lane);
	return outcome;
}

static __rte_noinline struct outcome search_classifier(const struct weft_filter *filter,
						       const struct weft_classifier *classifier,
						       struct weft_batch *batch, weft_lanes lanes,
						       const uint16_t *vlans, unsigned state)
{
	/* All fields are read, because a rule on any of them may be added during the search. */
	const uint32_t fields = UINT32_MAX;
	struct weft_packets packets;
	void *entries[WEFT_LANES];
	const weft_lanes ip = weft_packets_read(&packets, batch, lanes, fields, vlans);
	struct outcome outcome = {0};

	packets.state = weft_bit(state);

	const weft_lanes matched = weft_packets_classify(&packets, ip, fields, classifier, entries);
	weft_for_each_lane(lane, matched) {
		const struct weft_filter_entry *entry = entries[lane];

		outcome.dropped |= apply_verdict(&entry->verdict, batch, lane);
		outcome.rejected |= (weft_lanes)entry->verdict.reject << lane;
	}
	weft_for_each_lane(lane, traced(batch, matched))
		weft_filter_note(filter,
				 &((const struct weft_filter_entry *)entries[lane])->verdict, batch,
				 lane);
	return outcome;
}

/* Tracks connections, and searches the lanes of each state among the rules for that state. */
static struct outcome search_by_state(const struct weft_filter *filter,
				      const struct weft_filter_view *view,
				      const struct weft_filter_compiled *compiled,
				      struct weft_batch *batch, weft_lanes lanes,
				      const uint16_t *vlans)
{
	struct weft_conntrack *tracker = filter->shared->tracker;
	const weft_lanes *states = weft_tracking(tracker, batch)->states;
	struct outcome all = {0};

	lanes = weft_conntrack_track_at(tracker, batch, lanes,
					filter->direction == WEFT_FILTER_OUT);
	for (unsigned state = 0; lanes;
	     state++, compiled = compiled ? compiled->next_state : NULL) {
		const weft_lanes group = state < WEFT_UNTRACKED ? lanes & states[state] : lanes;

		if (!group)
			continue;

		const struct outcome outcome =
			compiled ? search_matcher(filter, view, compiled, batch, group, vlans)
				 : search_classifier(filter, view->classifier, batch, group, vlans,
						     state);
		all.dropped |= outcome.dropped;
		all.rejected |= outcome.rejected;
		lanes &= ~group;
	}
	return all;
}

/* Drops the lanes, and answers each with a TCP reset or an ICMP error. */
static __rte_noinline void reject(const struct weft_filter_shared *shared, struct weft_batch *batch,
				  weft_lanes lanes)
{
	const weft_lanes tracked = weft_conntrack_tracked(shared->tracker, batch, lanes);

	if (tracked) {
		const struct weft_tracking *tracking = weft_tracking(shared->tracker, batch);

		/*
		 * Source NAT is undone, so that the answer reaches the real sender. A packet that
		 * went through destination NAT keeps its connection, which must translate the
		 * answer. The others lose any connection that they have made.
		 */
		weft_conntrack_restore_sources(shared->tracker, batch, tracked);
		weft_conntrack_refuse(shared->tracker, batch,
				      tracked & ~tracking->arrived_translated);
	}
	weft_reject(batch, lanes, shared->drop_rejected, WEFT_REJECT_TCP_RESET);
}

/* `vlans` is as for weft_packets_read(). */
static void apply(const struct weft_filter *filter, struct weft_batch *batch, weft_lanes lanes,
		  const uint16_t *vlans)
{
	const struct weft_filter_shared *shared = filter->shared;
	const struct weft_filter_view *view = weft_observe(filter->view);
	const struct weft_filter_compiled *compiled = weft_observe(view->compiled);
	const struct weft_headers *headers = weft_parse(batch, lanes);
	const weft_lanes inspected =
		(view->inspects[0] ? headers->ip4 : 0) | (view->inspects[1] ? headers->ip6 : 0);
	/* A truncated header could evade the rules that inspect it, so its packet is dropped. */
	const weft_lanes evasive = lanes & headers->truncated & inspected;
	struct outcome outcome;

	lanes &= ~evasive;
	if (view->stateful)
		outcome = search_by_state(filter, view, compiled, batch, lanes, vlans);
	else if (compiled)
		outcome = search_matcher(filter, view, compiled, batch, lanes, vlans);
	else
		outcome = search_classifier(filter, view->classifier, batch, lanes, vlans,
					    WEFT_UNTRACKED);
	if (!(evasive | outcome.dropped))
		return;
	if (outcome.rejected)
		reject(shared, batch, outcome.rejected);
	weft_conntrack_refuse(shared->tracker, batch,
			      (evasive | outcome.dropped) & ~outcome.rejected);
	weft_drop(batch, evasive, shared->drop_evasive);
	weft_drop(batch, outcome.dropped, shared->drop_by_rule);
	count(&filter->dropped->verdict, batch->worker, weft_count_bits(evasive | outcome.dropped),
	      0);
}

static weft_lanes lanes_of(const uint16_t *interfaces, weft_lanes lanes, unsigned interface)
{
	weft_lanes found = 0;

	weft_for_each_lane(lane, lanes)
		found |= (weft_lanes)(interfaces[lane] == interface) << lane;
	return found;
}

/* Applies to each lane the filter of its own interface. */
static void apply_by_interface(struct weft_filter *const *filters, struct weft_batch *batch,
			       weft_lanes lanes, const uint16_t *interfaces)
{
	/* Lanes are counted by the low byte of their interface. An overestimate only costs time. */
	uint8_t counts[UINT8_MAX + 1] = {0};
	uint16_t vlans[WEFT_LANES];

	/* Parsing all the lanes at once is cheaper than parsing each group. */
	weft_parse(batch, lanes);
	weft_for_each_lane(lane, lanes) {
		counts[(uint8_t)interfaces[lane]]++;
		vlans[lane] = weft_observe(filters[interfaces[lane]])->vlan;
	}
	for (weft_lanes group; lanes; lanes &= ~group) {
		const unsigned interface = interfaces[__builtin_ctzll(lanes)];

		group = lanes & -lanes;
		if (counts[(uint8_t)interface] >= SMALLEST_GROUP)
			group = lanes_of(interfaces, lanes, interface);
		apply(weft_observe(filters[interface]), batch, group, vlans);
	}
}

/* The stages return all their lanes, because the hook takes out those that were dropped. */

weft_lanes weft_filter_port_in(struct weft_batch *batch, weft_lanes lanes, void *filter)
{
	apply(filter, batch, lanes, NULL);
	return lanes;
}

weft_lanes weft_filter_port_out(struct weft_batch *batch, weft_lanes lanes, void *filter)
{
	const struct weft_marks *marks = weft_marks(batch);
	uint16_t vlans[WEFT_LANES] = {0};

	/* Each port's lanes are scattered over the batch, so one pass parses for all the ports. */
	weft_parse(batch, marks->outbound & ~(marks->dropped | marks->taken));
	weft_for_each_lane(lane, lanes & marks->tx_virtual)
		vlans[lane] = weft_runner(batch)->output[lane].vlan;
	apply(filter, batch, lanes, vlans);
	return lanes;
}

weft_lanes weft_filter_virtual_in(struct weft_batch *batch, weft_lanes lanes, void *filters)
{
	apply_by_interface(filters, batch, lanes, weft_ingress_interfaces(batch));
	return lanes;
}

weft_lanes weft_filter_virtual_out(struct weft_batch *batch, weft_lanes lanes, void *filters)
{
	apply_by_interface(filters, batch, lanes, weft_egress_interfaces(batch));
	return lanes;
}
