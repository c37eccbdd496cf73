/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The control thread's side of a filter: it changes the rules, and publishes them to the workers.
 */
#include <stdlib.h>

#include "base/memory.h"
#include "base/time.h"
#include "core/core.h"
#include "filter/filter.h"

enum {
	/* This many rules compile in microseconds, so they are compiled at every change. */
	MOST_RULES_COMPILED_AT_ONCE = 32,
	QUIET_MS = 20, /* A longer list is compiled once it has not changed for this long. */
	OPTIMIZE_BUDGET_NS = 1000000,
};

static uint32_t priority_of(const struct weft_filter_entry *entry)
{
	return entry->rank >> 32;
}

static enum weft_filter_action action_of(const struct weft_filter_entry *entry)
{
	if (entry->verdict.reject)
		return WEFT_FILTER_REJECT;
	return entry->verdict.drop ? WEFT_FILTER_DROP : WEFT_FILTER_ACCEPT;
}

/* A key has the bit of one state, so a rule demands that those of the other states are clear. */
static struct weft_pattern pattern_of(const struct weft_match *match, uint32_t states)
{
	struct weft_pattern pattern = weft_pattern_of(match);

	pattern.mask.state = states ? ~states : 0;
	return pattern;
}

static int by_rank(const void *a, const void *b)
{
	const struct weft_filter_entry *const *first = a, *const *second = b;

	return ((*first)->rank > (*second)->rank) - ((*first)->rank < (*second)->rank);
}

/* Returns the rules in the order of matching, or NULL without memory. The caller frees it. */
static struct weft_filter_entry **sort_entries(const struct weft_rule_set *set)
{
	struct weft_filter_entry **sorted = calloc(set->count + 1, sizeof(*sorted)), *entry;
	unsigned count = 0;

	if (!sorted)
		return NULL;
	TAILQ_FOREACH(entry, &set->entries, link)
		sorted[count++] = entry;
	qsort(sorted, count, sizeof(*sorted), by_rank);
	return sorted;
}

static void free_compiled(struct weft_filter_compiled *compiled)
{
	for (struct weft_filter_compiled *next; compiled; compiled = next) {
		next = compiled->next_state;
		weft_matcher_destroy(compiled->matcher);
		free(compiled);
	}
}

/* Compiles the rules that apply to the packets of one state. */
static struct weft_filter_compiled *compile_state(struct weft_filter_entry *const *sorted,
						  unsigned most, unsigned state)
{
	struct weft_match *matches = calloc(most + 1, sizeof(*matches));
	struct weft_filter_compiled *compiled =
		calloc(1, sizeof(*compiled) + most * sizeof(compiled->verdicts[0]));
	unsigned count = 0;

	if (matches && compiled) {
		for (; *sorted; sorted++)
			if (!(*sorted)->states || (*sorted)->states >> state & 1) {
				matches[count] = (*sorted)->match;
				compiled->verdicts[count++] = (*sorted)->verdict;
			}
		compiled->unconditional = count && !matches->fields;
		compiled->matcher = weft_matcher_create(matches, count, NULL);
	}
	free(matches);
	if (compiled && compiled->matcher)
		return compiled;
	free(compiled);
	return NULL;
}

/* Returns NULL for want of memory. That is no error, since the classifier then does the work. */
static struct weft_filter_compiled *compile(const struct weft_rule_set *set)
{
	struct weft_filter_entry **sorted = sort_entries(set);
	struct weft_filter_compiled *list = NULL;

	for (int state = set->stateful ? WEFT_UNTRACKED : 0; sorted && state >= 0; state--) {
		struct weft_filter_compiled *next = list;

		list = compile_state(sorted, set->count, state);
		if (!list) {
			free_compiled(next);
			break;
		}
		list->next_state = next;
	}
	free(sorted);
	return list;
}

static void cancel_optimizing(struct weft_filter *filter)
{
	if (filter->changed_ms)
		TAILQ_REMOVE(&filter->shared->changed, filter, link);
	filter->changed_ms = 0;
}

