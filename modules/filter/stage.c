/* SPDX-License-Identifier: BSD-3-Clause */
/* The workers' side of a filter. */
#include "base/bits.h"
#include "base/counters.h"
#include "filter/filter.h"
#include "pipeline/runner.h"

enum {
	/* Smaller groups of lanes are filtered one by one, which the CPU predicts much better. */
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
static __rte_always_inline weft_lanes decide(const struct weft_filter_verdict *verdict,
					     const struct weft_batch *batch, size_t lane)
{
	count(verdict, batch->worker, 1, batch->length[lane]);
	return (weft_lanes)verdict->drop << lane;
}

/* These two return the lanes to drop. */

static weft_lanes search_matcher(const struct weft_filter_compiled *compiled,
				 struct weft_batch *batch, weft_lanes lanes, const uint16_t *vlans)
{
	uint32_t first[WEFT_LANES];
	const weft_lanes matched =
		weft_matcher_run_on_vlans(compiled->matcher, batch, lanes, vlans, first);
	weft_lanes dropped = 0;

	weft_for_each_lane(lane, matched)
		dropped |= decide(&compiled->verdicts[first[lane]], batch, lane);
	return dropped;
}

static __rte_noinline weft_lanes search_classifier(const struct weft_classifier *classifier,
						   struct weft_batch *batch, weft_lanes lanes,
						   const uint16_t *vlans)
{
	/* A rule that names any field may be added at any moment. */
	const uint32_t fields = UINT32_MAX;
	struct weft_packets packets;
	void *entries[WEFT_LANES];
	const weft_lanes ip = weft_packets_read(&packets, batch, lanes, fields, vlans);
	const weft_lanes matched = weft_packets_classify(&packets, ip, fields, classifier, entries);
	weft_lanes dropped = 0;

	weft_for_each_lane(lane, matched)
		dropped |=
			decide(&((struct weft_filter_entry *)entries[lane])->verdict, batch, lane);
	return dropped;
}

/* `vlans` is NULL where the frames still have their tags. */
static void apply(const struct weft_filter *filter, struct weft_batch *batch, weft_lanes lanes,
		  const uint16_t *vlans)
{
	const struct weft_filter_view *view = weft_observe(filter->view);
	const struct weft_filter_compiled *compiled = weft_observe(view->compiled);
	const struct weft_headers *headers = weft_parse(batch, lanes);
	const weft_lanes inspected =
		(view->inspects[0] ? headers->ip4 : 0) | (view->inspects[1] ? headers->ip6 : 0);
	const weft_lanes evasive = lanes & headers->truncated & inspected;
	const weft_lanes by_rule =
		compiled ? search_matcher(compiled, batch, lanes & ~evasive, vlans)
			 : search_classifier(view->classifier, batch, lanes & ~evasive, vlans);

	if (!(evasive | by_rule))
		return;
	weft_drop(batch, evasive, filter->shared->drop_evasive);
	weft_drop(batch, by_rule, filter->shared->drop_by_rule);
	count(&filter->dropped->verdict, batch->worker, weft_count_bits(evasive | by_rule), 0);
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
