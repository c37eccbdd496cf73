/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This tracks IP fragments without reassembling them. The first fragment leaves a note in the table
 * of datagrams, with its ports, its state and whether it was refused. The later ones find the note
 * there, on any worker. Those that arrive before the first wait for it.
 */
#include <rte_cycles.h>

#include "conntrack/packet.h"
#include "iface/net.h"
#include "ip/headers.h"
#include "pipeline/recirculate.h"

enum {
	PATIENCE_MS = 1000,
	LOOKS_A_SECOND = 10000,
	MOST_FROM_ONE_SOURCE = WEFT_MAX_WAITING_FRAGMENTS / 2,
};

/* The key has the identification in place of the ports. */
static struct weft_flow_key datagram_key(struct weft_conntrack *tracker, struct weft_batch *batch,
					 unsigned lane)
{
	const struct weft_headers *headers = &weft_runner(batch)->headers;
	const uint8_t *ip = headers->ip[lane];
	struct weft_flow_key key =
		weft_flow_key_of(headers, lane, weft_tracking(tracker, batch)->zones[lane]);
	struct weft_payload payload = weft_ip_first_payload(ip);

	/* A zone's top bit keeps one direction's key from being the reverse of the other's. */
	key.zone |= (memcmp(key.src, key.dst, sizeof(key.src)) > 0) << 15;
	if (weft_is_ip4(ip)) {
		key.ports = (struct weft_l4_ports){weft_get16(ip + WEFT_IP4_ID), 0};
		return key;
	}
	/* The parser has already checked these extension headers, up to the fragment header. */
	while (!payload.fragment)
		weft_ip_skip_extension(ip, headers->fields[lane].l4_offset, &payload);
	memcpy(&key.ports, ip + payload.start - sizeof(key.ports), sizeof(key.ports));
	key.proto = IPPROTO_FRAGMENT;
	return key;
}

static struct weft_datagram_note *find_note(struct weft_conntrack *tracker,
					    const struct weft_flow_key *key)
{
	bool reply;
	const struct weft_flow *flow = weft_flow_find(tracker->datagrams, key, &reply);

	return flow && !reply ? weft_flow_state(flow) : NULL;
}

static void record(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane)
{
	const struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const enum weft_packet_state state = weft_state_of(tracking, lane);
	const struct weft_flow_key key = datagram_key(tracker, batch, lane);
	const struct weft_datagram_note note = {
		weft_conntrack_key(tracking, &weft_runner(batch)->headers, lane, 0).ports,
		state == WEFT_NEW ? WEFT_ESTABLISHED : state};
	struct weft_flow *flow;

	/* The identification may be in use again, so the latest first fragment counts. */
	if (weft_flow_insert(tracker->datagrams, batch, &key, NULL, 0, &note, &flow) == -EEXIST) {
		weft_flow_remove(tracker->datagrams, flow);
		weft_flow_insert(tracker->datagrams, batch, &key, NULL, 0, &note, &flow);
	}
}

static struct weft_injected keep(struct weft_batch *batch, unsigned lane, unsigned iface,
				 unsigned node)
{
	struct weft_runner *runner = weft_runner(batch);

	weft_keep(batch, weft_bit(lane), &runner->counters.held);
	return (struct weft_injected){batch->mbuf[lane],
				      .iface = iface,
				      .port = batch->port,
				      .node = node,
				      .nesting = weft_nesting_of(runner, lane),
				      .generation = weft_generation(runner->pipeline, iface)};
}

struct weft_injected weft_conntrack_reroute(struct weft_batch *batch, unsigned lane, unsigned iface)
{
	const uint8_t *ip = weft_runner(batch)->headers.ip[lane];
	const struct weft_injected packet = keep(batch, lane, iface, WEFT_NODE_IP_OUTPUT);

	rte_pktmbuf_adj(packet.mbuf, ip - rte_pktmbuf_mtod(packet.mbuf, const uint8_t *));
	weft_shorten(packet.mbuf, weft_ip_size(ip));
	return packet;
}

/* Takes a lane, so that it can be received again by the interface that it has reached. */
static struct weft_injected keep_received(struct weft_batch *batch, unsigned lane)
{
	const bool virtual = weft_marks(batch)->rx_virtual >> lane & 1;

	return keep(batch, lane, weft_runner(batch)->iface[lane],
		    virtual ? WEFT_NODE_IFACE_RECEIVE : WEFT_NODE_ETH_INPUT);
}

/* One source may fill only half of the list. When the list is full, its oldest fragment goes. */
static bool make_room(struct weft_conntrack *tracker, struct weft_batch *batch,
		      const struct weft_flow_key *datagram)
{
	struct weft_waiting_fragments *waiting = &tracker->workers[batch->worker].waiting;
	unsigned same_source = 0;

	for (unsigned n = 0; n < waiting->count; n++)
		same_source += !memcmp(waiting->list[n].datagram.src, datagram->src,
				       sizeof(datagram->src));
	if (same_source >= MOST_FROM_ONE_SOURCE)
		return false;
	if (waiting->count == WEFT_MAX_WAITING_FRAGMENTS) {
		weft_drop_held(&weft_runner(batch)->counters, waiting->list[0].packet.mbuf,
			       tracker->drop_fragment);
		memmove(waiting->list, waiting->list + 1,
			--waiting->count * sizeof(*waiting->list));
	}
	return true;
}

