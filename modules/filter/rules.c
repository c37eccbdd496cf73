/* SPDX-License-Identifier: BSD-3-Clause */
/* A filter's rules, as the control thread keeps them. */
#include <stdlib.h>

#include "base/counters.h"
#include "base/memory.h"
#include "filter/filter.h"

/* Entries and their counters. Only the pages of workers that exist are ever touched. */
struct weft_shelf {
	struct weft_filter_count counts[WEFT_MAX_WORKERS][WEFT_SHELF_SIZE];
	struct weft_filter_entry entries[WEFT_SHELF_SIZE];
	struct weft_shelf *next;
};

static uint32_t priority_of(const struct weft_filter_entry *entry)
{
	return entry->rank >> 32;
}

static int by_rank(const void *a, const void *b)
{
	const struct weft_filter_entry *const *first = a, *const *second = b;

	return ((*first)->rank > (*second)->rank) - ((*first)->rank < (*second)->rank);
}

static void sort_entries(const struct weft_filter *filter, struct weft_filter_entry **sorted)
{
	struct weft_filter_entry *entry;
	unsigned count = 0;

	TAILQ_FOREACH(entry, &filter->entries, link)
		sorted[count++] = entry;
	qsort(sorted, count, sizeof(*sorted), by_rank);
}

/* Ends a change. As it waits for the workers, no packet ever meets parts of two changes. */
static void commit(struct weft_filter *filter)
{
	struct weft_filter_view *view = &filter->views[filter->view == &filter->views[0]];
	struct weft_filter_entry *sorted[WEFT_SCREEN_SIZE];

	view->screened = filter->count <= WEFT_SCREEN_SIZE;
	view->has_ip6 = filter->ip6_count;
	view->inspects[0] = filter->inspecting[0];
	view->inspects[1] = filter->inspecting[1];
	view->screen.count = 0;
	if (view->screened) {
		sort_entries(filter, sorted);
		for (unsigned i = 0; i < filter->count; i++) {
			const struct weft_pattern pattern = weft_pattern_of(&sorted[i]->match);

			weft_screen_add(&view->screen, &pattern, sorted[i]);
		}
	}
	weft_publish(filter->view, view);
	weft_rcu_synchronize(filter->parts.rcu);
}

struct weft_filter *weft_filter_create(const struct weft_filter_parts *parts,
				       struct weft_error *error)
{
	struct weft_filter *filter = weft_zalloc(sizeof(*filter));

	if (!filter || !(filter->classifier = weft_classifier_create(parts->rcu, error))) {
		free(filter);
		weft_fail_memory(error, "a filter");
		return NULL;
	}
	filter->view = filter->views;
	filter->run_screen = WEFT_PICK(weft_screen_run, parts->avx2);
	filter->parts = *parts;
	TAILQ_INIT(&filter->entries);
	TAILQ_INIT(&filter->spare);
	return filter;
}

void weft_filter_destroy(struct weft_filter *filter)
{
	if (!filter)
		return;
	for (struct weft_shelf *shelf = filter->shelves, *next; shelf; shelf = next) {
		next = shelf->next;
		weft_unreserve(shelf, sizeof(*shelf));
	}
	weft_classifier_destroy(filter->classifier);
	free(filter);
}

/* The first spare entry, which stays one for now. */
static struct weft_filter_entry *spare_entry(struct weft_filter *filter)
{
	if (TAILQ_EMPTY(&filter->spare)) {
		struct weft_shelf *shelf = weft_reserve(sizeof(*shelf), false);

		if (!shelf)
			return NULL;
		shelf->next = filter->shelves;
		filter->shelves = shelf;
		for (unsigned i = 0; i < WEFT_SHELF_SIZE; i++) {
			shelf->entries[i].counts = &shelf->counts[0][i];
			TAILQ_INSERT_TAIL(&filter->spare, &shelf->entries[i], link);
		}
	}
	return TAILQ_FIRST(&filter->spare);
}

static void tally(struct weft_filter *filter, const struct weft_match *match, int change)
{
	const enum weft_family family = weft_match_family(match);
	const bool inspects =
		match->fields & (WEFT_MATCH_PROTO | WEFT_MATCH_SPORT | WEFT_MATCH_DPORT);

	filter->count += change;
	filter->ip6_count += change * (family != WEFT_IP4);
	filter->inspecting[0] += change * (inspects && family != WEFT_IP6);
	filter->inspecting[1] += change * (inspects && family != WEFT_IP4);
}

static void retire(struct weft_filter *filter, struct weft_filter_entry *entry)
{
	tally(filter, &entry->match, -1);
	TAILQ_REMOVE(&filter->entries, entry, link);
	TAILQ_INSERT_HEAD(&filter->spare, entry, link);
}

static bool is_rule(const void *value, const void *context)
{
	const struct weft_filter_entry *entry = value;
	const struct weft_filter_rule *rule = context;

	return entry->action == rule->action &&
	       (rule->priority == WEFT_ANY_PRIORITY || rule->priority == priority_of(entry));
}

static int check(const struct weft_filter_rule *rule, struct weft_error *error)
{
	if (rule->action != WEFT_FILTER_DROP && rule->action != WEFT_FILTER_ACCEPT)
		return weft_fail(error, EINVAL, "a filter's action must be drop or accept");
	return weft_match_check(&rule->match, error);
}

