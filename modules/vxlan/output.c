/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage puts frames into VXLAN datagrams, and routes those in the underlay. The forwarding
 * database (FDB) names the remote end of a frame. Any other frame goes to every remote end of the
 * flood list (head-end replication).
 */
#include "iface/fdb_lookup.h"
#include "iface/group.h"
#include "iface/lanes.h"
#include "pipeline/recirculate.h"
#include "vxlan/vxlan.h"

enum {
	/* RFC 7348 section 5 recommends the dynamic range for the source port. */
	FIRST_SOURCE_PORT = 49152,
	SOURCE_PORTS = 16384,
};

/* This is what the packets for one remote end have in common. */
struct outer_header {
	const uint8_t *bytes; /* They lack the destination address. */
	const uint8_t *remote;
	uint32_t sum; /* This is the IPv4 checksum's sum before ECN, UDP length and ID are added. */
};

static __rte_always_inline struct outer_header header_for(const struct weft_tunnel *tunnel,
							  const struct weft_ip *remote)
{
	const uint32_t address = weft_get32(remote->bytes);
	const uint16_t checksum = weft_get16(tunnel->header + WEFT_L3 + WEFT_IP4_CHECKSUM);

	return (struct outer_header){tunnel->header, remote->bytes,
				     (uint16_t)~checksum + (address >> 16) + (address & 0xffff)};
}

/* The outer header copies the inner ECN field (RFC 6040 4.1). */
static __rte_always_inline unsigned ecn_of_lane(const struct weft_headers *headers, size_t lane)
{
	if (headers->ip4 & weft_bit(lane))
		return headers->ip[lane][1] & WEFT_CE;
	return headers->ip6 & weft_bit(lane) ? headers->ip[lane][1] >> 4 & WEFT_CE : WEFT_NOT_ECT;
}

static __rte_always_inline void store16(uint8_t *at, uint16_t value)
{
	memcpy(at, &(rte_be16_t){rte_cpu_to_be_16(value)}, sizeof(value));
}

/* The mbuf must have the headroom. IPv4 goes without a UDP checksum, as RFC 7348 advises. */
static __rte_always_inline void push_header(struct weft_batch *batch, size_t lane,
					    const struct outer_header *outer, uint16_t id,
					    bool is_ip6)
{
	const struct weft_runner *runner = weft_runner(batch);
	const unsigned overhead = weft_vxlan_overhead(is_ip6 ? WEFT_IP6 : WEFT_IP4);
	const unsigned ecn = ecn_of_lane(&runner->headers, lane);
	const unsigned length = batch->length[lane] + overhead;
	const unsigned udp_at = overhead - WEFT_UDP_SIZE - WEFT_VXLAN_SIZE, size = length - udp_at;
	const unsigned source_port = FIRST_SOURCE_PORT + (runner->hashes[lane] >> 8) % SOURCE_PORTS;
	struct rte_mbuf *mbuf = batch->mbuf[lane];
	uint8_t *frame = batch->frame[lane] - overhead, *ip = frame + WEFT_L3;

	mbuf->data_off -= overhead;
	mbuf->pkt_len = mbuf->data_len = length;
	batch->frame[lane] = frame;
	batch->length[lane] = length;
	memcpy(frame, outer->bytes, overhead);
	memcpy(ip + (is_ip6 ? WEFT_IP6_DESTINATION : WEFT_IP4_DESTINATION), outer->remote,
	       is_ip6 ? 16 : 4);
	store16(frame + udp_at, source_port);
	store16(frame + udp_at + WEFT_UDP_LENGTH, size);
	if (is_ip6) {
		ip[1] = ecn << 4;
		store16(ip + WEFT_IP6_LENGTH, size);
		weft_payload_set_checksum(mbuf, ip, WEFT_UDP_CHECKSUM);
		return;
	}

	uint32_t sum = outer->sum + ecn + size + id;

	sum = (sum & 0xffff) + (sum >> 16);
	ip[1] = ecn;
	store16(ip + WEFT_IP4_LENGTH, WEFT_IP4_SIZE + size);
	store16(ip + WEFT_IP4_ID, id);
	store16(ip + WEFT_IP4_CHECKSUM, ~(sum + (sum >> 16)));
}

