/* SPDX-License-Identifier: BSD-3-Clause */
/* The tables of eBPF programs. The control thread writes them while programs read. */
#pragma once

#include <sys/queue.h>

#include <weft/bpf.h>

#include "flow/classifier.h"

struct weft_bpf_table {
	struct weft_classifier *classifier; /* NULL unless it is a table of prefixes */
	uint64_t *cells; /* an array's values, with one spare cell for the verifier's sake */

	struct weft_bpf_table_info info;
	struct weft_rcu *rcu;
	TAILQ_HEAD(, weft_bpf_prefix) prefixes;
	uint32_t arrivals;
	TAILQ_ENTRY(weft_bpf_table) link;
};

TAILQ_HEAD(weft_bpf_tables, weft_bpf_table);

/* Searches the list that begins at `first`. Returns NULL, with -ENOENT in `error`, if it fails. */
struct weft_bpf_table *weft_bpf_table_find(struct weft_bpf_table *first, const char *name,
					   struct weft_error *error);
/* Finds or makes a table, and counts one more program that uses it. */
int weft_bpf_table_acquire(struct weft_bpf_tables *tables, const struct weft_bpf_table_info *wanted,
			   struct weft_rcu *rcu, struct weft_bpf_table **table,
			   struct weft_error *error);
/* Undoes that, for a program that no worker is running. The last release frees the table. */
void weft_bpf_table_release(struct weft_bpf_tables *tables, struct weft_bpf_table *table);

int weft_bpf_table_store(struct weft_bpf_table *table, const struct weft_bpf_entry *entry,
			 struct weft_error *error);
void weft_bpf_table_clear(struct weft_bpf_table *table);
int weft_bpf_table_visit(const struct weft_bpf_table *table,
			 int (*visit)(const struct weft_bpf_entry *, void *context), void *context);

/* Returns the value of the longest prefix that holds the address, or 0. Workers call it. */
uint64_t weft_bpf_table_longest(const struct weft_bpf_table *table, enum weft_family family,
				const uint8_t *address);
