/* SPDX-License-Identifier: BSD-3-Clause */
/* This is a chained hash table. Unlike an rte_hash it grows, and takes no hugepages. */
#include "mirror/shadow.h"

#include <stdlib.h>
#include <string.h>

#include <rte_hash_crc.h>

#include "core/lock.h"

enum {
	FIRST_SIZE = 64,
};

static struct weft_shadow_entry **bucket_of(const struct weft_shadow *shadow, uint32_t scope,
					    const struct weft_prefix *prefix)
{
	uint64_t words[2];

	memcpy(words, prefix->ip.bytes, sizeof(words));

	const uint32_t seed = rte_hash_crc_8byte(words[0], scope << 8 | prefix->length);
	return &shadow->buckets[rte_hash_crc_8byte(words[1], seed) & (shadow->size - 1)];
}

static void insert(struct weft_shadow_entry *entry, void *shadow)
{
	struct weft_shadow_entry **bucket = bucket_of(shadow, entry->scope, &entry->prefix);

	entry->next = *bucket;
	*bucket = entry;
}

/* If there is no memory for a larger table, the chains only get longer. */
static void grow(struct weft_shadow *shadow)
{
	WEFT_PAUSED(shadow->weft);
	struct weft_shadow larger = *shadow;

	larger.size = shadow->size * 2 ?: FIRST_SIZE;
	larger.buckets = calloc(larger.size, sizeof(*larger.buckets));
	if (!larger.buckets)
		return;
	weft_shadow_walk(shadow, 0, shadow->size, insert, &larger);
	free(shadow->buckets);
	*shadow = larger;
}

struct weft_shadow_entry *weft_shadow_find(const struct weft_shadow *shadow, uint32_t scope,
					   const struct weft_prefix *prefix)
{
	struct weft_shadow_entry *entry = shadow->size ? *bucket_of(shadow, scope, prefix) : NULL;

	while (entry &&
	       (entry->scope != scope || memcmp(&entry->prefix, prefix, sizeof(*prefix)) != 0))
		entry = entry->next;
	return entry;
}

struct weft_shadow_entry *weft_shadow_get(struct weft_shadow *shadow, uint32_t scope,
					  const struct weft_prefix *prefix)
{
	struct weft_shadow_entry *entry = weft_shadow_find(shadow, scope, prefix);

	if (entry)
		return entry;
	if (shadow->count >= shadow->size)
		grow(shadow);
	entry = shadow->size ? malloc(sizeof(*entry)) : NULL;
	if (entry) {
		*entry = (struct weft_shadow_entry){.scope = scope, .prefix = *prefix};
		insert(entry, shadow);
		shadow->count++;
	}
	return entry;
}

void weft_shadow_mark(struct weft_shadow *shadow, struct weft_shadow_entry *entry, bool installed)
{
	shadow->installed += installed - entry->installed;
	entry->installed = installed;
}

void weft_shadow_free_candidates(struct weft_shadow_entry *entry, void *unused)
{
	while (entry->candidates) {
		struct weft_linux_route *first = entry->candidates;

		entry->candidates = first->next;
		free(first);
	}
}

void weft_shadow_remove(struct weft_shadow *shadow, struct weft_shadow_entry *entry)
{
	struct weft_shadow_entry **place = bucket_of(shadow, entry->scope, &entry->prefix);

	while (*place != entry)
		place = &(*place)->next;
	*place = entry->next;
	shadow->count--;
	weft_shadow_mark(shadow, entry, false);
	free(entry);
}

static void remove_from(struct weft_shadow_entry *entry, void *shadow)
{
	weft_shadow_remove(shadow, entry);
}

void weft_shadow_clear(struct weft_shadow *shadow)
{
	weft_shadow_walk(shadow, 0, shadow->size, remove_from, shadow);
	free(shadow->buckets);
	*shadow = (struct weft_shadow){0};
}

void weft_shadow_walk(struct weft_shadow *shadow, size_t first, size_t count,
		      void (*visit)(struct weft_shadow_entry *, void *context), void *context)
{
	for (size_t bucket = first; bucket < shadow->size && bucket - first < count; bucket++) {
		for (struct weft_shadow_entry *entry = shadow->buckets[bucket], *next; entry;
		     entry = next) {
			next = entry->next;
			visit(entry, context);
		}
	}
}
