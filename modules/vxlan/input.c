/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This takes frames out of VXLAN datagrams. The stage vxlan-input handles ordinary datagrams right
 * after the route lookup. The rest go through the local IP stack, and reach receive().
 */
#include "iface/lanes.h"
#include "pipeline/recirculate.h"
#include "vxlan/vxlan.h"

enum {
	HEADERS = WEFT_UDP_SIZE + WEFT_VXLAN_SIZE,
	UDP_DESTINATION = 2,
	VNI_AT = WEFT_UDP_SIZE + 4,
};

static __rte_always_inline bool has_address(const uint8_t *field, const struct weft_ip *ip,
					    bool is_ip6)
{
	return ip->family == (is_ip6 ? WEFT_IP6 : WEFT_IP4) &&
	       memcmp(field, ip->bytes, is_ip6 ? 16 : 4) == 0;
}

static __rte_always_inline bool is_for(const struct weft_tunnel *tunnel, unsigned vrf,
				       const uint8_t *ip, const uint8_t *udp, bool is_ip6)
{
	return tunnel->config.vni == weft_get32(udp + VNI_AT) >> 8 && tunnel->vrf == vrf &&
	       tunnel->config.port == weft_get16(udp + UDP_DESTINATION) &&
	       has_address(ip + (is_ip6 ? WEFT_IP6_DESTINATION : WEFT_IP4_DESTINATION),
			   &tunnel->config.local, is_ip6);
}

/* Returns the tunnel that a datagram is for, or NULL. It tries `likeliest` first, unless NULL. */
static __rte_always_inline struct weft_tunnel *find_tunnel(const struct weft_tunnels *tunnels,
							   struct weft_tunnel *likeliest,
							   unsigned vrf, const uint8_t *ip,
							   const uint8_t *udp, bool is_ip6)
{
	if (likely(likeliest && is_for(likeliest, vrf, ip, udp, is_ip6)))
		return likeliest;

	const uint32_t vni = weft_get32(udp + VNI_AT) >> 8;
	struct weft_tunnel *tunnel = weft_observe(tunnels->buckets[weft_vxlan_bucket(vni)]);

	while (tunnel && !is_for(tunnel, vrf, ip, udp, is_ip6))
		tunnel = weft_observe(tunnel->next);
	return tunnel;
}

/* The reserved bits are ignored (RFC 7348 section 5). */
static __rte_always_inline bool is_well_formed(const uint8_t *udp)
{
	return weft_get16(udp + WEFT_UDP_LENGTH) >= HEADERS + WEFT_L3 &&
	       (udp[WEFT_UDP_SIZE] & WEFT_VXLAN_VNI_VALID);
}

/* Follows figure 4 of RFC 6040. Returns false if the packet must be dropped. */
static __rte_noinline bool merge_ecn(uint8_t *frame, unsigned length, unsigned outer)
{
	uint8_t *ip = (uint8_t *)weft_find_ip(frame, length).ip;

	if (!ip || weft_ecn_of(ip) == WEFT_CE)
		return true;
	if (weft_ecn_of(ip) == WEFT_NOT_ECT)
		return outer != WEFT_CE;

	const unsigned shift = weft_is_ip4(ip) ? 0 : 4, old = weft_get16(ip);

	ip[1] = (ip[1] & ~(WEFT_CE << shift)) | outer << shift;
	/* The checksum is updated (RFC 1624), not recomputed, so that damage stays detectable. */
	if (weft_is_ip4(ip) && weft_get16(ip) != old) {
		unsigned sum = (uint16_t)~weft_get16(ip + WEFT_IP4_CHECKSUM) + (uint16_t)~old +
			       weft_get16(ip);

		sum = (sum & 0xffff) + (sum >> 16);
		weft_put16(ip + WEFT_IP4_CHECKSUM, ~(sum + (sum >> 16)));
	}
	return true;
}

/*
 * Learns which remote end the inner source MAC address is behind. A tunnel with one remote end and
 * an empty FDB sends everything to that end anyway, so it learns nothing from it.
 */
