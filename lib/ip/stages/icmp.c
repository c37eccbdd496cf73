/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage handles ICMP and ICMPv6 for the router itself. It answers echo requests (RFC 792, RFC
 * 4443 4), and passes other messages to neighbour discovery or to the endpoints.
 */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "ip/address.h"
#include "ip/post.h"
#include "ip/reachability.h"
#include "ip/stage.h"

static bool is_all_nodes_or_routers(const struct weft_ip *ip)
{
	return weft_ip_equal(ip, &weft_all_nodes) || weft_ip_equal(ip, &weft_all_routers);
}

/* Returns whether the address is the one that all routers of a subnet share (RFC 4291 2.6.1). */
static bool is_subnet_anycast(const struct weft_router *router, unsigned iface,
			      const struct weft_ip *ip)
{
	const uint32_t adjacency =
		ip->family == WEFT_IP6 ? weft_route_lookup_one(router, iface, ip) : WEFT_ADJ_NONE;

	if (weft_adjacency_range(adjacency) != WEFT_ADJ_LOCAL)
		return false;

	const struct weft_iface *owner = &router->net.ifaces[adjacency - WEFT_ADJ_LOCAL];
	const struct weft_addresses *addresses = weft_observe(owner->addresses);

	for (unsigned n = 0; n < weft_address_count(addresses); n++) {
		const struct weft_prefix subnet = weft_prefix_network(&addresses->list[n].prefix);

		if (weft_ip_equal(&subnet.ip, ip))
			return !weft_iface_owns(owner, ip);
	}
	return false;
}

/* Turns an echo request into its reply, in place. Options and extension headers are left out. */
static void echo(const struct weft_router *router, struct weft_batch *batch, unsigned lane,
		 const struct weft_payload *payload)
{
	struct rte_mbuf *mbuf = batch->mbuf[lane];
	uint8_t *ip = batch->frame[lane] + WEFT_L3, *message = ip + payload->start;
	const unsigned iface = weft_runner(batch)->iface[lane];
	const struct weft_ip peer = weft_ip_source(ip);
	const uint16_t class_bits = weft_get16(ip) & (peer.family == WEFT_IP4 ? 0x00fc : 0x0fc0);
	struct weft_ip self = weft_ip_destination(ip);

	/* The reply to a group or to an anycast address has a unicast source (RFC 4443 4.2). */
	if (is_all_nodes_or_routers(&self) || is_subnet_anycast(router, iface, &self)) {
		self = weft_source_address(router, iface, &peer);
	} else if (weft_marks(batch)->to_group & weft_bit(lane)) {
		/* RFC 1122 3.2.2.6 allows a broadcast echo request to be ignored. */
		weft_drop(batch, weft_bit(lane), WEFT_DROP_BROADCAST);
		return;
	}
	weft_shorten(mbuf, WEFT_L3 + payload->end);
	ip = (uint8_t *)rte_pktmbuf_adj(mbuf, WEFT_L3 + payload->start -
						      weft_ip_header_size(peer.family));
	weft_ip_write(ip, &self, &peer, payload->protocol, payload->end - payload->start,
		      WEFT_DEFAULT_TTL);
	/* The reply keeps the request's DSCP. ip-output recomputes the header checksum. */
	weft_put16(ip, weft_get16(ip) | class_bits);
	message[0] = peer.family == WEFT_IP4 ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY;
	weft_payload_set_checksum(mbuf, ip, WEFT_ICMP_CHECKSUM);
	weft_take(batch, weft_bit(lane));
	weft_send_own(batch, mbuf, iface);
}

/* The control thread answers a valid query (RFC 3810 5.1). An endpoint may want it as well. */
static void hear_mld_query(struct weft_router *router, struct weft_batch *batch, unsigned lane,
			   const struct weft_payload *payload)
{
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const struct weft_ip source = weft_ip_source(ip);
	const unsigned size = payload->end - payload->start;
	struct weft_neighbor_report heard =
		weft_neighbor_heard_on(router, weft_runner(batch)->iface[lane]);

	weft_pass(batch, weft_bit(lane), WEFT_NODE_L4_DISPATCH);
	if (ip[WEFT_IP6_HOPS] != 1 || !weft_ip_is_link_local(&source) ||
	    (size != sizeof(struct mld_hdr) && size < sizeof(struct mld_hdr) + 4))
		return;
	heard.kind = size == sizeof(struct mld_hdr) ? WEFT_HEARD_MLD1_QUERY : WEFT_HEARD_MLD2_QUERY;
	weft_neighbor_report(router, &heard);
	weft_marks(batch)->consumed |= weft_bit(lane);
}

static void icmp(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_for_each_lane(lane, lanes) {
		const struct weft_payload *payload = &weft_ip_worker(router, batch)->payload[lane];
		const uint8_t *ip = batch->frame[lane] + WEFT_L3;
		const uint8_t type = ip[payload->start];
		const unsigned header_end = payload->start + WEFT_ICMP_SIZE;

		if (header_end > payload->end || WEFT_L3 + header_end > batch->mbuf[lane]->data_len)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_L4_MALFORMED);
		else if (weft_payload_checksum(batch->mbuf[lane], ip, payload) != 0)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_L4_CHECKSUM);
		else if (type == (weft_is_ip4(ip) ? ICMP_ECHO : ICMP6_ECHO_REQUEST))
			echo(router, batch, lane, payload);
		else if (!weft_is_ip4(ip) &&
			 (type == ND_NEIGHBOR_SOLICIT || type == ND_NEIGHBOR_ADVERT))
			weft_pass(batch, weft_bit(lane), WEFT_NODE_ND);
		else if (!weft_is_ip4(ip) && type == MLD_LISTENER_QUERY)
			hear_mld_query(router, batch, lane, payload);
		else
			weft_pass(batch, weft_bit(lane), WEFT_NODE_L4_DISPATCH);
	}
}

const struct weft_node weft_icmp = {
	.name = "icmp",
	.run = icmp,
	.next = WEFT_TO(ND) | WEFT_TO(L4_DISPATCH),
};
