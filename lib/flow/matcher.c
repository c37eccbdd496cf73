/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A matcher is a fixed list of rules, compiled to find each packet's first match. It uses a linear
 * search for a few rules, bit vectors for more, and tuple-space search (the classifier) beyond.
 */
#include "flow/matcher.h"

#include <stdlib.h>

#include "flow/bit_vectors.h"
#include "flow/linear.h"
#include "pipeline/runner.h"

_Static_assert(WEFT_MAX_BIT_VECTOR_RULES == WEFT_MAX_ROW_BITS - 1, "one bit means no match");

struct weft_matcher {
	/* Exactly one of these three exists. */
	struct weft_linear *linear;
	struct weft_bit_vectors *vectors;
	struct weft_classifier *classifier; /* Its values point into `rules`. */
	uint32_t fields; /* These are all the fields that the rules name. */
	char rules[]; /* The address of byte N stands for rule N. The bytes are never read. */
};

static bool add_classifier(struct weft_matcher *matcher, const struct weft_pattern *patterns,
			   unsigned count)
{
	/* The classifier has no readers while it is built, and never changes afterwards. */
	struct weft_rcu rcu;

	if (weft_rcu_init(&rcu, NULL))
		return false;
	matcher->classifier = weft_classifier_create(&rcu, NULL);

	bool built = matcher->classifier;
	for (unsigned rule = 0; built && rule < count; rule++)
		built = !weft_classifier_insert(matcher->classifier, &patterns[rule], rule,
						&matcher->rules[rule], NULL);
	if (built)
		weft_classifier_regroup(matcher->classifier);
	weft_rcu_fini(&rcu);
	return built;
}

static bool add_search(struct weft_matcher *matcher, const struct weft_pattern *patterns,
		       unsigned count)
{
	if (count <= WEFT_MAX_LINEAR_RULES)
		matcher->linear = weft_linear_create(patterns, count);
	else if (count <= WEFT_MAX_BIT_VECTOR_RULES)
		matcher->vectors = weft_bit_vectors_create(patterns, count);
	return matcher->linear || matcher->vectors || add_classifier(matcher, patterns, count);
}

struct weft_matcher *weft_matcher_create(const struct weft_match *rules, unsigned count,
					 struct weft_error *error)
{
	if (count > WEFT_MAX_MATCHER_RULES) {
		weft_fail(error, ENOSPC, "a matcher holds at most %u rules",
			  WEFT_MAX_MATCHER_RULES);
		return NULL;
	}
	for (unsigned rule = 0; rule < count; rule++)
		if (weft_match_check(&rules[rule], error))
			return NULL;

	struct weft_matcher *matcher = calloc(1, sizeof(*matcher) + count);
	struct weft_pattern *patterns = calloc(count + 1, sizeof(*patterns));

	for (unsigned rule = 0; matcher && patterns && rule < count; rule++) {
		patterns[rule] = weft_pattern_of(&rules[rule]);
		matcher->fields |= rules[rule].fields;
	}
	if (!matcher || !patterns || !add_search(matcher, patterns, count)) {
		weft_fail_memory(error, "a matcher");
		weft_matcher_destroy(matcher);
		matcher = NULL;
	}
	free(patterns);
	return matcher;
}

void weft_matcher_destroy(struct weft_matcher *matcher)
{
	if (!matcher)
		return;
	free(matcher->linear);
	weft_bit_vectors_destroy(matcher->vectors);
	weft_classifier_destroy(matcher->classifier);
	free(matcher);
}

static __rte_noinline weft_lanes classify(const struct weft_matcher *matcher,
					  const struct weft_packets *packets, weft_lanes lanes,
					  uint32_t *first)
{
	void *rules[WEFT_LANES];
	const weft_lanes matched =
		weft_packets_classify(packets, lanes, matcher->fields, matcher->classifier, rules);

	weft_for_each_lane(lane, matched)
		first[lane] = (const char *)rules[lane] - matcher->rules;
	return matched;
}

weft_lanes weft_matcher_run_on_vlans(const struct weft_matcher *matcher, struct weft_batch *batch,
				     weft_lanes lanes, const uint16_t *vlans, uint32_t *first)
{
	const bool avx2 = weft_runner(batch)->pipeline->avx2;
	struct weft_packets packets;
	const weft_lanes ip = weft_packets_read(&packets, batch, lanes, matcher->fields, vlans);

	if (matcher->linear)
		return (*WEFT_PICK(weft_linear_search, avx2))(matcher->linear, &packets, ip, first);
	if (matcher->vectors)
		return (*WEFT_PICK(weft_bit_vectors_search, avx2))(matcher->vectors, &packets, ip,
								   first);
	return classify(matcher, &packets, ip, first);
}

weft_lanes weft_matcher_run(const struct weft_matcher *matcher, struct weft_batch *batch,
			    weft_lanes lanes, uint32_t *first)
{
	weft_parse(batch, lanes);
	return weft_matcher_run_on_vlans(matcher, batch, lanes, NULL, first);
}

const char *weft_matcher_search_name(const struct weft_matcher *matcher)
{
	if (matcher->linear)
		return "linear";
	return matcher->vectors ? "bit-vectors" : "classifier";
}