static __rte_always_inline void learn(struct weft_tunnel *tunnel, const uint8_t *ip,
				      const uint8_t *frame, bool is_ip6)
{
	const uint8_t *source = ip + (is_ip6 ? WEFT_IP6_SOURCE : WEFT_IP4_SOURCE);
	const uint64_t mac = weft_fdb_key(frame + RTE_ETHER_ADDR_LEN);
	unsigned index = weft_peek(tunnel->only_flooded);
	bool is_fresh = true;

	if (!index || weft_peek(tunnel->fdb.count)) {
		const uint64_t entry = weft_fdb_find(&tunnel->fdb, mac);

		index = weft_fdb_target(entry);
		is_fresh = weft_fdb_is_fresh(entry, index);
	}
	if (unlikely(!is_fresh || !has_address(source, &tunnel->remotes[index].ip, is_ip6))) {
		const struct weft_ip remote = weft_ip_at(is_ip6 ? WEFT_IP6 : WEFT_IP4, source);

		weft_tunnel_learn(tunnel, mac, &remote);
	}
}

/* Leaves the inner frame in the lane. Returns false if it has dropped the packet. */
static __rte_always_inline bool decapsulate(struct weft_tunnel *tunnel, struct weft_batch *batch,
					    size_t lane, const uint8_t *ip, uint8_t *udp,
					    bool is_ip6)
{
	struct rte_mbuf *mbuf = batch->mbuf[lane];
	uint8_t *frame = udp + HEADERS;
	const unsigned length = weft_get16(udp + WEFT_UDP_LENGTH) - HEADERS;
	const unsigned ecn = ip[1] >> (is_ip6 ? 4 : 0) & WEFT_CE;

	if (unlikely(ecn == WEFT_CE || ecn == WEFT_ECT_1) && !merge_ecn(frame, length, ecn)) {
		weft_drop(batch, weft_bit(lane), WEFT_DROP_TUNNEL_ECN);
		return false;
	}
	if (tunnel->config.learning)
		learn(tunnel, ip, frame, is_ip6);
	mbuf->data_off = frame - (uint8_t *)mbuf->buf_addr;
	mbuf->pkt_len = mbuf->data_len = length;
	batch->frame[lane] = frame;
	batch->length[lane] = length;
	weft_runner(batch)->iface[lane] = tunnel->iface;
	if (unlikely(length < WEFT_MIN_FRAME))
		weft_fit(batch, lane, length);
	return true;
}

static unsigned vrf_of(const struct weft_tunnels *tunnels, struct weft_batch *batch, size_t lane)
{
	return weft_observe(tunnels->router->net.ifaces[weft_runner(batch)->iface[lane]].vrf);
}

static __rte_noinline bool has_right_checksum(struct weft_batch *batch, unsigned lane)
{
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const struct weft_payload payload = weft_ip_first_payload(ip);

	return weft_payload_checksum(batch->mbuf[lane], ip, &payload) == 0;
}

/* Returns whether a packet from the IP fast path is one whole UDP datagram, and nothing more. */
static __rte_always_inline bool is_plain_udp(const uint8_t *ip, const uint8_t *udp, bool is_ip6)
{
	const unsigned length = weft_get16(udp + WEFT_UDP_LENGTH);

	if (is_ip6)
		return ip[WEFT_IP6_NEXT] == IPPROTO_UDP &&
		       length == weft_get16(ip + WEFT_IP6_LENGTH);
	return ip[WEFT_IP4_PROTOCOL] == IPPROTO_UDP &&
	       !(weft_get16(ip + WEFT_IP4_FRAGMENT) & ~RTE_IPV4_HDR_DF_FLAG) &&
	       length + WEFT_IP4_SIZE == weft_get16(ip + WEFT_IP4_LENGTH);
}

