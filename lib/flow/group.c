/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This divides the classifier's hash tables into groups. One probe of a group's Bloom filters,
 * under the bits that all its tables' masks share, says which of the tables may match a key.
 *
 * Groups start as single tables, and each merges with those whose masks differ in the fewest bits.
 * A merge saves every lookup one probe, but the coarser mask lets more keys through to members.
 * That price is measured, on sample keys that hit rules, and the cheapest merges are made first.
 */
#include "flow/group.h"

#include <limits.h>
#include <stdlib.h>

#include "base/bits.h"

enum {
	SAMPLES = 256,
	MAX_REFUSALS =
		6, /* After this many refused merges, a group stops trying more distant ones. */
};

/* In each round, a merge may add at most this many table probes, over all the samples. */
static const int prices[] = {SAMPLES / 32, SAMPLES / 8, SAMPLES / 3};

struct candidate {
	struct weft_group *group; /* It is NULL once it has been merged into another. */
	int cost; /* This counts the probes of the group's tables, over all the samples. */
	bool refused;
};

struct group_choice {
	struct weft_key samples[SAMPLES];
	unsigned count;
	struct candidate candidates[];
};

void weft_group_note(struct weft_group *group, unsigned member, const struct weft_key *key)
{
	if (group->count == 1)
		return;

	const uint64_t hash = weft_mask_hash(&group->mask, key);
	uint64_t *first = &group->summary[hash & group->last];
	uint64_t *second = &group->summary[hash >> 32 & group->last];

	weft_publish(*first, *first | weft_bit(member));
	weft_publish(*second, *second | weft_bit(member));
}

static int by_best_rank(const void *a, const void *b)
{
	const struct weft_table *const *first = a, *const *second = b;

	return ((*first)->best > (*second)->best) - ((*first)->best < (*second)->best);
}

struct weft_group *weft_group_create(struct weft_table *const *members, unsigned count)
{
	struct weft_key common = members[0]->mask.bits;
	size_t most_rules = 0;

	for (unsigned member = 0; member < count; member++) {
		for (unsigned i = 0; i < WEFT_KEY_WORDS; i++)
			common.words[i] &= members[member]->mask.bits.words[i];
		most_rules = RTE_MAX(most_rules, members[member]->rules);
	}

	/* Even the fullest member then lets through under 5% of the keys that it should not. */
	const uint32_t size = count > 1 ? rte_align32pow2(8 * most_rules + 256) : 1;
	struct weft_group *group = calloc(1, sizeof(*group) + size * sizeof(group->summary[0]));
	if (!group)
		return NULL;
	group->mask = weft_mask_of(&common);
	group->count = count;
	group->last = size - 1;
	memcpy(group->members, members, count * sizeof(*members));
	/* In this order, a match in one table lets a lookup skip the later tables. */
	qsort(group->members, count, sizeof(*members), by_best_rank);
	for (unsigned member = 0; member < count; member++)
		weft_for_each_rule(rule, group->members[member])
			weft_group_note(group, member, &rule->key);
	return group;
}

size_t weft_group_bytes(const struct weft_group *group)
{
	return sizeof(*group) + (group->last + 1) * sizeof(group->summary[0]);
}

/* Takes the keys of evenly spaced rules, with random bits outside their masks. */
static void take_samples(struct weft_key *samples, struct weft_table *const *tables, unsigned count)
{
	size_t rules = 0, seen = 0, taken = 0;

	for (unsigned i = 0; i < count; i++)
		rules += tables[i]->rules;
	for (unsigned i = 0; i < count; i++)
		weft_for_each_rule(rule, tables[i])
			for (seen++; taken * rules < seen * SAMPLES; taken++)
				for (unsigned word = 0; word < WEFT_KEY_WORDS; word++)
					samples[taken].words[word] =
						rule->key.words[word] |
						(weft_fold(weft_fold(taken, word), 0) &
						 ~tables[i]->mask.bits.words[word]);
}

static unsigned distance(const struct weft_group *a, const struct weft_group *b)
{
	unsigned bits = 0;

	for (unsigned i = 0; i < WEFT_KEY_WORDS; i++)
		bits += weft_count_bits(a->mask.bits.words[i] ^ b->mask.bits.words[i]);
	return bits;
}

static struct candidate *nearest(struct group_choice *choice, const struct candidate *to)
{
	struct candidate *found = NULL;
	unsigned least = UINT_MAX;

	for (unsigned i = 0; i < choice->count; i++) {
		struct candidate *other = &choice->candidates[i];

		if (other == to || !other->group || other->refused ||
		    other->group->count + to->group->count > WEFT_GROUP_SIZE)
			continue;

		const unsigned bits = distance(other->group, to->group);
		if (bits < least) {
			least = bits;
			found = other;
		}
	}
	return found;
}

/* Returns false if the merge would add more than `price` probes, or if memory runs out. */
static bool try_merge(const struct group_choice *choice, struct candidate *into,
		      struct candidate *other, int price)
{
	struct weft_table *members[WEFT_GROUP_SIZE];
	const unsigned ours = into->group->count, theirs = other->group->count;

	memcpy(members, into->group->members, ours * sizeof(*members));
	memcpy(members + ours, other->group->members, theirs * sizeof(*members));

	struct candidate merged = {weft_group_create(members, ours + theirs)};
	if (!merged.group)
		return false;
	for (unsigned i = 0; i < SAMPLES; i++)
		merged.cost += weft_count_bits(weft_group_probe(merged.group, &choice->samples[i]));
	if (merged.cost - into->cost - other->cost > price) {
		free(merged.group);
		return false;
	}
	free(into->group);
	free(other->group);
	*into = merged;
	other->group = NULL;
	return true;
}

static void grow(struct group_choice *choice, struct candidate *candidate, int price)
{
	struct candidate *other;

	for (unsigned i = 0; i < choice->count; i++)
		choice->candidates[i].refused = false;
	for (unsigned refusals = 0;
	     refusals < MAX_REFUSALS && (other = nearest(choice, candidate));) {
		other->refused = !try_merge(choice, candidate, other, price);
		refusals += other->refused;
	}
}

/* A key that hits a table's rule must reach that table, however it is grouped. */
static int true_hits(const struct group_choice *choice, const struct weft_table *table)
{
	int hits = 0;

	for (unsigned i = 0; i < SAMPLES; i++)
		hits += weft_table_find(table, &choice->samples[i], WEFT_NO_RANK) != NULL;
	return hits;
}

int weft_groups_choose(struct weft_table *const *tables, unsigned count, struct weft_group **groups)
{
	struct group_choice *choice =
		calloc(1, sizeof(*choice) + count * sizeof(choice->candidates[0]));
	int made = 0;

	if (!choice)
		return -ENOMEM;
	take_samples(choice->samples, tables, count);
	for (; choice->count < count; choice->count++) {
		struct candidate *alone = &choice->candidates[choice->count];

		alone->cost = true_hits(choice, tables[choice->count]);
		alone->group = weft_group_create(&tables[choice->count], 1);
		if (!alone->group) {
			while (choice->count)
				free(choice->candidates[--choice->count].group);
			free(choice);
			return -ENOMEM;
		}
	}

	for (unsigned round = 0; round < RTE_DIM(prices); round++)
		for (unsigned i = 0; i < count; i++)
			if (choice->candidates[i].group)
				grow(choice, &choice->candidates[i], prices[round]);

	for (unsigned i = 0; i < count; i++)
		if (choice->candidates[i].group)
			groups[made++] = choice->candidates[i].group;
	free(choice);
	return made;
}
