/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A masked-match classifier: of the rules that a key matches, it finds the one of lowest rank.
 * One writer changes it while any number of RCU readers search it. It needs no EAL.
 */
#pragma once

#include "base/rcu.h"
#include "flow/pattern.h"

struct weft_classifier;

struct weft_classifier *weft_classifier_create(struct weft_rcu *rcu, struct weft_error *error);
/* No reader may be using it. NULL is allowed. */
void weft_classifier_destroy(struct weft_classifier *classifier);
/* Changes the RCU that protects it, before its first reader comes. */
void weft_classifier_set_rcu(struct weft_classifier *classifier, struct weft_rcu *rcu);

/* No two rules may have one rank, and UINT64_MAX is not a rank. `value` is not NULL. */
int weft_classifier_insert(struct weft_classifier *classifier, const struct weft_pattern *pattern,
			   uint64_t rank, void *value, struct weft_error *error);
/* The rule must exist. Readers may still return its value until a grace period ends. */
void weft_classifier_remove(struct weft_classifier *classifier, const struct weft_pattern *pattern,
			    uint64_t rank);

/* Returns the value of the lowest-ranked rule that has this pattern and is `wanted`, or NULL. */
void *weft_classifier_find(const struct weft_classifier *classifier,
			   const struct weft_pattern *pattern,
			   bool (*wanted)(const void *value, const void *context),
			   const void *context);

struct weft_classifier_usage {
	size_t rules, tables, groups, bytes;
};

void weft_classifier_usage(const struct weft_classifier *classifier,
			   struct weft_classifier_usage *usage);

/*
 * Chooses afresh which tables to merge, if the rules have changed enough since it last did.
 * This only speeds lookups up, and is worth calling when there are more than a few masks.
 */
void weft_classifier_regroup(struct weft_classifier *classifier);

/*
 * Readers call this. It looks up keys[N] for each bit N of `lanes`, and returns the lanes that
 * matched. values[N] is set for those alone.
 */
uint64_t weft_classifier_lookup(const struct weft_classifier *classifier,
				const struct weft_key *keys, uint64_t lanes, void **values);
/* Returns how many tables and Bloom filters that lookup would probe, over all its lanes. */
unsigned weft_classifier_probes(const struct weft_classifier *classifier,
				const struct weft_key *keys, uint64_t lanes);