/* Returns the lanes that it has decapsulated or dropped. The others go to the local IP stack. */
static __rte_always_inline weft_lanes take_plain(const struct weft_tunnels *tunnels,
						 struct weft_batch *batch, weft_lanes lanes,
						 bool is_ip6)
{
	const weft_lanes in_vrf = weft_marks(batch)->in_vrf;
	struct weft_tunnel *tunnel = NULL;

	weft_for_each_lane(lane, lanes) {
		uint8_t *ip = batch->frame[lane] + WEFT_L3;
		uint8_t *udp = ip + (is_ip6 ? WEFT_IP6_SIZE : WEFT_IP4_SIZE);
		const unsigned vrf = unlikely(in_vrf) ? vrf_of(tunnels, batch, lane) : 0;

		/* The inner header reaches into the frame's second cache line. */
		__builtin_prefetch(udp + HEADERS + WEFT_L3);
		tunnel = is_plain_udp(ip, udp, is_ip6) && is_well_formed(udp)
				 ? find_tunnel(tunnels, tunnel, vrf, ip, udp, is_ip6)
				 : NULL;

		/* Only IPv4 may do without a checksum (RFC 8200 8.1). */
		if (likely(tunnel) &&
		    (weft_get16(udp + WEFT_UDP_CHECKSUM) ? has_right_checksum(batch, lane)
							 : !is_ip6))
			decapsulate(tunnel, batch, lane, ip, udp, is_ip6);
		else
			lanes &= ~weft_bit(lane);
	}
	return lanes;
}

static void vxlan_input(struct weft_batch *batch, weft_lanes lanes, void *tunnels)
{
	const struct weft_runner *runner = weft_runner(batch);
	struct weft_marks *marks = weft_marks(batch);
	/* Adjacencies in this range mean a unicast address of the router itself. */
	const weft_lanes local =
		weft_where_above(runner->adjacency, lanes, WEFT_ADJ_LOCAL - 1) &
		~weft_where_above(runner->adjacency, lanes, WEFT_ADJ_BROADCAST - 1);
	const weft_lanes taken = take_plain(tunnels, batch, local & marks->fast[false], false) |
				 take_plain(tunnels, batch, local & marks->fast[true], true);

	weft_pass_decapsulated(batch, taken & ~marks->dropped);
	weft_pass(batch, lanes & ~taken, WEFT_NODE_RESOLVE);
}

/* Gets the datagrams that were fragmented or have options, and those that no tunnel wants. */
static void receive(struct weft_batch *batch, weft_lanes lanes, void *tunnels)
{
	struct weft_runner *runner = weft_runner(batch);

	weft_for_each_lane(lane, lanes) {
		const struct weft_datagram datagram = weft_datagram_of(batch, lane);
		const bool is_ip6 = datagram.source.family == WEFT_IP6;
		const uint8_t *ip = batch->frame[lane] + WEFT_L3;
		uint8_t *udp = batch->frame[lane] + datagram.offset - WEFT_UDP_SIZE;
		const weft_lanes self = weft_bit(lane);
		struct weft_tunnel *tunnel;

		if (batch->mbuf[lane]->nb_segs > 1) {
			weft_drop(batch, self, WEFT_DROP_TOO_BIG);
		} else if (!is_well_formed(udp)) {
			weft_drop(batch, self, WEFT_DROP_TUNNEL_HEADER);
		} else if (!(tunnel = find_tunnel(tunnels, NULL, vrf_of(tunnels, batch, lane), ip,
						  udp, is_ip6))) {
			weft_drop(batch, self, WEFT_DROP_NO_TUNNEL);
		} else if (weft_nesting_of(runner, lane) == WEFT_MAX_NESTING) {
			weft_drop(batch, self, WEFT_DROP_NESTING);
		} else if (decapsulate(tunnel, batch, lane, ip, udp, is_ip6)) {
			weft_keep(batch, self, &runner->counters.held);
			weft_release(batch, &(struct weft_injected){
						    .mbuf = batch->mbuf[lane],
						    .iface = tunnel->iface,
						    .port = batch->port,
						    .node = WEFT_NODE_IFACE_RECEIVE,
						    .generation = weft_generation(runner->pipeline,
										  tunnel->iface),
						    .nesting = weft_nesting_of(runner, lane) + 1,
					    });
		}
	}
}

const struct weft_vxlan_stages WEFT_VARIANT(weft_vxlan_input) = {
	.input = {.name = "vxlan-input",
		  .run = vxlan_input,
		  .next = WEFT_TO(RESOLVE) | WEFT_TO(RECIRCULATE)},
	.receive = receive,
};
