/* SPDX-License-Identifier: BSD-3-Clause */
/* The module's descriptor and its commands share these declarations. */
#pragma once

#include "conntrack/conntrack.h"

extern const uint32_t weft_default_timeouts[WEFT_TIMEOUT_KINDS];
extern const struct weft_noun weft_conntrack_noun;
extern const struct weft_metric_table weft_conntrack_metrics[];

/* These take values that have been checked. */
int weft_conntrack_set_limit(struct weft_conntrack *tracker, uint32_t limit,
			     struct weft_error *error);
void weft_conntrack_set_timeout(struct weft_conntrack *tracker, enum weft_timeout_kind kind,
				uint32_t seconds);