/* Chooses a lane's next hop, and checks that its frame fits. Returns whether the lane goes on. */
static __rte_noinline bool route_lane(const struct weft_net *net, const struct weft_tunnel *tunnel,
				      struct weft_batch *batch, unsigned lane, uint32_t adjacency,
				      const struct weft_ip *remote)
{
	struct weft_runner *runner = weft_runner(batch);
	const unsigned own_max = weft_iface_link(&net->ifaces[tunnel->iface]).mtu + WEFT_L3;

	adjacency = weft_adjacency_choose(net, adjacency, runner->hashes[lane]);
	if (adjacency < WEFT_ADJ_CONNECTED) {
		weft_drop(batch, weft_bit(lane), weft_adjacency_refusal(adjacency));
		return false;
	}
	if (weft_adjacency_is_link(adjacency))
		adjacency = weft_resolve_link(net, adjacency, remote);
	runner->outer_adjacency[lane] = adjacency;

	/*
	 * An unresolved neighbour has a `max_frame` of 0. The subtraction then wraps around, so
	 * only the tunnel's own MTU limits the frame.
	 */
	const unsigned path_max =
		weft_adjacency_max_frame(net, adjacency) - weft_vxlan_overhead(remote->family);

	return batch->length[lane] <= RTE_MIN(own_max, path_max) ||
	       !weft_tunnel_refuse(tunnel, batch, lane, own_max, path_max);
}

/* Sets each lane's `outer_adjacency` to its underlay next hop. Returns the lanes that go on. */
static weft_lanes route(const struct weft_router *router, const struct weft_tunnel *tunnel,
			struct weft_batch *batch, weft_lanes lanes, const struct weft_ip *remote)
{
	const struct weft_net *net = &router->net;
	const uint32_t adjacency = weft_route_lookup_one(router, tunnel->config.underlay, remote);
	/*
	 * Any other adjacency than a resolved neighbour has a `max_frame` of 0. `longest` is then
	 * negative, and every lane goes through route_lane().
	 */
	const int longest = RTE_MIN((int)(weft_adjacency_max_frame(net, adjacency) -
					  weft_vxlan_overhead(remote->family)),
				    weft_iface_link(&net->ifaces[tunnel->iface]).mtu + WEFT_L3);

	weft_for_each_vector_with(at, lanes)
		weft_store_lanes(weft_runner(batch)->outer_adjacency, at, lanes,
				 weft_splat(adjacency));
	weft_for_each_lane(lane, weft_where_above(batch->length, lanes, longest))
		if (!route_lane(net, tunnel, batch, lane, adjacency, remote))
			lanes &= ~weft_bit(lane);
	return lanes;
}

/* Returns the lanes that go on. All are for the same remote end. */
static __rte_always_inline weft_lanes encapsulate(const struct weft_router *router,
						  const struct weft_tunnel *tunnel,
						  struct weft_batch *batch, weft_lanes lanes,
						  const struct weft_ip *remote, bool is_ip6)
{
	const struct outer_header outer = header_for(tunnel, remote);
	const unsigned overhead = weft_vxlan_overhead(is_ip6 ? WEFT_IP6 : WEFT_IP4);
	const uint16_t underlay = tunnel->config.underlay;
	uint16_t id = weft_next_id(router, batch);
	weft_lanes cramped = 0;

	weft_ip_worker(router, batch)->ids_used += weft_count_bits(lanes) - 1;
	lanes = route(router, tunnel, batch, lanes, remote);
	weft_for_each_lane(lane, lanes) {
		if (unlikely(batch->mbuf[lane]->data_off < overhead ||
			     batch->mbuf[lane]->nb_segs > 1)) {
			cramped |= weft_bit(lane);
			continue;
		}
		push_header(batch, lane, &outer, id++, is_ip6);
		weft_runner(batch)->iface[lane] = underlay;
	}
	if (unlikely(cramped))
		weft_drop(batch, cramped, WEFT_DROP_NO_BUFFER);
	return lanes & ~cramped;
}

