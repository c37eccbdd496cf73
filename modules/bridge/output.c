/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sends bridged frames, and those that the bridge itself sends, to one member or to all. A member's
 * `exit` is its output interface, its port and the longest frame that it takes.
 */
#include "bridge/bridge.h"
#include "iface/fdb_lookup.h"
#include "iface/lanes.h"

static __rte_always_inline union weft_bridge_exit exit_of(const struct weft_bridge *bridge,
							  unsigned number)
{
	return (union weft_bridge_exit){.word = weft_observe(bridge->exits[number].word)};
}

static __rte_always_inline bool may_leave(const struct weft_runner *runner, size_t lane,
					  union weft_bridge_exit exit)
{
	return runner->batch.length[lane] <= exit.egress.max_frame &&
	       exit.output.iface != runner->iface[lane];
}

static __rte_always_inline void take_exit(struct weft_runner *runner, size_t lane,
					  union weft_bridge_exit exit)
{
	runner->output[lane] = exit.output;
	runner->batch.egress[lane] = exit.egress.port;
}

static void pass_to_members(struct weft_runner *runner, weft_lanes lanes)
{
	if (!lanes)
		return;
	runner->marks.outbound |= lanes;
	runner->marks.to_cut &= ~lanes;
	runner->marks.tx_virtual =
		(runner->marks.tx_virtual & ~lanes) |
		weft_where_above(&runner->output->word, lanes, WEFT_MAX_PORTS - 1);
	weft_pass_to_output(&runner->batch, lanes);
}

/* Returns the first member from this number on that a flooded frame may leave by, or 0. */
static unsigned next_member(const struct weft_bridge *bridge, const struct weft_runner *runner,
			    unsigned lane, unsigned number)
{
	for (const unsigned end = weft_observe(bridge->member_end); number < end; number++)
		if (may_leave(runner, lane, exit_of(bridge, number)))
			return number;
	return 0;
}

/*
 * The frame leaves by one member, and a copy is queued for the rest. So a flood holds one buffer at
 * a time however many members there are, and no port gets a shared or chained mbuf. Returns whether
 * the lane goes on.
 */
static bool flood(const struct weft_bridge *bridge, struct weft_runner *runner, unsigned lane,
		  unsigned from, unsigned origin)
{
	const unsigned number = next_member(bridge, runner, lane, from);
	const union weft_bridge_exit exit = exit_of(bridge, number);

	if (!exit.egress.max_frame) {
		weft_drop(&runner->batch, weft_bit(lane), WEFT_DROP_NO_MEMBER);
		return false;
	}

	const unsigned next = next_member(bridge, runner, lane, number + 1);
	if (next)
		weft_queue_copy(&runner->batch, lane,
				(struct weft_injected){.adjacency = next,
						       .iface = origin,
						       .port = runner->batch.port,
						       .node = WEFT_NODE_SWITCH_FLOOD});
	take_exit(runner, lane, exit);
	return true;
}

/* Returns whether the lane goes on. */
static __rte_noinline bool slow_path(struct weft_bridge *bridge, struct weft_runner *runner,
				     unsigned lane, uint64_t *flooded)
{
	const uint64_t to = weft_fdb_key(runner->batch.frame[lane]);
	const uint64_t entry = weft_fdb_is_unicast(to) ? weft_fdb_find(&bridge->fdb, to) : 0;
	const union weft_bridge_exit exit = exit_of(bridge, weft_fdb_target(entry));
	const bool is_own = runner->marks.outbound & weft_bit(lane);

	if (!entry) {
		++*flooded;
		return flood(bridge, runner, lane, 1, is_own ? bridge->iface : runner->iface[lane]);
	}
	if (may_leave(runner, lane, exit)) {
		take_exit(runner, lane, exit);
		return true;
	}
	weft_drop(&runner->batch, weft_bit(lane),
		  !exit.egress.max_frame		     ? WEFT_DROP_LINK_DOWN
		  : exit.output.iface == runner->iface[lane] ? WEFT_DROP_NO_MEMBER
							     : WEFT_DROP_TOO_BIG);
	return false;
}

