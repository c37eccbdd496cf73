/* SPDX-License-Identifier: BSD-3-Clause */
/* One port's filter: its rules, for the control thread, and the stage that applies them. */
#pragma once

#include <sys/queue.h>

#include <weft/filter.h>

#include "filter/screen.h"
#include "flow/classifier.h"

#define WEFT_SHELF_SIZE 1024

struct weft_filter_count {
	uint64_t packets, bytes;
};

struct weft_filter_entry {
	struct weft_filter_count *counts; /* worker N's is at N * WEFT_SHELF_SIZE */
	enum weft_filter_action action;
	uint64_t rank; /* the priority, then the order of arrival */
	struct weft_match match;
	TAILQ_ENTRY(weft_filter_entry) link;
};

struct weft_filter_parts {
	struct weft_rcu *rcu;
	const unsigned *workers; /* how many there are by now */
	bool avx2;
	unsigned drop_by_rule, drop_evasive; /* drop reasons */
};

struct weft_filter {
	/* What workers read. */
	struct weft_classifier *classifier;
	const struct weft_filter_view {
		bool screened; /* the rules are few, and `screen` has them */
		bool has_ip6;
		bool inspects[2]; /* some rule for IPv4, or for IPv6, looks past the IP header */
		struct weft_screen screen;
	} * view;
	weft_screen_fn *run_screen;
	struct weft_filter_parts parts;

	/* The control thread's. */
	struct weft_filter_view views[2]; /* one in use, and one to prepare */
	TAILQ_HEAD(weft_filter_entries, weft_filter_entry) entries, spare;
	struct weft_shelf *shelves;
	unsigned count, ip6_count, inspecting[2];
	uint32_t arrivals;
};

struct weft_filter *weft_filter_create(const struct weft_filter_parts *parts,
				       struct weft_error *error);
/* No worker may be in its stage. NULL is allowed. */
void weft_filter_destroy(struct weft_filter *filter);

/* As their public namesakes. Each returns once every worker sees the change. */
int weft_filter_insert(struct weft_filter *filter, const struct weft_filter_rule *rule,
		       struct weft_error *error);
int weft_filter_remove(struct weft_filter *filter, const struct weft_filter_rule *rule,
		       struct weft_error *error);
int weft_filter_insert_all(struct weft_filter *filter, bool replace,
			   int (*next)(struct weft_filter_rule *, void *context,
				       struct weft_error *),
			   void *context, struct weft_error *error);
int weft_filter_visit(const struct weft_filter *filter,
		      int (*visit)(const struct weft_filter_rule *, void *context), void *context,
		      struct weft_error *error);

/* The stage. Its context is the filter. */
weft_lanes weft_filter_run(struct weft_batch *batch, weft_lanes lanes, void *context);
