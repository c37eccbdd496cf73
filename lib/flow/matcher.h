/* SPDX-License-Identifier: BSD-3-Clause */
/* What the library itself may do with a matcher, beyond <weft/flow.h>. */
#pragma once

#include "flow/packets.h"

enum {
	WEFT_MAX_LINEAR_RULES = 16,
	WEFT_MAX_BIT_VECTOR_RULES = 2047, /* a matcher of more rules uses the classifier */
};

/* Does weft_matcher_run() for packets that were read with all the fields that its rules name. */
weft_lanes weft_matcher_search(const struct weft_matcher *matcher, struct weft_batch *batch,
			       const struct weft_packets *packets, weft_lanes lanes,
			       uint32_t *first);
