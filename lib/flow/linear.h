/* SPDX-License-Identifier: BSD-3-Clause */
/* Linear search, for a few rules: each rule is compared with whole columns of the batch. */
#pragma once

#include "base/variant.h"
#include "flow/packets.h"

/* A packet passes if its word, read as big-endian and masked, is from `low` to `low + span`. */
struct weft_comparison {
	uint32_t column;
	uint32_t mask, low, span;
};

struct weft_linear {
	unsigned count;
	const struct weft_comparison *comparisons; /* those of each rule in turn */
	struct weft_linear_rule {
		uint8_t families; /* bit 0 allows IPv4, and bit 1 allows IPv6 */
		uint8_t needs; /* enum weft_pattern_need */
		uint8_t comparisons;
	} rules[];
};

/* Returns NULL for want of memory. Release the result with free(). */
struct weft_linear *weft_linear_create(const struct weft_pattern *patterns, unsigned count);

/* Returns the lanes that match a rule, and sets `first` for them. All lanes must be IP. */
typedef weft_lanes weft_linear_search_fn(const struct weft_linear *linear,
					 const struct weft_packets *packets, weft_lanes lanes,
					 uint32_t *first);
weft_linear_search_fn WEFT_VARIANTS(weft_linear_search);
