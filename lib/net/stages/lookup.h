/* SPDX-License-Identifier: BSD-3-Clause */
/* What the two lookup stages share. */
#pragma once

#include "net/stage.h"
#include "pipeline/vector.h"

/* The lanes whose next hop is a neighbour, and needs no resolving. WEFT_TRIE_NODE is negative. */
static inline weft_lanes weft_with_neighbor(const uint32_t *next_hop, weft_lanes lanes)
{
	weft_lanes found = 0;

	weft_for_each_vector(at, lanes)
		found |= weft_where((weft_signed)weft_load(&next_hop[at]) >= WEFT_HOP_NEIGHBOR, at);
	return found & lanes;
}
