/* SPDX-License-Identifier: BSD-3-Clause */
/* What the classifier's writer and its readers share. */
#pragma once

#include "flow/group.h"

/* This lists the groups by their best rank. It never changes, so the writer publishes new ones. */
struct weft_order {
	unsigned count;
	struct weft_step {
		uint64_t best;
		struct weft_group *group;
	} steps[];
};

struct weft_classifier {
	struct weft_order *order;
	struct weft_rcu *rcu;
	struct weft_table **tables;
	unsigned table_count;
	size_t rules;
	size_t changed_rules, changed_masks; /* These count from the last regrouping. */
};
