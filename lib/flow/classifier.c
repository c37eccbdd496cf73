/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The writer's side of the classifier, a tuple-space search. Rules with the same mask share a hash
 * table, and similar tables form a group with one Bloom filter. Changing a rule touches one table
 * and one filter. Until the next regrouping, a new table is a group of its own, and an empty one
 * stays.
 */
#include "flow/classifier.h"

#include <stdlib.h>

#include "flow/order.h"

enum {
	/* Groups are chosen again after an eighth of the rules, or four masks, have changed. */
	STALE_SHARE = 8,
	STALE_MASKS = 4,
};

static struct weft_order *create_order(unsigned room)
{
	return calloc(1, sizeof(struct weft_order) + room * sizeof(struct weft_step));
}

static void add_step(struct weft_order *order, struct weft_step step)
{
	unsigned at = order->count++;

	for (; at && order->steps[at - 1].best > step.best; at--)
		order->steps[at] = order->steps[at - 1];
	order->steps[at] = step;
}

static void release_groups(void *owner, void *item)
{
	struct weft_order *order = item;

	for (unsigned i = 0; i < order->count; i++)
		free(order->steps[i].group);
	free(order);
}

struct weft_classifier *weft_classifier_create(struct weft_rcu *rcu, struct weft_error *error)
{
	struct weft_classifier *classifier = malloc(sizeof(*classifier));
	struct weft_order *order = create_order(0);

	if (!classifier || !order) {
		free(classifier);
		free(order);
		weft_fail_memory(error, "a classifier");
		return NULL;
	}
	*classifier = (struct weft_classifier){order, rcu};
	return classifier;
}

void weft_classifier_set_rcu(struct weft_classifier *classifier, struct weft_rcu *rcu)
{
	classifier->rcu = rcu;
}

void weft_classifier_destroy(struct weft_classifier *classifier)
{
	if (!classifier)
		return;
	release_groups(NULL, classifier->order);
	for (unsigned i = 0; i < classifier->table_count; i++)
		weft_table_destroy(classifier->tables[i]);
	free(classifier->tables);
	free(classifier);
}

static struct weft_table *find_table(const struct weft_classifier *classifier,
				     const struct weft_key *mask)
{
	for (unsigned i = 0; i < classifier->table_count; i++)
		if (weft_key_equal(&classifier->tables[i]->mask.bits, mask))
			return classifier->tables[i];
	return NULL;
}

/* Adds or moves a group, so that it is searched early enough for a rule of this rank. */
static bool promote(struct weft_classifier *classifier, struct weft_group *group, uint64_t rank)
{
	struct weft_order *old = classifier->order;

	for (unsigned i = 0; i < old->count && old->steps[i].best <= rank; i++)
		if (old->steps[i].group == group)
			return true;

	struct weft_order *order = create_order(old->count + 1);
	if (!order)
		return false;
	for (unsigned i = 0; i < old->count; i++)
		if (old->steps[i].group != group)
			add_step(order, old->steps[i]);
	add_step(order, (struct weft_step){rank, group});
	weft_publish(classifier->order, order);
	weft_rcu_free(classifier->rcu, old);
	return true;
}

static struct weft_table *add_table(struct weft_classifier *classifier, const struct weft_key *mask,
				    uint64_t rank)
{
	struct weft_table **tables =
		reallocarray(classifier->tables, classifier->table_count + 1, sizeof(*tables));
	if (!tables)
		return NULL;
	classifier->tables = tables;

	struct weft_table *table = weft_table_create(mask);
	if (!table)
		return NULL;
	table->group = weft_group_create(&table, 1);
	if (!table->group || !promote(classifier, table->group, rank)) {
		free(table->group);
		weft_table_destroy(table);
		return NULL;
	}
	classifier->changed_masks++;
	return tables[classifier->table_count++] = table;
}

int weft_classifier_insert(struct weft_classifier *classifier, const struct weft_pattern *pattern,
			   uint64_t rank, void *value, struct weft_error *error)
{
	struct weft_table *table = find_table(classifier, &pattern->mask)
					   ?: add_table(classifier, &pattern->mask, rank);
	struct weft_rule *rule = malloc(sizeof(*rule));

	if (!table || !rule || !weft_table_reserve(table, 1, classifier->rcu) ||
	    !promote(classifier, table->group, rank)) {
		free(rule);
		return weft_fail_memory(error, "a rule");
	}
	*rule = (struct weft_rule){NULL,	   rank,	   value,
				   pattern->sport, pattern->dport, pattern->value};
	weft_group_note(table->group, table->member, &rule->key);
	weft_table_link(table, rule);
	classifier->rules++;
	classifier->changed_rules++;
	return 0;
}