static void wait_for_first(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane,
			   const struct weft_flow_key *datagram, bool outbound)
{
	struct weft_waiting_fragments *waiting = &tracker->workers[batch->worker].waiting;
	const unsigned iface = weft_runner(batch)->iface[lane];
	const bool own = batch->port == WEFT_NO_PORT;
	const bool routed =
		outbound && !own && !weft_observe(tracker->net->ifaces[iface].master_node);
	/* A bridged frame can be received again only if its way out has not given it a tag. */
	const bool tagged = outbound && !routed && weft_marks(batch)->tx_virtual >> lane & 1 &&
			    weft_runner(batch)->headers.ip[lane] != batch->frame[lane] + WEFT_L3;

	if (own || tagged || batch->mbuf[lane]->nb_segs > 1 ||
	    !make_room(tracker, batch, datagram)) {
		weft_drop(batch, weft_bit(lane), tracker->drop_fragment);
		return;
	}
	waiting->list[waiting->count++] = (struct weft_waiting_fragment){
		routed ? weft_conntrack_reroute(batch, lane, iface) : keep_received(batch, lane),
		*datagram, rte_rdtsc() + rte_get_tsc_hz() / 1000 * PATIENCE_MS};
	weft_want_tick(batch, WEFT_NODE_FRAGMENT_WAIT);
}

static void track_later(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane,
			bool outbound)
{
	struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const struct weft_headers *headers = &weft_runner(batch)->headers;
	const struct weft_flow_key datagram = datagram_key(tracker, batch, lane);
	const struct weft_datagram_note *note = find_note(tracker, &datagram);
	bool reply = false;

	if (headers->truncated >> lane & 1 || (note && weft_observe(note->refused))) {
		weft_drop(batch, weft_bit(lane), tracker->drop_fragment);
		return;
	}
	if (!note) {
		wait_for_first(tracker, batch, lane, &datagram, outbound);
		return;
	}
	tracking->keyed |= weft_bit(lane);
	tracking->ports[lane] = note->ports;
	weft_set_state(tracking, lane, note->state);

	const struct weft_flow_key key =
		weft_conntrack_key(tracking, headers, lane, tracking->zones[lane]);
	struct weft_flow *flow = weft_flow_find(tracker->connections, &key, &reply);
	weft_conntrack_follow(tracker, batch, lane, flow, reply);
}

void weft_track_fragments(struct weft_conntrack *tracker, struct weft_batch *batch,
			  weft_lanes lanes, bool outbound)
{
	const weft_lanes later = lanes & weft_runner(batch)->headers.later_fragments;

	weft_for_each_lane(lane, lanes & ~later)
		record(tracker, batch, lane);
	weft_for_each_lane(lane, later)
		track_later(tracker, batch, lane, outbound);
}

void weft_refuse_datagrams(struct weft_conntrack *tracker, struct weft_batch *batch,
			   weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes) {
		const struct weft_flow_key datagram = datagram_key(tracker, batch, lane);
		struct weft_datagram_note *note = find_note(tracker, &datagram);

		if (note)
			weft_publish(note->refused, true);
	}
}

void weft_drop_orphans(struct weft_conntrack *tracker, struct weft_batch *batch, weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes) {
		const struct weft_flow_key datagram = datagram_key(tracker, batch, lane);
		const struct weft_datagram_note *note = find_note(tracker, &datagram);

		if (note && weft_observe(note->refused))
			weft_drop(batch, weft_bit(lane), tracker->drop_fragment);
	}
}

static bool tick(struct weft_batch *batch, void *context)
{
	struct weft_conntrack *tracker = context;
	struct weft_waiting_fragments *waiting = &tracker->workers[batch->worker].waiting;
	const uint64_t now = rte_rdtsc();
	unsigned kept = 0;

	if (now < waiting->next_look)
		return true;
	for (const struct weft_waiting_fragment *at = waiting->list;
	     at < waiting->list + waiting->count; at++)
		if (find_note(tracker, &at->datagram))
			weft_release(batch, &at->packet);
		else if (now >= at->deadline)
			weft_drop_held(&weft_runner(batch)->counters, at->packet.mbuf,
				       tracker->drop_fragment);
		else
			waiting->list[kept++] = *at;
	waiting->count = kept;
	waiting->next_look = kept ? now + rte_get_tsc_hz() / LOOKS_A_SECOND : 0;
	return kept;
}

static void discard(struct weft_batch *batch, void *context)
{
	struct weft_waiting_fragments *waiting =
		&((struct weft_conntrack *)context)->workers[batch->worker].waiting;

	while (waiting->count)
		weft_drop_held(&weft_runner(batch)->counters,
			       waiting->list[--waiting->count].packet.mbuf, WEFT_DROP_SHUTDOWN);
}

/* No lane is passed to this node. It gives a tick to the workers that have fragments waiting. */
const struct weft_node weft_fragment_wait = {.tick = tick, .discard = discard};