/* Ends a change. Since it waits for the workers, no packet ever meets parts of two changes. */
static void commit(struct weft_filter *filter, unsigned most_to_compile)
{
	const struct weft_rule_set *set = &filter->rules;
	struct weft_filter_view *old = filter->view, *view = &filter->views[old == filter->views];

	/* Housekeeping must leave the filter alone while its view lags behind its rules. */
	cancel_optimizing(filter);

	const struct weft_hold hold = weft_pause(filter->shared->weft);
	*view = (struct weft_filter_view){set->count <= most_to_compile ? compile(set) : NULL,
					  set->classifier,
					  {set->inspecting[0], set->inspecting[1]},
					  set->stateful,
					  set->rejecting};
	weft_resume(filter->shared->weft, hold);
	weft_publish(filter->view, view);
	weft_rcu_synchronize(filter->shared->rcu);
	free_compiled(old->compiled);
	if (!view->compiled) {
		filter->changed_ms = weft_now_ns() / 1000000 + 1;
		TAILQ_INSERT_TAIL(&filter->shared->changed, filter, link);
	}
}

void weft_filters_optimize(struct weft_filter_shared *shared, uint64_t now_ms)
{
	const uint64_t started = weft_now_ns();
	struct weft_filter *filter, *next;

	for (filter = TAILQ_FIRST(&shared->changed);
	     filter && weft_now_ns() - started < OPTIMIZE_BUDGET_NS; filter = next) {
		next = TAILQ_NEXT(filter, link);
		/* A filter that never stops changing depends on its classifier being kept fast. */
		weft_classifier_regroup(filter->rules.classifier);
		if (now_ms < filter->changed_ms + QUIET_MS)
			continue;
		cancel_optimizing(filter);
		if (filter->rules.count <= WEFT_MAX_BIT_VECTOR_RULES)
			weft_publish(filter->view->compiled, compile(&filter->rules));
	}
}

struct weft_filter *weft_filter_create(struct weft_filter_shared *shared,
				       enum weft_filter_direction direction,
				       struct weft_error *error)
{
	struct weft_filter *filter = weft_zalloc(sizeof(*filter));

	if (filter) {
		filter->view = filter->views;
		filter->shared = shared;
		filter->direction = direction;
		TAILQ_INIT(&filter->rules.entries);
		TAILQ_INIT(&filter->loading.entries);
		filter->dropped = weft_filter_entry_alloc(&shared->pool, *shared->workers);
		filter->rules.classifier = weft_classifier_create(shared->rcu, error);
		filter->view->classifier = filter->rules.classifier;
	}
	if (filter && filter->dropped && filter->rules.classifier)
		return filter;
	weft_filter_destroy(filter);
	weft_fail_memory(error, "a filter");
	return NULL;
}

void weft_filter_destroy(struct weft_filter *filter)
{
	if (!filter)
		return;
	cancel_optimizing(filter);

	WEFT_PAUSED(filter->shared->weft);
	free_compiled(filter->view->compiled);
	weft_classifier_destroy(filter->rules.classifier);
	weft_filter_entries_free(&filter->shared->pool, &filter->rules.entries);
	if (filter->dropped)
		weft_filter_entry_free(&filter->shared->pool, filter->dropped);
	free(filter);
}

static void count_rule(struct weft_rule_set *set, const struct weft_filter_entry *entry, int change)
{
	const struct weft_match *match = &entry->match;
	const enum weft_family family = weft_match_family(match);
	const bool inspects =
		match->fields & (WEFT_MATCH_PROTO | WEFT_MATCH_SPORT | WEFT_MATCH_DPORT);

	set->count += change;
	set->stateful += change * !!entry->states;
	set->rejecting += change * entry->verdict.reject;
	set->inspecting[0] += change * (inspects && family != WEFT_IP6);
	set->inspecting[1] += change * (inspects && family != WEFT_IP4);
}

static bool is_rule(const void *entry, const void *context)
{
	const struct weft_filter_rule *rule = context;

	return action_of(entry) == rule->action &&
	       (rule->priority == WEFT_ANY_PRIORITY || rule->priority == priority_of(entry));
}

