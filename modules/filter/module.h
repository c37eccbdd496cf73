/* SPDX-License-Identifier: BSD-3-Clause */
/* The state of the filter module. */
#pragma once

#include <weft/module.h>

#include "filter/filter.h"

#define WEFT_FILTER_DIRECTIONS 2

struct weft_filter_state {
	struct weft_filter_shared shared;
	/* An interface has a filter in a direction, and a stage, only while it has rules there. */
	struct weft_filter *filters[WEFT_FILTER_DIRECTIONS][WEFT_MAX_INTERFACES];
	/* While `config apply` runs, a packet must pass these new rules as well as the old. */
	struct weft_filter *previews[WEFT_FILTER_DIRECTIONS][WEFT_MAX_INTERFACES];
};

/* Gives an interface the rules of `next` as its preview, as weft_filter_load() would. */
int weft_filter_preview(struct weft *weft, const char *dev,
			int (*next)(struct weft_filter_rule *, void *context, struct weft_error *),
			void *context, struct weft_error *error);
void weft_filter_end_previews(struct weft *weft);
/* Replaces the rules as weft_filter_load() would, but those that stay keep their counts. */
int weft_filter_update(struct weft *weft, const char *dev,
		       int (*next)(struct weft_filter_rule *, void *context, struct weft_error *),
		       void *context, struct weft_error *error);

extern const struct weft_module weft_filter_module;
extern const struct weft_noun weft_filter_noun;
extern const struct weft_metric_table weft_filter_metrics[];
