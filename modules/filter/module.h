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
};

extern const struct weft_module weft_filter_module;
extern const struct weft_noun weft_filter_noun;
extern const struct weft_metric_table weft_filter_metrics[];
