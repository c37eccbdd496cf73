/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage queues packets, in order, until their neighbour answers ARP or neighbour discovery
 * (RFC 1122 2.3.2.2, RFC 4861 7.2.2). Each worker has its own queue, and checks it periodically.
 */
#include <rte_cycles.h>

#include "ip/reachability.h"
#include "ip/stage.h"

enum {
	MAX_FOR_ONE_NEIGHBOR = WEFT_LANES,
	/*
	 * A worker asks for neighbours through a ring to the housekeeping thread. Requests beyond
	 * this number wait for the next check, so that a subnet scan cannot fill that ring.
	 */
	MAX_REQUESTS_PER_CHECK = WEFT_HOLD_SIZE,
	/* Deadlines are checked this often. An answer is noticed at once. */
	CHECKS_PER_SECOND = 50,
};

static struct weft_held_packet describe(const struct weft_net *net, struct weft_batch *batch,
					unsigned lane)
{
	const uint32_t adjacency = weft_runner(batch)->adjacency[lane];
	const unsigned in = weft_runner(batch)->iface[lane],
		       out = weft_adjacency_iface(net, adjacency);

	return (struct weft_held_packet){
		.packet = {batch->mbuf[lane], .iface = in, .port = batch->port,
			   .node = WEFT_NODE_REWRITE,
			   .generation = weft_generation(net->pipeline, in)},
		.neighbor = adjacency >= WEFT_ADJ_NEIGHBOR
				    ? weft_neighbor_at(net, adjacency)->ip
				    : weft_ip_destination(batch->frame[lane] + WEFT_L3),
		.iface = out,
		.generation = weft_generation(net->pipeline, out),
	};
}

/* Returns how many packets already wait for the same neighbour as this one. */
static unsigned count_ahead(const struct weft_held *held, const struct weft_held_packet *packet)
{
	unsigned count = 0;

	for (unsigned n = 0; n < held->count; n++)
		count += held->packets[n].iface == packet->iface &&
			 held->packets[n].generation == packet->generation &&
			 weft_ip_equal(&held->packets[n].neighbor, &packet->neighbor);
	return count;
}

weft_lanes weft_hold_followers(struct weft_router *router, struct weft_batch *batch,
			       weft_lanes lanes)
{
	const struct weft_held *held = &weft_ip_worker(router, batch)->held;
	weft_lanes followers = 0;

	weft_for_each_lane(lane, lanes) {
		const struct weft_held_packet packet = describe(&router->net, batch, lane);

		followers |= count_ahead(held, &packet) ? weft_bit(lane) : 0;
	}
	return followers;
}

/* Asks the housekeeping thread to resolve a neighbour that has no entry yet. */
static void request_neighbor(struct weft_router *router, const struct weft_held_packet *packet)
{
	/* A next hop that was given as a MAC address has no family, and needs no resolving. */
	if (packet->neighbor.family &&
	    !weft_neighbor_find(&router->net, packet->iface, &packet->neighbor))
		weft_neighbor_report(
			router, &(struct weft_neighbor_report){.ip = packet->neighbor,
							       .iface = packet->iface,
							       .generation = packet->generation,
							       .create = true});
}

/* Interfaces are told apart by the low bits of their index, which is enough for fairness. */
static void count_by_iface(const struct weft_held *held, uint16_t counts[WEFT_HOLD_SIZE])
{
	memset(counts, 0, WEFT_HOLD_SIZE * sizeof(*counts));
	for (unsigned n = 0; n < held->count; n++)
		counts[held->packets[n].iface % WEFT_HOLD_SIZE]++;
}

/*
 * Drops the oldest packet of the interface that has the most queued. A live host answers long
 * before its packet is the oldest, so packets for dead hosts cannot crowd it out.
 */
static void drop_oldest(struct weft_runner *runner, struct weft_held *held, uint16_t *counts)
{
	struct weft_held_packet *victim = held->packets;

	for (struct weft_held_packet *at = victim; at < held->packets + held->count; at++)
		if (counts[at->iface % WEFT_HOLD_SIZE] > counts[victim->iface % WEFT_HOLD_SIZE])
			victim = at;
	counts[victim->iface % WEFT_HOLD_SIZE]--;
	held->buffers -= victim->packet.mbuf->nb_segs;
	weft_count(&runner->drops[victim->iface].tx, 1);
	weft_drop_held(&runner->counters, victim->packet.mbuf, WEFT_DROP_HOLD_FULL);
	memmove(victim, victim + 1, (held->packets + --held->count - victim) * sizeof(*victim));
}

