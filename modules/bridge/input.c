/* SPDX-License-Identifier: BSD-3-Clause */
/* Learns the sources of a bridge's frames, and takes out those for the bridge itself. */
#include "bridge/bridge.h"
#include "iface/fdb_lookup.h"
#include "iface/lanes.h"

/* IEEE 802.1Q 8.6.3 reserves 01:80:c2:00:00:00 to 0f. Keys are little-endian. */
#define RESERVED_GROUP UINT64_C(0x000000c28001)
#define PAUSE_GROUP UINT64_C(0x010000c28001)
#define RESERVED_NUMBER UINT64_C(0x0f0000000000)

/*
 * Returns the unicast frames that are not for the bridge itself, need no padding, and have a source
 * whose entry needs no update.
 */
static weft_lanes find_ordinary(const struct weft_bridge_member *member,
				const struct weft_batch *batch, weft_lanes lanes, uint64_t own)
{
	const uint32_t care = (WEFT_FDB_TARGET | WEFT_FDB_AGE) >> 32, fresh = member->number << 16;
	uint32_t sources[WEFT_LANES];
	weft_lanes ordinary = 0;

	weft_fdb_lookup(&member->bridge->fdb, batch, lanes, RTE_ETHER_ADDR_LEN, sources);
	weft_for_each_vector_with(at, lanes) {
		weft_vector to[4];

		weft_transpose(&batch->frame[at], 0, to);

		const weft_vector unusual =
			((weft_load(&sources[at]) & care) ^ fresh) | (to[0] & RTE_ETHER_GROUP_ADDR);
		const weft_signed is_own =
			(to[0] == (uint32_t)own) & ((to[1] & 0xffff) == (uint32_t)(own >> 32));
		const weft_signed length = (weft_signed)weft_load(&batch->length[at]);

		ordinary |=
			weft_where((unusual == 0) & ~is_own & (length > WEFT_MIN_FRAME - 1), at);
	}
	return ordinary;
}

/* Returns whether the frame is to be forwarded. */
static __rte_noinline bool slow_path(struct weft_batch *batch, unsigned lane,
				     const struct weft_bridge_member *member, uint64_t own)
{
	struct weft_bridge *bridge = member->bridge;
	const uint8_t *frame = batch->frame[lane];
	const uint64_t source = weft_fdb_key(frame + RTE_ETHER_ADDR_LEN), to = weft_fdb_key(frame);
	const weft_lanes self = weft_bit(lane);

	if (batch->length[lane] < WEFT_L3 || !weft_fdb_is_unicast(source)) {
		weft_drop(batch, self,
			  batch->length[lane] < WEFT_L3 ? WEFT_DROP_RUNT : WEFT_DROP_SOURCE_MAC);
		return false;
	}
	/* A frame that the router made, such as a tunnel's ICMP error, only borrows its source. */
	if (source != own && to != PAUSE_GROUP && batch->port != WEFT_NO_PORT)
		weft_fdb_learn(&bridge->fdb, source, member->number);
	if (to == own) {
		weft_runner(batch)->iface[lane] = bridge->iface;
		weft_pass(batch, self, WEFT_NODE_IFACE_RECEIVE);
		return false;
	}
	/* Without spanning tree, BPDUs must pass, so that other bridges can find loops. */
	if ((to & ~RESERVED_NUMBER) == RESERVED_GROUP && to != RESERVED_GROUP) {
		weft_marks(batch)->to_group |= self;
		weft_pass_non_ip(batch, self);
		return false;
	}
	if (to & RTE_ETHER_GROUP_ADDR)
		weft_queue_copy(batch, lane,
				(struct weft_injected){.iface = bridge->iface,
						       .port = batch->port,
						       .node = WEFT_NODE_IFACE_RECEIVE});
	weft_fit(batch, lane, batch->length[lane]);
	return true;
}

static void take_in(const struct weft_net *net, struct weft_batch *batch, weft_lanes lanes,
		    const struct weft_bridge_member *member)
{
	const struct weft_bridge *bridge = member->bridge;
	const union weft_link_state link = weft_iface_link(&net->ifaces[bridge->iface]);
	const uint64_t own = link.word & WEFT_FDB_MAC;
	uint32_t *output = &weft_runner(batch)->output->word;

	if (unlikely(!link.up)) {
		weft_drop(batch, lanes, WEFT_DROP_IFACE_DOWN);
		return;
	}
	weft_for_each_lane(lane, lanes & ~find_ordinary(member, batch, lanes, own))
		if (!slow_path(batch, lane, member, own))
			lanes &= ~weft_bit(lane);
	weft_for_each_vector_with(at, lanes)
		weft_store_lanes(output, at, lanes, weft_splat(bridge->iface));
	weft_pass(batch, lanes, WEFT_NODE_SWITCH_OUTPUT);
}

static void bridge_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = ((const struct weft_bridges *)context)->net;

	weft_for_each_group(group, batch, lanes, weft_same_ingress) {
		const struct weft_bridge_member *member =
			weft_observe(net->ifaces[weft_common_iface(batch, group)].membership);

		if (likely(member))
			take_in(net, batch, group, member);
		else
			weft_drop(batch, group, WEFT_DROP_IFACE_GONE);
	}
}

const struct weft_node WEFT_VARIANT(weft_bridge_input) = {
	.name = "bridge-input",
	.run = bridge_input,
	.next = WEFT_TO(IFACE_RECEIVE) | WEFT_TO(NON_IP) | WEFT_TO(SWITCH_OUTPUT),
};