void weft_classifier_remove(struct weft_classifier *classifier, const struct weft_pattern *pattern,
			    uint64_t rank)
{
	struct weft_table *table = find_table(classifier, &pattern->mask);

	weft_rcu_free(classifier->rcu, weft_table_unlink(table, &pattern->value, rank));
	classifier->rules--;
	classifier->changed_rules++;
	classifier->changed_masks += !table->rules;
}

void *weft_classifier_find(const struct weft_classifier *classifier,
			   const struct weft_pattern *pattern,
			   bool (*wanted)(const void *value, const void *context),
			   const void *context)
{
	const struct weft_table *table = find_table(classifier, &pattern->mask);
	uint32_t slot;

	if (!table ||
	    !weft_slots_find(table->slots, weft_table_hash(table, &pattern->value), &slot))
		return NULL;
	for (const struct weft_rule *rule = table->slots->chains[slot]; rule; rule = rule->next) {
		const struct weft_pattern its = {rule->key, pattern->mask, rule->sport,
						 rule->dport};

		if (weft_pattern_equal(&its, pattern) && wanted(rule->value, context))
			return rule->value;
	}
	return NULL;
}

/* Moves the tables that have rules to the front, and returns how many they are. */
static unsigned prepare_tables(struct weft_classifier *classifier)
{
	unsigned used = 0;

	for (unsigned i = 0; i < classifier->table_count; i++) {
		struct weft_table *table = classifier->tables[i];

		if (!table->rules)
			continue;
		weft_table_tighten(table);
		/* Growing now saves a later insertion the time. On failure, that insertion tries
		 * again. */
		weft_table_reserve(table, table->rules / 4, classifier->rcu);
		classifier->tables[i] = classifier->tables[used];
		classifier->tables[used++] = table;
	}
	return used;
}

static void release_table(void *owner, void *table)
{
	weft_table_destroy(table);
}

static void adopt_group(struct weft_order *order, struct weft_group *group)
{
	for (unsigned member = 0; member < group->count; member++) {
		group->members[member]->group = group;
		group->members[member]->member = member;
	}
	add_step(order, (struct weft_step){group->members[0]->best, group});
}

void weft_classifier_regroup(struct weft_classifier *classifier)
{
	if (classifier->changed_rules <= classifier->rules / STALE_SHARE &&
	    classifier->changed_masks < STALE_MASKS)
		return;

	const unsigned used = prepare_tables(classifier);
	struct weft_group **groups = calloc(used + 1, sizeof(*groups));
	struct weft_order *order = create_order(used), *old = classifier->order;
	const int count =
		groups && order ? weft_groups_choose(classifier->tables, used, groups) : -1;

	for (int i = 0; i < count; i++)
		adopt_group(order, groups[i]);
	free(groups);
	/* Without memory the old groups go on serving: they are right, only slower. */
	if (count < 0) {
		free(order);
		return;
	}
	weft_publish(classifier->order, order);
	weft_rcu_defer(classifier->rcu, release_groups, NULL, old);
	while (classifier->table_count > used)
		weft_rcu_defer(classifier->rcu, release_table, NULL,
			       classifier->tables[--classifier->table_count]);
	classifier->changed_rules = classifier->changed_masks = 0;
}

void weft_classifier_usage(const struct weft_classifier *classifier,
			   struct weft_classifier_usage *usage)
{
	const struct weft_order *order = classifier->order;

	*usage = (struct weft_classifier_usage){classifier->rules, classifier->table_count,
						order->count, sizeof(*classifier)};
	for (unsigned i = 0; i < classifier->table_count; i++)
		usage->bytes +=
			sizeof(classifier->tables[i]) + weft_table_bytes(classifier->tables[i]);
	for (unsigned i = 0; i < order->count; i++)
		usage->bytes += sizeof(struct weft_step) + weft_group_bytes(order->steps[i].group);
}