static void hold(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct weft_router *router = context;
	struct weft_held *held = &weft_ip_worker(router, batch)->held;
	const uint64_t timeout = rte_get_tsc_hz() / 1000 * WEFT_SOLICITATIONS *
				 weft_observe(router->timers.retransmit_ms);
	uint16_t counts[WEFT_HOLD_SIZE];

	count_by_iface(held, counts);
	weft_for_each_lane(lane, lanes) {
		struct weft_held_packet packet = describe(&router->net, batch, lane);

		if (!weft_iface_link(&router->net.ifaces[packet.iface]).up) {
			weft_drop(batch, weft_bit(lane), WEFT_DROP_LINK_DOWN);
			continue;
		}

		/* An adjacency's largest frame is 0 until its neighbour answers. */
		const bool answered =
			weft_adjacency_max_frame(&router->net, weft_runner(batch)->adjacency[lane]);
		const unsigned ahead = count_ahead(held, &packet);
		const unsigned buffers = batch->mbuf[lane]->nb_segs;

		if ((ahead >= MAX_FOR_ONE_NEIGHBOR && !answered) || buffers > WEFT_HOLD_SIZE) {
			weft_drop(batch, weft_bit(lane), WEFT_DROP_HOLD_FULL);
			continue;
		}
		while (held->buffers + buffers > WEFT_HOLD_SIZE)
			drop_oldest(weft_runner(batch), held, counts);
		counts[packet.iface % WEFT_HOLD_SIZE]++;
		if (!ahead && held->asked++ < MAX_REQUESTS_PER_CHECK)
			request_neighbor(router, &packet);
		packet.deadline = rte_rdtsc() + timeout;
		held->packets[held->count++] = packet;
		held->buffers += buffers;
		weft_keep(batch, weft_bit(lane), &weft_runner(batch)->counters.held);
		weft_want_tick(batch, WEFT_NODE_HOLD);
	}
}

/* Returns whether the packet's ingress or egress interface was deleted while it waited. */
static bool has_lost_an_iface(const struct weft_pipeline *pipeline,
			      const struct weft_held_packet *at)
{
	return at->generation != weft_generation(pipeline, at->iface) ||
	       at->packet.generation != weft_generation(pipeline, at->packet.iface);
}

/*
 * Finds the adjacency of each packet whose neighbour has answered. Returns false if a neighbour
 * became usable during the scan, since a later packet could then overtake an earlier one.
 */
static bool find_adjacencies(const struct weft_net *net, struct weft_held *held, uint32_t changes)
{
	for (struct weft_held_packet *at = held->packets; at < held->packets + held->count; at++) {
		const uint32_t adjacency = weft_neighbor_find(net, at->iface, &at->neighbor);

		at->packet.adjacency =
			weft_adjacency_max_frame(net, adjacency) ? adjacency : WEFT_ADJ_NONE;
	}
	/* The counter works like a seqlock: it is odd while a neighbour is becoming usable. */
	return changes % 2 == 0 && changes == weft_observe(net->neighbor_changes);
}

static void give_up(struct weft_router *router, struct weft_batch *batch,
		    const struct weft_held_packet *at)
{
	const struct weft_injected *packet = &at->packet;

	/* The router's own packets came in by no port, and get no ICMP error. */
	if (packet->port != WEFT_NO_PORT)
		weft_icmp_error(router, batch, packet->mbuf, packet->iface, WEFT_DROP_NO_NEIGHBOR,
				0);
	weft_count(&weft_runner(batch)->drops[at->iface].tx, 1);
	weft_drop_held(&weft_runner(batch)->counters, packet->mbuf, WEFT_DROP_NO_NEIGHBOR);
}

/* Releases or drops the packets whose wait is over. Returns whether any are still held. */
static bool tick(struct weft_batch *batch, void *context)
{
	struct weft_router *router = context;
	struct weft_held *held = &weft_ip_worker(router, batch)->held;
	const uint32_t changes = weft_observe(router->net.neighbor_changes);
	const uint64_t now = rte_rdtsc();
	unsigned kept = 0;

	if ((changes == held->changes_seen && now < held->next_check) ||
	    !find_adjacencies(&router->net, held, changes))
		return true;
	held->buffers = 0;
	for (struct weft_held_packet *at = held->packets; at < held->packets + held->count; at++) {
		if (has_lost_an_iface(router->net.pipeline, at)) {
			weft_drop_held(&weft_runner(batch)->counters, at->packet.mbuf,
				       WEFT_DROP_IFACE_GONE);
		} else if (at->packet.adjacency) {
			weft_release(batch, &at->packet);
		} else if (now >= at->deadline) {
			give_up(router, batch, at);
		} else {
			held->buffers += at->packet.mbuf->nb_segs;
			held->packets[kept++] = *at;
		}
	}
	/*
	 * Neighbours are requested again, because a report can be lost or refused, and an entry can
	 * expire while packets still wait for it.
	 */
	if (now >= held->next_check) {
		for (unsigned n = 0; n < kept; n++)
			request_neighbor(router, &held->packets[n]);
		held->asked = 0;
		held->next_check = now + rte_get_tsc_hz() / CHECKS_PER_SECOND;
	}
	held->count = kept;
	held->changes_seen = changes;
	return kept;
}

static void discard(struct weft_batch *batch, void *router)
{
	struct weft_held *held = &weft_ip_worker(router, batch)->held;

	held->buffers = 0;
	while (held->count)
		weft_drop_held(&weft_runner(batch)->counters,
			       held->packets[--held->count].packet.mbuf, WEFT_DROP_SHUTDOWN);
}

const struct weft_node weft_hold = {.name = "hold", .run = hold, .tick = tick, .discard = discard};
