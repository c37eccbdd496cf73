/* SPDX-License-Identifier: BSD-3-Clause */
#include "pipeline/recirculate.h"

#include "base/vector.h"

/* Counts one more tunnel for each lane. Returns the lanes that are still within the limit. */
static weft_lanes count_nesting(struct weft_runner *runner, weft_lanes lanes)
{
	weft_lanes too_deep = 0;

	if (!runner->marks.nested) {
		memset(runner->nesting, 1, sizeof(runner->nesting));
		return lanes;
	}
	weft_for_each_lane(lane, lanes) {
		runner->nesting[lane] = weft_nesting_of(runner, lane) + 1;
		too_deep |= (weft_lanes)(runner->nesting[lane] > WEFT_MAX_NESTING) << lane;
	}
	weft_drop(&runner->batch, too_deep, WEFT_DROP_NESTING);
	return lanes & ~too_deep;
}

/*
 * Restarts the decapsulated lanes, or else the encapsulated ones. The latter go last, because they
 * count as the router's own packets and so clear the whole batch's `port`.
 */
static void recirculate(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct weft_runner *runner = weft_runner(batch);
	struct weft_marks *marks = &runner->marks;
	const bool inward = runner->decapsulated;
	weft_lanes *waiting = inward ? &runner->decapsulated : &runner->encapsulated;
	const weft_lanes going = count_nesting(runner, *waiting);
	const weft_lanes dropped = marks->dropped, taken = marks->taken, nested = marks->nested;

	weft_pass(batch, lanes & ~*waiting, WEFT_NODE_RECIRCULATE);
	*waiting = 0;
	weft_clear(marks, sizeof(*marks));
	marks->dropped = dropped;
	marks->taken = taken;
	marks->nested = nested | going;
	if (!inward) {
		batch->port = WEFT_NO_PORT;
		memcpy(runner->adjacency, runner->outer_adjacency, sizeof(runner->adjacency));
	}
	weft_pass(batch, going, inward ? WEFT_NODE_IFACE_RECEIVE : WEFT_NODE_REWRITE);
}

const struct weft_node weft_recirculate = {
	.name = "recirculate",
	.run = recirculate,
	.next = WEFT_TO(IFACE_RECEIVE) | WEFT_TO(REWRITE),
};
