/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps packets, in order, until their neighbour answers (RFC 1122 2.3.2.2, RFC 4861 7.2.2). */
#include <rte_cycles.h>

#include "iface/neighbor.h"
#include "ip/stage.h"

enum {
	MAX_FOR_ONE_NEIGHBOR = WEFT_LANES,
	LOOKS_A_SECOND = 50, /* for deadlines; an answer is noticed at once */
};

static struct weft_held_packet describe(const struct weft_net *net, struct weft_batch *batch,
					unsigned lane)
{
	const uint32_t hop = weft_runner(batch)->next_hop[lane];

	return (struct weft_held_packet){
		.packet = {batch->mbuf[lane], .iface = weft_runner(batch)->iface[lane],
			   .port = batch->port, .node = WEFT_NODE_REWRITE},
		.neighbor = hop >= WEFT_HOP_NEIGHBOR
				    ? weft_neighbor_at(net, hop)->ip
				    : weft_ip_destination(batch->frame[lane] + WEFT_L3),
		.iface = weft_hop_iface(net, hop),
	};
}

static unsigned count_ahead(const struct weft_held *held, const struct weft_held_packet *packet)
{
	unsigned count = 0;

	for (unsigned n = 0; n < held->count; n++)
		count += held->packets[n].iface == packet->iface &&
			 weft_ip_equal(&held->packets[n].neighbor, &packet->neighbor);
	return count;
}

weft_lanes weft_hold_followers(struct weft_net *net, struct weft_batch *batch, weft_lanes lanes)
{
	const struct weft_held *held = &weft_columns(net, batch)->held;
	weft_lanes followers = 0;

	/* Unless a neighbour has answered since the last look, none of these lanes can overtake. */
	if (!held->count || held->changes_seen == weft_observe(net->neighbor_changes))
		return 0;
	weft_for_each_lane(lane, lanes) {
		const struct weft_held_packet packet = describe(net, batch, lane);

		followers |= count_ahead(held, &packet) ? weft_bit(lane) : 0;
	}
	return followers;
}

static void ask_for(struct weft_net *net, const struct weft_held_packet *packet)
{
	if (packet->neighbor.family && !weft_neighbor_find(net, packet->iface, &packet->neighbor))
		weft_neighbor_report(net, &(struct weft_neighbor_report){.ip = packet->neighbor,
									 .iface = packet->iface,
									 .create = true});
}

static void hold(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct weft_net *net = context;
	struct weft_held *held = &weft_columns(net, batch)->held;
	const uint64_t patience = rte_get_tsc_hz() / 1000 * WEFT_SOLICITATIONS *
				  weft_observe(net->timers.retransmit_ms);

	weft_for_each_lane(lane, lanes) {
		struct weft_held_packet packet = describe(net, batch, lane);

		if (!weft_link_of(net, packet.iface)->state.up) {
			weft_drop(batch, weft_bit(lane), WEFT_DROP_LINK_DOWN);
			continue;
		}

		const bool answered =
			weft_observe(net->hops[weft_runner(batch)->next_hop[lane]].rest.limit);
		const unsigned ahead = count_ahead(held, &packet);
		if (!ahead)
			ask_for(net, &packet);
		if ((ahead >= MAX_FOR_ONE_NEIGHBOR && !answered) ||
		    held->buffers + batch->mbuf[lane]->nb_segs > WEFT_HOLD_SIZE) {
			weft_drop(batch, weft_bit(lane), WEFT_DROP_HOLD_FULL);
			continue;
		}
		packet.deadline = rte_rdtsc() + patience;
		held->packets[held->count++] = packet;
		held->buffers += batch->mbuf[lane]->nb_segs;
		weft_keep(batch, weft_bit(lane), &weft_runner(batch)->counters.held);
		weft_want_tick(batch, WEFT_NODE_HOLD);
	}
}

/* Finds the next hop of each packet whose neighbour has answered. Fails if one did meanwhile. */
static bool look(struct weft_net *net, struct weft_held *held, uint32_t changes)
{
	for (struct weft_held_packet *at = held->packets; at < held->packets + held->count; at++) {
		const uint32_t hop = weft_neighbor_find(net, at->iface, &at->neighbor);

		at->packet.next_hop = weft_observe(net->hops[hop].rest.limit) ? hop : WEFT_HOP_NONE;
	}
	return changes % 2 == 0 && changes == weft_observe(net->neighbor_changes);
}

static void give_up(struct weft_net *net, struct weft_batch *batch,
		    const struct weft_injected *packet)
{
	if (packet->port != WEFT_NO_PORT)
		weft_icmp_error(net, batch, packet->mbuf, packet->iface, WEFT_DROP_NO_NEIGHBOR, 0);
	weft_drop_held(&weft_runner(batch)->counters, packet->mbuf, WEFT_DROP_NO_NEIGHBOR);
}

static bool tick(struct weft_batch *batch, void *context)
{
	struct weft_net *net = context;
	struct weft_held *held = &weft_columns(net, batch)->held;
	const uint32_t changes = weft_observe(net->neighbor_changes);
	const uint64_t now = rte_rdtsc();
	unsigned kept = 0;

	if ((changes == held->changes_seen && now < held->next_look) || !look(net, held, changes))
		return true;
	for (struct weft_held_packet *at = held->packets; at < held->packets + held->count; at++) {
		held->buffers -=
			at->packet.next_hop || now >= at->deadline ? at->packet.mbuf->nb_segs : 0;
		if (at->packet.next_hop)
			weft_release(batch, &at->packet);
		else if (now >= at->deadline)
			give_up(net, batch, &at->packet);
		else
			held->packets[kept++] = *at;
	}
	/* Reports can be lost or refused, and an entry can fail before its last packet does. */
	if (kept && now >= held->next_look) {
		for (unsigned n = 0; n < kept; n++)
			ask_for(net, &held->packets[n]);
		held->next_look = now + rte_get_tsc_hz() / LOOKS_A_SECOND;
	}
	held->count = kept;
	held->changes_seen = changes;
	return kept;
}

static void discard(struct weft_batch *batch, void *net)
{
	struct weft_held *held = &weft_columns(net, batch)->held;

	held->buffers = 0;
	while (held->count)
		weft_drop_held(&weft_runner(batch)->counters,
			       held->packets[--held->count].packet.mbuf, WEFT_DROP_SHUTDOWN);
}

const struct weft_node weft_hold = {.name = "hold", .run = hold, .tick = tick, .discard = discard};
