/* SPDX-License-Identifier: BSD-3-Clause */
/* This tries a few rules in order, and compares each with several packets at a time. */
#include "base/vector.h"
#include "flow/linear.h"

static __rte_always_inline weft_lanes compare(const struct weft_comparison *comparison,
					      const struct weft_packets *packets, weft_lanes lanes)
{
	const uint32_t *column = weft_column(packets, comparison->column);
	/*
	 * With the top bit flipped, a signed comparison does for the unsigned one that CPUs lack.
	 */
	const uint32_t top = UINT32_C(1) << 31, low = comparison->low ^ top;
	const int32_t span = (int32_t)(comparison->span ^ top);
	weft_lanes outside = 0;

	weft_for_each_vector_with(at, lanes) {
		const weft_vector word =
			weft_field(weft_load(&column[at]), 0, 4) & comparison->mask;

		outside |= weft_where((weft_signed)(word - low) > span, at);
	}
	return lanes & ~outside;
}

static __rte_always_inline weft_lanes compare_one(const struct weft_comparison *comparison,
						  const struct weft_packets *packets, size_t lane)
{
	const uint32_t word = rte_be_to_cpu_32(weft_column(packets, comparison->column)[lane]);

	return (weft_lanes)((word & comparison->mask) - comparison->low <= comparison->span)
	       << lane;
}

static __rte_always_inline weft_lanes search(const struct weft_linear *linear,
					     const struct weft_packets *packets, weft_lanes lanes,
					     bool only_one, uint32_t *restrict first)
{
	const struct weft_headers *headers = packets->headers;
	const weft_lanes of_families[] = {0, headers->ip4, headers->ip6, UINT64_MAX};
	const weft_lanes having[] = {
		[WEFT_NEEDS_NOTHING] = UINT64_MAX,
		[WEFT_NEEDS_PORTS] = headers->has_ports,
		[WEFT_NEEDS_DETAIL] = ~(headers->later_fragments | headers->truncated),
		[WEFT_NEEDS_LATER_FRAGMENT] = headers->later_fragments,
	};
	const struct weft_comparison *comparisons = linear->comparisons;
	weft_lanes unmatched = lanes;

	for (unsigned number = 0; number < linear->count && unmatched; number++) {
		const struct weft_linear_rule rule = linear->rules[number];
		weft_lanes matching = unmatched & of_families[rule.families] & having[rule.needs];

		for (unsigned n = 0; n < rule.comparisons && matching; n++)
			matching = only_one ? compare_one(&comparisons[n], packets,
							  weft_first_lane(lanes))
					    : compare(&comparisons[n], packets, matching);
		comparisons += rule.comparisons;
		unmatched &= ~matching;
		weft_for_each_lane(lane, matching)
			first[lane] = number;
	}
	return lanes & ~unmatched;
}

weft_lanes WEFT_VARIANT(weft_linear_search)(const struct weft_linear *linear,
					    const struct weft_packets *packets, weft_lanes lanes,
					    uint32_t *first)
{
	/*
	 * Where each of many VLANs has a filter of its own, most searches are for a single packet.
	 */
	if (lanes & (lanes - 1))
		return search(linear, packets, lanes, false, first);
	return search(linear, packets, lanes, true, first);
}
