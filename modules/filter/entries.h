/* SPDX-License-Identifier: BSD-3-Clause */
/* The pool from which all filters take the entries for their rules, each with its counters. */
#pragma once

#include <sys/queue.h>

#include <weft/filter.h>

#define WEFT_FILTER_BLOCK_SIZE 1024 /* entries */

struct weft_filter_count {
	uint64_t packets, bytes;
};

/* This is all that a worker needs once a rule has matched. */
struct weft_filter_verdict {
	struct weft_filter_count *counts; /* Worker N's are at N * WEFT_FILTER_BLOCK_SIZE. */
	bool drop, reject;
	uint16_t number; /* This is the place of its entry in the block. */
};

struct weft_filter_entry {
	struct weft_filter_verdict verdict;
	uint64_t rank; /* The priority is in the upper half, and the order of arrival in the lower.
			*/
	struct weft_match match;
	uint32_t states;
	struct weft_filter_count inherited; /* The entry that this one replaced counted so much. */
	struct weft_filter_entry *heir; /* This entry of a load is about to replace it, or NULL. */
	struct weft_filter_block *block;
	TAILQ_ENTRY(weft_filter_entry) link;
};

TAILQ_HEAD(weft_filter_entries, weft_filter_entry);

/* A zeroed pool is empty. It holds no memory once every entry has been returned. */
struct weft_filter_pool {
	LIST_HEAD(, weft_filter_block) with_room;
};

/* Returns an entry whose counters are 0, or NULL for want of memory. */
struct weft_filter_entry *weft_filter_entry_alloc(struct weft_filter_pool *pool, unsigned workers);
/* No worker may still be using the entry. */
void weft_filter_entry_free(struct weft_filter_pool *pool, struct weft_filter_entry *entry);
/* Frees all the entries of a list, and leaves it empty. */
void weft_filter_entries_free(struct weft_filter_pool *pool, struct weft_filter_entries *entries);

struct weft_filter_count weft_filter_entry_sum(const struct weft_filter_entry *entry,
					       unsigned workers);

/* Returns the entry that a verdict, or a copy of one, belongs to. Workers may call it. */
const struct weft_filter_entry *weft_filter_entry_of(const struct weft_filter_verdict *verdict);
