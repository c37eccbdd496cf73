/* SPDX-License-Identifier: BSD-3-Clause */
/* What the library itself may do with a matcher, beyond <weft/flow.h>. */
#pragma once

#include "flow/packets.h"

enum {
	WEFT_MAX_LINEAR_RULES = 16,
	WEFT_MAX_BIT_VECTOR_RULES = 2047, /* a matcher of more rules uses the classifier */
};

/* Does weft_matcher_run() for parsed lanes. `vlans` is as for weft_packets_read(). */
weft_lanes weft_matcher_run_on_vlans(const struct weft_matcher *matcher, struct weft_batch *batch,
				     weft_lanes lanes, const uint16_t *vlans, uint32_t *first);

/* Returns "linear", "bit-vectors" or "classifier". */
const char *weft_matcher_search_name(const struct weft_matcher *matcher);
