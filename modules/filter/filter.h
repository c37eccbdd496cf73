/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A filter is the rules of one interface in one direction.
 *
 * Its classifier always has all the rules, and changes cheaply. Unless there are too many, the
 * rules are also compiled into a matcher, which is faster but cannot change. Workers use the
 * classifier from a change until the next compilation.
 */
#pragma once

#include "conntrack/conntrack.h"
#include "filter/entries.h"
#include "flow/matcher.h"

/* Each rule is a series of metrics, and a scrape must stay brief. */
#define WEFT_MOST_RULES_SCRAPED 4096

/* All the filters of an engine share this. */
struct weft_filter_shared {
	unsigned drop_by_rule, drop_evasive, drop_rejected; /* These are drop reasons. */
	struct weft_conntrack *tracker;
	struct weft_rcu *rcu;
	const unsigned *workers; /* There are none until the engine starts. */
	struct weft *weft; /* Long work lends its lock to housekeeping. It may be NULL. */
	struct weft_filter_pool pool;
	/* These wait for weft_filters_optimize(), oldest first. */
	TAILQ_HEAD(, weft_filter) changed;
};

struct weft_filter_compiled {
	/* With stateful rules, this has those for new packets, and a list follows for each other
	 * state. */
	struct weft_filter_compiled *next_state;
	struct weft_matcher *matcher;
	bool unconditional; /* The first rule matches every IP packet. */
	struct weft_filter_verdict verdicts[]; /* They are in the order of the matcher's rules. */
};

/* This is what workers read. Only `compiled` may change while they do, and only from NULL. */
struct weft_filter_view {
	struct weft_filter_compiled *compiled;
	const struct weft_classifier *classifier; /* Its values are entries. */
	bool inspects[2]; /* Some rule for IPv4, or for IPv6, looks past the IP header. */
	bool stateful, rejects; /* Some rule names a state, or rejects. */
};

struct weft_rule_set {
	struct weft_classifier *classifier;
	unsigned count;
	unsigned inspecting[2]; /* These count the rules behind `inspects`. */
	unsigned stateful, rejecting;
	struct weft_filter_entries entries;
};

struct weft_filter {
	struct weft_filter_view *view;
	struct weft_filter_view views[2]; /* One is in use while the other is prepared. */
	struct weft_filter_shared *shared;
	struct weft_filter_entry
		*dropped; /* It is no rule, and counts all that the filter drops. */
	uint16_t vlan; /* This is the interface's VLAN ID, or 0. */

	/* The rest is the control thread's. */
	enum weft_filter_direction direction;
	char dev[WEFT_NAME_SIZE];
	struct weft_rule_set rules;
	struct weft_rule_set loading; /* Of its entries, it lists only those that are new. */
	/*
	 * No worker reads a set that is being loaded, so it can be built without the engine's lock.
	 */
	struct weft_rcu loading_rcu;
	uint32_t arrivals;
	uint64_t changed_ms; /* It is 0 unless the filter is in the list `changed`. */
	TAILQ_ENTRY(weft_filter) link;
};

struct weft_filter *weft_filter_create(struct weft_filter_shared *shared,
				       enum weft_filter_direction direction,
				       struct weft_error *error);
/* Housekeeping and scrapes may run meanwhile, so nothing may lead to it. NULL is allowed. */
void weft_filter_destroy(struct weft_filter *filter);

/* These take checked rules, and return once every worker sees the change. */
int weft_filter_insert(struct weft_filter *filter, const struct weft_filter_rule *rule,
		       struct weft_error *error);
int weft_filter_remove(struct weft_filter *filter, const struct weft_filter_rule *rule,
		       struct weft_error *error);

/* A load builds a second set of rules out of the workers' sight. Every beginning needs an end. */
int weft_filter_load_begin(struct weft_filter *filter, bool replace, struct weft_error *error);
/* Skips a rule that the set already has. */
int weft_filter_load_rule(struct weft_filter *filter, const struct weft_filter_rule *rule,
			  struct weft_error *error);
/* Lets the rules that both sets have keep their counts. The new set must then replace the old. */
void weft_filter_load_inherit(struct weft_filter *filter);
/* Swaps the new set in if `keep` is true, and otherwise discards it. It cannot fail. */
void weft_filter_load_end(struct weft_filter *filter, bool replace, bool keep);

int weft_filter_visit(const struct weft_filter *filter,
		      int (*visit)(const struct weft_filter_rule *, void *context), void *context,
		      struct weft_error *error);

/* Compiles or regroups the filters that have stopped changing, for about a millisecond. */
void weft_filters_optimize(struct weft_filter_shared *shared, uint64_t now_ms);

/* Names the rule that a lane has matched in its trace, in the words of `filter add`. */
void weft_filter_note(const struct weft_filter *filter, const struct weft_filter_verdict *verdict,
		      struct weft_batch *batch, unsigned lane);

/* These are the stages of a port. Their context is its filter. */
weft_lanes weft_filter_port_in(struct weft_batch *batch, weft_lanes lanes, void *filter);
weft_lanes weft_filter_port_out(struct weft_batch *batch, weft_lanes lanes, void *filter);
/* All other interfaces share these. Their context is an array of filters, by interface index. */
weft_lanes weft_filter_virtual_in(struct weft_batch *batch, weft_lanes lanes, void *filters);
weft_lanes weft_filter_virtual_out(struct weft_batch *batch, weft_lanes lanes, void *filters);
