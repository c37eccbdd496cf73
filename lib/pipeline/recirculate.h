/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Recirculation sends a packet through the graph again, in the same lane, after it has entered or
 * left a tunnel. It waits until the rest of the batch is done, and starts with no marks.
 */
#pragma once

#include "pipeline/runner.h"

extern const struct weft_node weft_recirculate;

/* The frames will be received by the interfaces in their `iface` column. */
static inline void weft_pass_decapsulated(struct weft_batch *batch, weft_lanes lanes)
{
	weft_runner(batch)->decapsulated |= lanes;
	weft_pass(batch, lanes, WEFT_NODE_RECIRCULATE);
}

/* The packets will leave as the router's own, by the adjacencies in `outer_adjacency`. */
static inline void weft_pass_encapsulated(struct weft_batch *batch, weft_lanes lanes)
{
	weft_runner(batch)->encapsulated |= lanes;
	weft_pass(batch, lanes, WEFT_NODE_RECIRCULATE);
}

static inline unsigned weft_nesting_of(const struct weft_runner *runner, unsigned lane)
{
	return runner->marks.nested & weft_bit(lane) ? runner->nesting[lane] : 0;
}