static void send_to(const struct weft_router *router, const struct weft_tunnel *tunnel,
		    struct weft_batch *batch, weft_lanes lanes, unsigned index)
{
	const struct weft_ip *remote = &tunnel->remotes[index].ip;

	if (!index)
		weft_drop(batch, lanes, WEFT_DROP_NO_REMOTE);
	else if (remote->family == WEFT_IP6)
		weft_pass_encapsulated(batch,
				       encapsulate(router, tunnel, batch, lanes, remote, true));
	else
		weft_pass_encapsulated(batch,
				       encapsulate(router, tunnel, batch, lanes, remote, false));
}

/* Returns the first remote end of the flood list from this index on, or 0. */
static unsigned next_flooded(const struct weft_tunnel *tunnel, unsigned index)
{
	for (const unsigned end = weft_observe(tunnel->remote_end); index < end; index++)
		if (weft_observe(tunnel->remotes[index].floods))
			return index;
	return 0;
}

/* Returns the lane's remote end, and queues one copy for the rest of the list, as a bridge does. */
static unsigned flood(const struct weft_tunnel *tunnel, struct weft_batch *batch, unsigned lane,
		      unsigned from)
{
	const unsigned index = next_flooded(tunnel, from);
	const unsigned next = index ? next_flooded(tunnel, index + 1) : 0;

	if (next)
		weft_queue_copy(batch, lane,
				(struct weft_injected){.adjacency = next,
						       .iface = tunnel->iface,
						       .port = WEFT_NO_PORT,
						       .node = WEFT_NODE_TUNNEL_OUTPUT});
	return index;
}

static unsigned choose_remote(const struct weft_tunnel *tunnel, struct weft_batch *batch,
			      unsigned lane)
{
	const uint64_t to = weft_fdb_key(batch->frame[lane]);
	const uint64_t entry = weft_fdb_is_unicast(to) ? weft_fdb_find(&tunnel->fdb, to) : 0;

	return entry ? weft_fdb_target(entry) : flood(tunnel, batch, lane, 1);
}

/*
 * With `copies`, the lanes are copies that flood() has queued. Their `adjacency` is then no
 * adjacency, but the index from which to continue in the flood list.
 */
static void send_by_tunnel(const struct weft_router *router, const struct weft_tunnel *tunnel,
			   struct weft_batch *batch, weft_lanes lanes, bool copies)
{
	const unsigned only = weft_observe(tunnel->only_flooded);
	uint32_t remotes[WEFT_LANES];

	if (only && !copies && !weft_observe(tunnel->fdb.count)) {
		send_to(router, tunnel, batch, lanes, only);
		return;
	}
	weft_fdb_lookup(&tunnel->fdb, batch, lanes, 0, remotes);
	weft_for_each_lane(lane, lanes)
		remotes[lane] = copies ? flood(tunnel, batch, lane, weft_runner(batch)->adjacency[lane])
				       : weft_fdb_target((uint64_t)remotes[lane] << 32)
						 ?: choose_remote(tunnel, batch, lane);
	for (weft_lanes same; lanes; lanes &= ~same) {
		same = weft_same_as_first(remotes, lanes);
		send_to(router, tunnel, batch, same, remotes[weft_first_lane(same)]);
	}
}

static void vxlan_output(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_router *router = ((const struct weft_tunnels *)context)->router;
	struct weft_runner *runner = weft_runner(batch);
	const bool copies = lanes & ~runner->marks.tx_virtual;

	weft_adopt_queued(runner, lanes);
	weft_map_lanes(lane, lanes, __builtin_prefetch(batch->frame[lane] - 1, true));
	weft_parse(batch, lanes);
	weft_flow_hashes(batch, lanes);
	weft_for_each_group(group, batch, lanes, weft_same_output) {
		const unsigned index = runner->output[weft_first_lane(group)].iface;

		send_by_tunnel(router, weft_observe(router->net.ifaces[index].state), batch, group,
			       copies);
	}
}

const struct weft_node WEFT_VARIANT(weft_vxlan_output) = {
	.name = "vxlan-output",
	.run = vxlan_output,
	.next = WEFT_TO(RECIRCULATE),
};
