/* SPDX-License-Identifier: BSD-3-Clause */
/* What the two lookup stages share. */
#pragma once

#include "net/stage.h"

/* `direct` are the lanes whose next hop is a neighbour, and needs no resolving. */
static inline void weft_pass_routed(struct weft_batch *batch, struct weft_net_worker *columns,
				    weft_lanes lanes, weft_lanes direct, bool is_ip6)
{
	weft_pass_transit(batch, columns, direct, is_ip6);
	weft_divert(batch, lanes & ~direct, WEFT_NODE_RESOLVE);
}