static int enter(struct weft_filter *filter, struct weft_classifier *classifier,
		 const struct weft_filter_rule *rule, struct weft_error *error)
{
	if (check(rule, error))
		return -EINVAL;
	if (rule->priority == WEFT_ANY_PRIORITY)
		return weft_fail(error, EINVAL, "the highest priority is %u",
				 WEFT_ANY_PRIORITY - 1);

	const struct weft_pattern pattern = weft_pattern_of(&rule->match);
	if (weft_classifier_find(classifier, &pattern, is_rule, rule))
		return weft_fail(error, EEXIST, "the filter already has this rule");
	struct weft_classifier_usage usage = {0};
	if (filter->count >= WEFT_MAX_FILTER_RULES) /* some may be on their way out */
		weft_classifier_usage(classifier, &usage);
	if (usage.rules == WEFT_MAX_FILTER_RULES)
		return weft_fail(error, ENOSPC, "a filter holds at most %u rules; delete some",
				 WEFT_MAX_FILTER_RULES);

	struct weft_filter_entry *entry = spare_entry(filter);
	if (!entry)
		return weft_fail_memory(error, "a rule");
	entry->action = rule->action;
	entry->rank = (uint64_t)rule->priority << 32 | filter->arrivals;
	entry->match = rule->match;
	for (unsigned worker = 0; worker < *filter->parts.workers; worker++)
		entry->counts[worker * WEFT_SHELF_SIZE] = (struct weft_filter_count){0};
	if (weft_classifier_insert(classifier, &pattern, entry->rank, entry, error))
		return -ENOMEM;
	filter->arrivals++;
	tally(filter, &entry->match, 1);
	TAILQ_REMOVE(&filter->spare, entry, link);
	TAILQ_INSERT_TAIL(&filter->entries, entry, link);
	return 0;
}

int weft_filter_insert(struct weft_filter *filter, const struct weft_filter_rule *rule,
		       struct weft_error *error)
{
	const int status = enter(filter, filter->classifier, rule, error);

	if (!status)
		commit(filter);
	return status;
}

int weft_filter_remove(struct weft_filter *filter, const struct weft_filter_rule *rule,
		       struct weft_error *error)
{
	if (check(rule, error))
		return -EINVAL;

	const struct weft_pattern pattern = weft_pattern_of(&rule->match);
	struct weft_filter_entry *entry =
		weft_classifier_find(filter->classifier, &pattern, is_rule, rule);
	if (!entry)
		return weft_fail(error, ENOENT, "the filter has no such rule; see 'filter show'");
	weft_classifier_remove(filter->classifier, &pattern, entry->rank);
	retire(filter, entry);
	commit(filter);
	return 0;
}

static int copy_entries(const struct weft_filter *filter, struct weft_classifier *to,
			struct weft_error *error)
{
	struct weft_filter_entry *entry;

	TAILQ_FOREACH(entry, &filter->entries, link) {
		const struct weft_pattern pattern = weft_pattern_of(&entry->match);

		if (weft_classifier_insert(to, &pattern, entry->rank, entry, error))
			return -ENOMEM;
	}
	return 0;
}

/* Builds a second classifier out of the workers' sight, and swaps it in. */
int weft_filter_insert_all(struct weft_filter *filter, bool replace,
			   int (*next)(struct weft_filter_rule *, void *context,
				       struct weft_error *),
			   void *context, struct weft_error *error)
{
	struct weft_classifier *old = filter->classifier;
	struct weft_classifier *fresh = weft_classifier_create(filter->parts.rcu, error);
	const unsigned old_count = filter->count;
	int status = fresh ? 0 : -ENOMEM;

	if (fresh && !replace)
		status = copy_entries(filter, fresh, error);
	for (struct weft_filter_rule rule = {0};
	     !status && (status = next(&rule, context, error)) > 0;
	     rule = (struct weft_filter_rule){0}) {
		status = enter(filter, fresh, &rule, error);
		status = status == -EEXIST ? 0 : status;
	}
	if (status) {
		while (filter->count > old_count)
			retire(filter, TAILQ_LAST(&filter->entries, weft_filter_entries));
		weft_classifier_destroy(fresh);
		return status;
	}
	for (unsigned i = 0; replace && i < old_count; i++)
		retire(filter, TAILQ_FIRST(&filter->entries));
	weft_classifier_regroup(fresh);
	weft_publish(filter->classifier, fresh);
	commit(filter);
	weft_classifier_destroy(old);
	return 0;
}

int weft_filter_visit(const struct weft_filter *filter,
		      int (*visit)(const struct weft_filter_rule *, void *context), void *context,
		      struct weft_error *error)
{
	struct weft_filter_entry **sorted = calloc(filter->count + 1, sizeof(*sorted));
	int status = 0;

	if (!sorted)
		return weft_fail_memory(error, "a list of rules");
	sort_entries(filter, sorted);
	for (struct weft_filter_entry **at = sorted; *at && !status; at++) {
		struct weft_filter_rule rule = {(*at)->match, (*at)->action, priority_of(*at)};

		for (unsigned worker = 0; worker < *filter->parts.workers; worker++) {
			const struct weft_filter_count *count =
				&(*at)->counts[worker * WEFT_SHELF_SIZE];

			rule.packets += weft_counter_read(&count->packets);
			rule.bytes += weft_counter_read(&count->bytes);
		}
		status = visit(&rule, context);
	}
	free(sorted);
	return status;
}