static int add_rule(struct weft_filter *filter, struct weft_rule_set *set,
		    const struct weft_filter_rule *rule, struct weft_error *error)
{
	const struct weft_pattern pattern = pattern_of(&rule->match, rule->states);
	struct weft_filter_shared *shared = filter->shared;

	if (rule->priority == WEFT_ANY_PRIORITY)
		return weft_fail(error, EINVAL, "the highest priority is %u",
				 WEFT_ANY_PRIORITY - 1);
	if (weft_classifier_find(set->classifier, &pattern, is_rule, rule))
		return weft_fail(error, EEXIST, "the filter already has this rule");
	if (set->count == WEFT_MAX_FILTER_RULES)
		return weft_fail(error, ENOSPC, "a filter holds at most %u rules; delete some",
				 WEFT_MAX_FILTER_RULES);

	struct weft_filter_entry *entry = weft_filter_entry_alloc(&shared->pool, *shared->workers);
	if (!entry)
		return weft_fail_memory(error, "a rule");
	entry->verdict.drop = rule->action != WEFT_FILTER_ACCEPT;
	entry->verdict.reject = rule->action == WEFT_FILTER_REJECT;
	entry->states = rule->states;
	entry->rank = (uint64_t)rule->priority << 32 | filter->arrivals;
	entry->match = rule->match;
	if (weft_classifier_insert(set->classifier, &pattern, entry->rank, entry, error)) {
		weft_filter_entry_free(&shared->pool, entry);
		return -ENOMEM;
	}
	filter->arrivals++;
	count_rule(set, entry, 1);
	TAILQ_INSERT_TAIL(&set->entries, entry, link);
	return 0;
}

int weft_filter_insert(struct weft_filter *filter, const struct weft_filter_rule *rule,
		       struct weft_error *error)
{
	const int status = add_rule(filter, &filter->rules, rule, error);

	if (!status)
		commit(filter, MOST_RULES_COMPILED_AT_ONCE);
	return status;
}

int weft_filter_remove(struct weft_filter *filter, const struct weft_filter_rule *rule,
		       struct weft_error *error)
{
	const struct weft_pattern pattern = pattern_of(&rule->match, rule->states);
	struct weft_rule_set *set = &filter->rules;
	struct weft_filter_entry *entry =
		weft_classifier_find(set->classifier, &pattern, is_rule, rule);

	if (!entry)
		return weft_fail(error, ENOENT, "the filter has no such rule; see 'filter show'");
	weft_classifier_remove(set->classifier, &pattern, entry->rank);
	count_rule(set, entry, -1);
	TAILQ_REMOVE(&set->entries, entry, link);
	commit(filter, MOST_RULES_COMPILED_AT_ONCE);
	weft_filter_entry_free(&filter->shared->pool, entry);
	return 0;
}

static int copy_rules(struct weft_rule_set *set, const struct weft_rule_set *from,
		      struct weft_error *error)
{
	struct weft_filter_entry *entry;

	TAILQ_FOREACH(entry, &from->entries, link) {
		const struct weft_pattern pattern = pattern_of(&entry->match, entry->states);

		if (weft_classifier_insert(set->classifier, &pattern, entry->rank, entry, error))
			return -ENOMEM;
		count_rule(set, entry, 1);
	}
	return 0;
}

int weft_filter_load_begin(struct weft_filter *filter, bool replace, struct weft_error *error)
{
	WEFT_PAUSED(filter->shared->weft);
	struct weft_rule_set *set = &filter->loading;

	if (weft_rcu_init(&filter->loading_rcu, error))
		return -ENOMEM;
	*set = (struct weft_rule_set){weft_classifier_create(&filter->loading_rcu, error)};
	TAILQ_INIT(&set->entries);
	if (!set->classifier) {
		weft_rcu_fini(&filter->loading_rcu);
		return -ENOMEM;
	}
	return replace ? 0 : copy_rules(set, &filter->rules, error);
}

