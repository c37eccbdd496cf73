/* SPDX-License-Identifier: BSD-3-Clause */
/* What the two lookup stages share. */
#pragma once

#include "base/vector.h"
#include "net/stage.h"

/* The lanes whose next hop is a neighbour, and needs no resolving. WEFT_TRIE_NODE is negative. */
static inline weft_lanes weft_with_neighbor(const uint32_t *next_hop, weft_lanes lanes)
{
	return weft_where_above(next_hop, lanes, WEFT_HOP_NEIGHBOR - 1);
}
