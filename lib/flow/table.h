/* SPDX-License-Identifier: BSD-3-Clause */
/* The classifier's rules of one mask, in one hash table. */
#pragma once

#include "base/rcu.h"
#include "flow/pattern.h"

#define WEFT_NO_RANK UINT64_MAX

struct weft_mask {
	bool wide; /* It has bits past the first WEFT_KEY_NARROW_WORDS. */
	struct weft_key bits;
};

struct weft_rule {
	struct weft_rule *next; /* Rules with the same hash are chained in order of rank. */
	uint64_t rank;
	void *value;
	struct weft_l4_range sport, dport;
	struct weft_key key;
};

/* This uses open addressing. A slot keeps its hash for life, so a reader never sees one change
 * meaning. */
struct weft_slots {
	uint32_t last; /* The size is a power of two, and this is one less. */
	uint32_t taken;
	struct weft_rule **chains;
	uint32_t hashes[]; /* A free slot has 0. */
};

struct weft_table {
	struct weft_slots *slots;
	uint64_t best; /* No rule has a lower rank. */
	struct weft_mask mask;

	/* Only the writer uses the rest. */
	size_t rules;
	struct weft_group *group;
	unsigned member; /* This is its index in the group. */
};

/* Only the writer may use this loop. A `break` ends only the current chain. */
#define weft_for_each_rule(rule, table)                                                        \
	for (uint32_t rule##_slot = 0; rule##_slot <= (table)->slots->last; rule##_slot++)     \
		for (const struct weft_rule *rule = (table)->slots->chains[rule##_slot]; rule; \
		     (rule) = (rule)->next)

struct weft_mask weft_mask_of(const struct weft_key *bits);

struct weft_table *weft_table_create(const struct weft_key *mask);
void weft_table_destroy(struct weft_table *table);
/* Makes sure that `more` rules can be linked. Fails only for want of memory. */
bool weft_table_reserve(struct weft_table *table, size_t more, struct weft_rcu *rcu);
void weft_table_link(struct weft_table *table, struct weft_rule *rule);
struct weft_rule *weft_table_unlink(struct weft_table *table, const struct weft_key *key,
				    uint64_t rank);
/* Recomputes `best`, which removing a rule leaves too low. */
void weft_table_tighten(struct weft_table *table);
size_t weft_table_bytes(const struct weft_table *table);

/* Hashes two words into one, by the halves of a product. Any constants with mixed bits would do. */
static inline uint64_t weft_fold(uint64_t a, uint64_t b)
{
	const __uint128_t product = (__uint128_t)(a ^ UINT64_C(0x9e3779b97f4a7c15)) *
				    (b ^ UINT64_C(0xd6e8feb86659fd93));

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t weft_mask_hash(const struct weft_mask *mask, const struct weft_key *key)
{
	const uint64_t *bits = mask->bits.words;
	uint64_t hash = weft_fold(key->words[0] & bits[0], key->words[1] & bits[1]);

	if (unlikely(mask->wide))
		for (unsigned i = WEFT_KEY_NARROW_WORDS; i < WEFT_KEY_WORDS; i++)
			hash = weft_fold(hash, key->words[i] & bits[i]);
	return hash;
}

/* The result is never 0, which marks a free slot. */
static inline uint32_t weft_table_hash(const struct weft_table *table, const struct weft_key *key)
{
	const uint64_t hash = weft_mask_hash(&table->mask, key);

	return (uint32_t)(hash ^ hash >> 32) | UINT32_C(1) << 31;
}

/* Finds the slot of a hash, or else the free one where it would go. */
static inline bool weft_slots_find(const struct weft_slots *slots, uint32_t hash, uint32_t *slot)
{
	for (*slot = hash & slots->last;; *slot = (*slot + 1) & slots->last) {
		const uint32_t found = weft_observe(slots->hashes[*slot]);

		if (!found || found == hash)
			return found;
	}
}

static inline bool weft_rule_test(const struct weft_rule *rule, const struct weft_mask *mask,
				  const struct weft_key *key)
{
	return weft_range_contains(rule->sport, key->sport) &&
	       weft_range_contains(rule->dport, key->dport) &&
	       (mask->wide ? weft_key_agrees(key, &rule->key, &mask->bits, WEFT_KEY_WORDS)
			   : weft_key_agrees(key, &rule->key, &mask->bits, WEFT_KEY_NARROW_WORDS));
}

/* Returns the table's best rule for the key, if its rank is below `bound`. */
static inline const struct weft_rule *weft_table_find(const struct weft_table *table,
						      const struct weft_key *key, uint64_t bound)
{
	const struct weft_slots *slots = weft_observe(table->slots);
	uint32_t slot;

	if (!weft_slots_find(slots, weft_table_hash(table, key), &slot))
		return NULL;
	for (const struct weft_rule *rule = weft_observe(slots->chains[slot]);
	     rule && rule->rank < bound; rule = weft_observe(rule->next))
		if (weft_rule_test(rule, &table->mask, key))
			return rule;
	return NULL;
}
