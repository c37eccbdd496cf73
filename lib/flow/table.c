/* SPDX-License-Identifier: BSD-3-Clause */
/* The classifier keeps the rules of each mask in one of these hash tables, read under RCU. */
#include "flow/table.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
	MIN_SLOTS = 16
};

struct weft_mask weft_mask_of(const struct weft_key *bits)
{
	struct weft_mask mask = {.bits = *bits};

	for (unsigned i = WEFT_KEY_NARROW_WORDS; i < WEFT_KEY_WORDS; i++)
		mask.wide |= bits->words[i] != 0;
	return mask;
}

static size_t slots_bytes(size_t size)
{
	return sizeof(struct weft_slots) + size * (sizeof(uint32_t) + sizeof(struct weft_rule *));
}

static struct weft_slots *create_slots(uint32_t size)
{
	struct weft_slots *slots = calloc(1, slots_bytes(size));

	if (slots) {
		slots->last = size - 1;
		slots->chains = (void *)&slots->hashes[size];
	}
	return slots;
}

static struct weft_rule **claim_chain(struct weft_slots *slots, uint32_t hash)
{
	uint32_t slot;

	if (!weft_slots_find(slots, hash, &slot)) {
		weft_publish(slots->hashes[slot], hash);
		slots->taken++;
	}
	return &slots->chains[slot];
}

struct weft_table *weft_table_create(const struct weft_key *mask)
{
	struct weft_table *table = weft_zalloc(sizeof(*table));
	struct weft_slots *slots = create_slots(MIN_SLOTS);

	if (!table || !slots) {
		free(table);
		free(slots);
		return NULL;
	}
	*table = (struct weft_table){slots, WEFT_NO_RANK, weft_mask_of(mask)};
	return table;
}

void weft_table_destroy(struct weft_table *table)
{
	for (uint32_t slot = 0; slot <= table->slots->last; slot++)
		for (struct weft_rule *rule = table->slots->chains[slot], *next; rule;
		     rule = next) {
			next = rule->next;
			free(rule);
		}
	free(table->slots);
	free(table);
}

bool weft_table_reserve(struct weft_table *table, size_t more, struct weft_rcu *rcu)
{
	struct weft_slots *old = table->slots;

	/* A table is kept at most half full, because most probes find nothing. */
	if (old->taken + more <= old->last / 2)
		return true;

	const size_t room = table->rules + table->rules / 4 + more;
	struct weft_slots *slots = create_slots(rte_align32pow2(2 * room + MIN_SLOTS));
	if (!slots)
		return false;
	for (uint32_t slot = 0; slot <= old->last; slot++)
		if (old->chains[slot])
			*claim_chain(slots, old->hashes[slot]) = old->chains[slot];
	weft_publish(table->slots, slots);
	weft_rcu_free(rcu, old);
	return true;
}

/* Returns the link in the key's chain where a rule of this rank is, or belongs. */
static struct weft_rule **find_link(struct weft_table *table, const struct weft_key *key,
				    uint64_t rank)
{
	struct weft_rule **link = claim_chain(table->slots, weft_table_hash(table, key));

	while (*link && (*link)->rank < rank)
		link = &(*link)->next;
	return link;
}

void weft_table_link(struct weft_table *table, struct weft_rule *rule)
{
	struct weft_rule **link = find_link(table, &rule->key, rule->rank);

	rule->next = *link;
	weft_publish(table->best, RTE_MIN(table->best, rule->rank));
	weft_publish(*link, rule);
	table->rules++;
}

struct weft_rule *weft_table_unlink(struct weft_table *table, const struct weft_key *key,
				    uint64_t rank)
{
	struct weft_rule **link = find_link(table, key, rank), *rule = *link;

	if (rule) {
		weft_publish(*link, rule->next);
		table->rules--;
	}
	return rule;
}

void weft_table_tighten(struct weft_table *table)
{
	uint64_t best = WEFT_NO_RANK;

	weft_for_each_rule(rule, table)
		best = RTE_MIN(best, rule->rank);
	weft_publish(table->best, best);
}

size_t weft_table_bytes(const struct weft_table *table)
{
	return sizeof(*table) + slots_bytes(table->slots->last + 1) +
	       table->rules * sizeof(struct weft_rule);
}
