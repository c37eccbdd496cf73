/* SPDX-License-Identifier: BSD-3-Clause */
/* Tables of exact-match filters. */
#pragma once

#include "frame.h"

enum {
	MAX_FILTERS = 1024
};

struct filter {
	bool used;
	unsigned kind; /* the model's own; a lookup searches one kind */
	unsigned fields;
	struct headers headers;
	unsigned queue;
	unsigned rss_context; /* 0: none */
};

struct filters {
	struct filter slots[MAX_FILTERS];
};

bool headers_match(const struct headers *a, const struct headers *b, unsigned fields);

/* Returns the slot, or -1 if the table is full. */
int filters_add(struct filters *filters, const struct filter *filter);

/* Removes the filters that have the kind, fields and headers of `filter`. */
void filters_remove(struct filters *filters, const struct filter *filter);

const struct filter *filters_find(const struct filters *filters, unsigned kind,
				  const struct headers *headers);