int weft_filter_load_rule(struct weft_filter *filter, const struct weft_filter_rule *rule,
			  struct weft_error *error)
{
	WEFT_PAUSED(filter->shared->weft);
	const int status = add_rule(filter, &filter->loading, rule, error);

	return status == -EEXIST ? 0 : status;
}

static void pass_on_counts(const struct weft_filter *filter, const struct weft_filter_entries *old)
{
	const struct weft_filter_entry *entry;

	TAILQ_FOREACH(entry, old, link) {
		if (!entry->heir)
			continue;

		const struct weft_filter_count sum =
			weft_filter_entry_sum(entry, *filter->shared->workers);
		weft_publish(entry->heir->inherited.packets, sum.packets);
		weft_publish(entry->heir->inherited.bytes, sum.bytes);
	}
}

/* The counts are passed on at the swap, and again once the workers have left the old rules. */
void weft_filter_load_inherit(struct weft_filter *filter)
{
	WEFT_PAUSED(filter->shared->weft);
	struct weft_filter_entry *entry;

	TAILQ_FOREACH(entry, &filter->rules.entries, link) {
		const struct weft_pattern pattern = pattern_of(&entry->match, entry->states);
		const struct weft_filter_rule rule = {.action = action_of(entry),
						      .priority = priority_of(entry)};

		entry->heir =
			weft_classifier_find(filter->loading.classifier, &pattern, is_rule, &rule);
	}
}

/* Hands the loaded classifier over to the RCU that workers use. */
static void finish_classifier(struct weft_filter *filter, bool keep)
{
	WEFT_PAUSED(filter->shared->weft);

	if (keep)
		weft_classifier_regroup(filter->loading.classifier);
	weft_rcu_fini(&filter->loading_rcu);
	weft_classifier_set_rcu(filter->loading.classifier, filter->shared->rcu);
}

void weft_filter_load_end(struct weft_filter *filter, bool replace, bool keep)
{
	struct weft_rule_set *rules = &filter->rules, *loading = &filter->loading;
	struct weft_filter_entries unwanted = TAILQ_HEAD_INITIALIZER(unwanted);
	struct weft_classifier *spare = keep ? rules->classifier : loading->classifier;

	finish_classifier(filter, keep);
	if (keep) {
		if (replace)
			TAILQ_CONCAT(&unwanted, &rules->entries, link);
		/* From here on scrapes read the new rules, and must not see a count fall. */
		if (rules->count <= WEFT_MOST_RULES_SCRAPED)
			pass_on_counts(filter, &unwanted);
		TAILQ_CONCAT(&rules->entries, &loading->entries, link);
		rules->classifier = loading->classifier;
		rules->count = loading->count;
		rules->stateful = loading->stateful;
		rules->rejecting = loading->rejecting;
		memcpy(rules->inspecting, loading->inspecting, sizeof(rules->inspecting));
		commit(filter, WEFT_MAX_BIT_VECTOR_RULES);
	} else {
		TAILQ_CONCAT(&unwanted, &loading->entries, link);
	}
	loading->classifier = NULL;

	WEFT_PAUSED(filter->shared->weft);
	pass_on_counts(filter, &unwanted);
	weft_classifier_destroy(spare);
	weft_filter_entries_free(&filter->shared->pool, &unwanted);
}

int weft_filter_visit(const struct weft_filter *filter,
		      int (*visit)(const struct weft_filter_rule *, void *context), void *context,
		      struct weft_error *error)
{
	const struct weft_hold hold = weft_pause(filter->shared->weft);
	struct weft_filter_entry **sorted = sort_entries(&filter->rules);
	int status = 0;

	weft_resume(filter->shared->weft, hold);
	if (!sorted)
		return weft_fail_memory(error, "a list of rules");
	for (struct weft_filter_entry **at = sorted; *at && !status; at++) {
		const struct weft_filter_count sum =
			weft_filter_entry_sum(*at, *filter->shared->workers);

		status = visit(&(struct weft_filter_rule){(*at)->match, action_of(*at),
							  priority_of(*at), sum.packets, sum.bytes,
							  filter->direction, (*at)->states},
			       context);
	}
	free(sorted);
	return status;
}
