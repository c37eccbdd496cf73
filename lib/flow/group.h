/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A group of tables with nearly the same masks. Its own mask is the intersection of theirs, and
 * one probe of its summary says which of them can hold a rule for a key.
 */
#pragma once

#include "flow/table.h"

#define WEFT_GROUP_SIZE 64

struct weft_group {
	struct weft_mask mask;
	unsigned count;
	uint32_t last; /* the size of the summary, a power of two, less one */
	struct weft_table *members[WEFT_GROUP_SIZE];
	/*
	 * A Bloom filter for each member, side by side: bit N of a word is member N's. A rule sets
	 * its bit in two words, which stays when it goes. A group of one has no summary.
	 */
	uint64_t summary[];
};

/* NULL for want of memory; release it with free(). The tables are not changed. */
struct weft_group *weft_group_create(struct weft_table *const *members, unsigned count);
/* Enters the key of a member's new rule in the summary. */
void weft_group_note(struct weft_group *group, unsigned member, const struct weft_key *key);
size_t weft_group_bytes(const struct weft_group *group);

/*
 * Shares out tables, none empty, among new groups, of which there may be as many.
 * Returns how many it made, or -ENOMEM.
 */
int weft_groups_choose(struct weft_table *const *tables, unsigned count,
		       struct weft_group **groups);

/* The members that may match, in a group of several. */
static inline uint64_t weft_group_probe(const struct weft_group *group, const struct weft_key *key)
{
	const uint64_t hash = weft_mask_hash(&group->mask, key);

	return __atomic_load_n(&group->summary[hash & group->last], __ATOMIC_RELAXED) &
	       __atomic_load_n(&group->summary[hash >> 32 & group->last], __ATOMIC_RELAXED);
}
