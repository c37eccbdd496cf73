/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This finds the best rule for each packet of a batch, by tuple-space search. The best rule is the
 * matching one of lowest rank. `lanes` is a bit mask of the packets, and indexes `keys`.
 *
 * Rules with the same mask share a hash table. Tables with similar masks are the members of a
 * group, whose Bloom filters say in one probe which members may match. Groups are searched in the
 * order of their lowest rank (`best`), so a packet is done once its match beats the next group's.
 */
#include "base/bits.h"
#include "flow/classifier.h"
#include "flow/order.h"

struct search {
	const struct weft_key *keys;
	void **values;
	uint64_t matched;
	/* This counts the hash tables and Bloom filters that were probed. */
	unsigned probes;
	uint64_t *ranks; /* This has the rank of each lane's best rule so far. */
};

static __rte_always_inline void search_table(struct search *search, const struct weft_table *table,
					     unsigned lane)
{
	const struct weft_rule *rule =
		weft_table_find(table, &search->keys[lane], search->ranks[lane]);

	search->probes++;
	if (rule) {
		search->ranks[lane] = rule->rank;
		search->values[lane] = rule->value;
		search->matched |= weft_bit(lane);
	}
}

static __rte_always_inline void search_group(struct search *search, const struct weft_group *group,
					     uint64_t lanes)
{
	uint64_t members[WEFT_LANES], passed = 0;

	/* With no branch on what it finds, this loop overlaps its cache misses. */
	weft_for_each_lane(lane, lanes) {
		members[lane] = weft_group_probe(group, &search->keys[lane]);
		passed |= (uint64_t)(members[lane] != 0) << lane;
	}
	search->probes += weft_count_bits(lanes);

	weft_for_each_lane(lane, passed)
		weft_for_each_bit(member, members[lane])
			if (weft_observe(group->members[member]->best) < search->ranks[lane])
				search_table(search, group->members[member], lane);
}

static __rte_always_inline struct search search_all(const struct weft_classifier *classifier,
						    const struct weft_key *keys, uint64_t lanes,
						    void **values)
{
	const struct weft_order *order = weft_observe(classifier->order);
	uint64_t ranks[WEFT_LANES];
	struct search search = {keys, values, .ranks = ranks};

	weft_for_each_lane(lane, lanes)
		ranks[lane] = WEFT_NO_RANK;
	for (unsigned i = 0; i < order->count && lanes; i++) {
		const struct weft_step step = order->steps[i];

		weft_for_each_lane(lane, lanes & search.matched)
			lanes ^= (uint64_t)(ranks[lane] < step.best) << lane;
		if (step.group->count > 1)
			search_group(&search, step.group, lanes);
		else
			weft_for_each_lane(lane, lanes)
				search_table(&search, step.group->members[0], lane);
	}
	search.ranks = NULL;
	return search;
}

uint64_t weft_classifier_lookup(const struct weft_classifier *classifier,
				const struct weft_key *keys, uint64_t lanes, void **values)
{
	return search_all(classifier, keys, lanes, values).matched;
}

unsigned weft_classifier_probes(const struct weft_classifier *classifier,
				const struct weft_key *keys, uint64_t lanes)
{
	void *values[WEFT_LANES];

	return search_all(classifier, keys, lanes, values).probes;
}
