/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage routes the router's own IP packets. It adds room for the Ethernet header, chooses a
 * source address if there is none, and writes the checksums.
 */
#include "iface/group.h"
#include "ip/address.h"
#include "ip/stage.h"

void weft_send_own(struct weft_batch *batch, struct rte_mbuf *mbuf, unsigned iface)
{
	weft_generate(batch, (struct weft_injected){mbuf, .iface = iface, .port = WEFT_NO_PORT,
						    .node = WEFT_NODE_IP_OUTPUT});
}

/* The packet must be checked, since the application may have made it. */
static bool is_whole(const struct rte_mbuf *mbuf)
{
	const uint8_t *ip = rte_pktmbuf_mtod(mbuf, const uint8_t *);

	if (mbuf->data_len < WEFT_IP4_SIZE || weft_ip_size(ip) != mbuf->pkt_len)
		return false;
	if (weft_is_ip4(ip))
		return weft_ip4_header_size(ip) >= WEFT_IP4_SIZE &&
		       weft_ip4_header_size(ip) <= mbuf->data_len;
	return ip[0] >> 4 == 6 && mbuf->data_len >= WEFT_IP6_SIZE;
}

/* This and the next two functions return a drop reason, or WEFT_DROP_NOTHING, which is 0. */
static unsigned add_link_header(struct weft_router *router, struct weft_batch *batch, unsigned lane)
{
	struct rte_mbuf *mbuf = batch->mbuf[lane];
	uint8_t *ip = batch->frame[lane];

	if (!is_whole(mbuf))
		return mbuf->data_len && weft_is_ip4(ip) ? WEFT_DROP_IP4_LENGTH
							 : WEFT_DROP_IP6_LENGTH;
	if (!rte_pktmbuf_prepend(mbuf, WEFT_L3))
		return WEFT_DROP_NO_BUFFER;
	if (batch->port == WEFT_NO_PORT && weft_is_ip4(ip) && !weft_get16(ip + WEFT_IP4_ID))
		weft_put16(ip + WEFT_IP4_ID, weft_next_id(router, batch));

	weft_put16(ip - WEFT_L3 + WEFT_ETH_TYPE,
		   weft_is_ip4(ip) ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6);
	/*
	 * This fails for a packet that does not fit one buffer. Such a packet is longer than any
	 * MTU, so a later stage fragments or segments it.
	 */
	rte_pktmbuf_linearize(mbuf);
	weft_fit(batch, lane, mbuf->pkt_len);
	return WEFT_DROP_NOTHING;
}

static unsigned route(const struct weft_router *router, struct weft_batch *batch, unsigned lane)
{
	struct weft_runner *runner = weft_runner(batch);
	const struct weft_ip destination = weft_ip_destination(batch->frame[lane] + WEFT_L3);
	uint32_t adjacency = WEFT_ADJ_ON_LINK + runner->iface[lane];

	if (!weft_ip_is_unicast(&destination))
		return WEFT_DROP_MARTIAN_DESTINATION;
	if (!weft_ip_is_link_local(&destination))
		adjacency = weft_route_lookup_one(router, runner->iface[lane], &destination);
	else if (runner->iface[lane] == WEFT_NO_IFACE ||
		 weft_observe(router->net.ifaces[runner->iface[lane]].loopback))
		return WEFT_DROP_NO_ROUTE;
	if (weft_adjacency_is_group(adjacency))
		adjacency = weft_adjacency_choose(&router->net, adjacency,
						  weft_flow_hashes(batch, weft_bit(lane))[lane]);
	if (adjacency < WEFT_ADJ_CONNECTED)
		return weft_adjacency_refusal(adjacency);
	runner->adjacency[lane] = weft_adjacency_is_link(adjacency)
					  ? weft_resolve_link(&router->net, adjacency, &destination)
					  : adjacency;
	return WEFT_DROP_NOTHING;
}

static unsigned choose_source(const struct weft_router *router, uint8_t *ip, uint32_t adjacency)
{
	const struct weft_ip destination = weft_ip_destination(ip);
	struct weft_ip source = weft_ip_source(ip);

	if (!weft_ip_is_zero(&source))
		return WEFT_DROP_NOTHING;
	source = weft_source_address(router, weft_adjacency_iface(&router->net, adjacency),
				     &destination);
	if (weft_is_ip4(ip))
		memcpy(ip + WEFT_IP4_SOURCE, source.bytes, 4);
	else
		memcpy(ip + WEFT_IP6_SOURCE, source.bytes, 16);
	return weft_ip_is_zero(&source) ? WEFT_DROP_MARTIAN_SOURCE : WEFT_DROP_NOTHING;
}

/* Writes the checksums, which depend on the source. */
static void set_checksums(struct rte_mbuf *mbuf, uint8_t *ip)
{
	const struct weft_payload payload = weft_ip_first_payload(ip);
	const unsigned at = payload.protocol == IPPROTO_TCP   ? WEFT_TCP_CHECKSUM
			    : payload.protocol == IPPROTO_UDP ? WEFT_UDP_CHECKSUM
			    : weft_is_icmp(ip, &payload)      ? WEFT_ICMP_CHECKSUM
							      : 0;

	weft_ip_resize(ip, payload.end);
	if (at && (mbuf->ol_flags & WEFT_NEEDS_CHECKSUM) &&
	    !(mbuf->ol_flags & RTE_MBUF_F_TX_TCP_SEG) &&
	    payload.start + at + 2 <= RTE_MIN(payload.end, (uint32_t)mbuf->data_len - WEFT_L3))
		weft_payload_set_checksum(mbuf, ip, at);
	mbuf->ol_flags &= ~WEFT_NEEDS_CHECKSUM;
}

static void ip_output(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	const uint32_t *adjacency = weft_runner(batch)->adjacency;

	weft_for_each_lane(lane, lanes) {
		uint8_t *ip = batch->frame[lane];
		const unsigned fault = add_link_header(router, batch, lane)
							 ?: route(router, batch, lane)
							 ?: choose_source(router, ip, adjacency[lane]);

		if (!fault)
			set_checksums(batch->mbuf[lane], ip);
		weft_drop_or_pass(batch, lane, fault, WEFT_NODE_REWRITE);
	}
	weft_forget_headers(batch, lanes);
}

const struct weft_node weft_ip_output = {
	.name = "ip-output",
	.run = ip_output,
	.next = WEFT_TO(REWRITE),
};
