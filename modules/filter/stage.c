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

/* Sets groups[N] to the lanes that have lane N's interface, if N is the first. Returns the firsts.
 */
static weft_lanes group_lanes(const uint16_t *interfaces, weft_lanes lanes, weft_lanes *groups)
{
	/* This hash table holds each group's first lane plus one. */
	uint8_t slots[UINT8_MAX + 1] = {0};
	weft_lanes firsts = 0;

	weft_for_each_lane(lane, lanes) {
		uint8_t slot = interfaces[lane] + 157 * (interfaces[lane] >> 8);

		/* The bitwise operator spares a branch that would often be mispredicted. */
		while ((slots[slot] != 0) &
		       (interfaces[(slots[slot] - 1u) % WEFT_LANES] != interfaces[lane]))
			slot++;
		slots[slot] |= (lane + 1) & -(slots[slot] == 0);
		groups[lane] = 0;
		groups[slots[slot] - 1] |= weft_bit(lane);
		firsts |= weft_bit(slots[slot] - 1);
	}
	return firsts;
}

static void apply_by_interface(struct weft_filter *const *filters, struct weft_batch *batch,
			       weft_lanes lanes, const uint16_t *interfaces)
{
	const struct weft_filter *of_lane[WEFT_LANES];
	uint16_t vlans[WEFT_LANES];
	weft_lanes groups[WEFT_LANES];

	/* Parsing all the lanes at once is cheaper than parsing each group. */
	weft_parse(batch, lanes);
	weft_for_each_lane(lane, lanes) {
		of_lane[lane] = weft_observe(filters[interfaces[lane]]);
		vlans[lane] = of_lane[lane]->vlan;
	}
	weft_for_each_lane(first, group_lanes(interfaces, lanes, groups)) {
		if (weft_count_bits(groups[first]) >= SMALLEST_GROUP) {
			apply(of_lane[first], batch, groups[first], vlans);
			lanes &= ~groups[first];
		}
	}
	weft_for_each_lane(lane, lanes)
		apply(of_lane[lane], batch, weft_bit(lane), vlans);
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