/* Sets the output of the frames whose destination is in the FDB, and returns those lanes. */
static weft_lanes take_known(const struct weft_bridge *bridge, struct weft_runner *runner,
			     weft_lanes lanes)
{
	struct weft_batch *batch = &runner->batch;
	const union weft_bridge_exit *exits = bridge->exits;
	uint32_t found[WEFT_LANES];
	weft_lanes known = 0;

	weft_fdb_lookup(&bridge->fdb, batch, lanes, 0, found);
	weft_for_each_vector_with(at, lanes)
		weft_store(&found[at], weft_fdb_targets(weft_load(&found[at])));
	weft_for_each_vector_with(at, lanes) {
		const weft_vector egress =
			weft_collect(n, at, weft_peek(exits[found[n]].egress.word));

		/* A member's output never changes, and is valid once it has a `max_frame`. */
		weft_fence_acquire();

		const weft_vector output =
			weft_collect(n, at, weft_peek(exits[found[n]].output.word));
		const weft_signed barred =
			((weft_signed)weft_load(&batch->length[at]) >
			 (weft_signed)(egress & 0xffff)) |
			((output & 0xffff) == weft_load_halves(&runner->iface[at]));
		const weft_vector ports = weft_collect(n, at, batch->egress[n]) << 16;

		known |= weft_where(~barred, at);
		weft_store_lanes(&runner->output->word, at, lanes & known, output);
		weft_store_byte(
			&batch->egress[at],
			weft_select((weft_signed)weft_spread(lanes & known, at), egress, ports),
			offsetof(union weft_egress, port));
	}
	return known;
}

/* Returns the lanes that go on. */
static weft_lanes forward(struct weft_bridge *bridge, struct weft_runner *runner, weft_lanes lanes)
{
	uint64_t flooded = 0;

	weft_for_each_lane(lane, lanes & ~take_known(bridge, runner, lanes))
		if (!slow_path(bridge, runner, lane, &flooded))
			lanes &= ~weft_bit(lane);
	if (unlikely(flooded))
		__atomic_fetch_add(&bridge->flooded, flooded, __ATOMIC_RELAXED);
	return lanes;
}

static void bridge_output(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = ((const struct weft_bridges *)context)->net;
	struct weft_runner *runner = weft_runner(batch);
	weft_lanes onward = 0;

	weft_for_each_group(group, batch, lanes, weft_same_output) {
		const unsigned index = runner->output[weft_first_lane(group)].iface;

		onward |= forward(weft_observe(net->ifaces[index].state), runner, group);
	}
	pass_to_members(runner, onward);
}

/*
 * A queued copy has a member or the bridge as its interface, and the next member as its adjacency.
 */
static void bridge_flood(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = ((const struct weft_bridges *)context)->net;
	struct weft_runner *runner = weft_runner(batch);
	weft_lanes onward = 0;

	weft_for_each_lane(lane, lanes) {
		const struct weft_iface *origin = &net->ifaces[runner->iface[lane]];
		const struct weft_bridge_member *member = weft_observe(origin->membership);
		const bool is_own = weft_observe(origin->output_node) == WEFT_NODE_SWITCH_OUTPUT;

		if (!is_own && !member)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_IFACE_GONE);
		else if (flood(is_own ? weft_observe(origin->state) : member->bridge, runner, lane,
			       runner->adjacency[lane], runner->iface[lane]))
			onward |= weft_bit(lane);
	}
	pass_to_members(runner, onward);
}

const struct weft_node WEFT_VARIANT(weft_bridge_output) = {
	.name = "bridge-output",
	.run = bridge_output,
	.next = WEFT_TO(SWITCH_FLOOD) | WEFT_TO(EGRESS),
};

const struct weft_node WEFT_VARIANT(weft_bridge_flood) = {
	.name = "bridge-flood",
	.run = bridge_flood,
	.next = WEFT_TO(EGRESS),
};
