/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A group of tables with nearly the same masks. Its own mask is the intersection of theirs, and
 * one probe of its summary, a set of Bloom filters, says which of them can hold a rule for a key.
 */
#pragma once

#include "flow/table.h"

#define WEFT_GROUP_SIZE 64

struct weft_group {
	struct weft_mask mask;
	unsigned count;
	uint32_t last; /* The summary's size is a power of two, and this is one less. */
	struct weft_table *members[WEFT_GROUP_SIZE];
	/*
	 * Each member has a Bloom filter, which is bit N of every word for member N. A rule sets
	 * that bit in two words, and removing the rule does not clear it. A group of one has no
	 * summary.
	 */
	uint64_t summary[];
};

/* Returns NULL for want of memory. Release the result with free(). The tables are not changed. */
struct weft_group *weft_group_create(struct weft_table *const *members, unsigned count);
/* Enters the key of a member's new rule in the summary. */
void weft_group_note(struct weft_group *group, unsigned member, const struct weft_key *key);
size_t weft_group_bytes(const struct weft_group *group);

/*
 * Divides tables, none of them empty, among new groups. `groups` must have room for `count`.
 * Returns how many it made, or -ENOMEM.
 */
int weft_groups_choose(struct weft_table *const *tables, unsigned count,
		       struct weft_group **groups);

/* Returns the set of members that may match. The group must have more than one. */
static inline uint64_t weft_group_probe(const struct weft_group *group, const struct weft_key *key)
{
	const uint64_t hash = weft_mask_hash(&group->mask, key);

	return __atomic_load_n(&group->summary[hash & group->last], __ATOMIC_RELAXED) &
	       __atomic_load_n(&group->summary[hash >> 32 & group->last], __ATOMIC_RELAXED);
}
