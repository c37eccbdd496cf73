/* SPDX-License-Identifier: BSD-3-Clause */
/* This file converts between IP packets and the datagrams that endpoints receive and send. */
#include <rte_ip.h>

#include <weft/endpoint.h>

#include "ip/stage.h"

static bool has_ports(uint8_t protocol)
{
	return protocol == IPPROTO_UDP || protocol == IPPROTO_TCP;
}

struct weft_datagram weft_datagram_of(const struct weft_batch *batch, unsigned lane)
{
	const struct weft_runner *runner = (const struct weft_runner *)batch;
	const struct rte_mbuf *mbuf = batch->mbuf[lane];
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const struct weft_payload payload = weft_ip_payload(ip, mbuf->data_len - WEFT_L3);
	const bool ip4 = weft_is_ip4(ip);
	struct weft_datagram datagram = {
		.source = weft_ip_source(ip),
		.destination = weft_ip_destination(ip),
		.protocol = payload.protocol,
		.traffic_class = ip4 ? ip[1] : weft_get16(ip) >> 4,
		.ttl = ip[ip4 ? WEFT_IP4_TTL : WEFT_IP6_HOPS],
		.dont_fragment = ip4 && (weft_get16(ip + WEFT_IP4_FRAGMENT) & RTE_IPV4_HDR_DF_FLAG),
		.to_many = runner->marks.to_group & weft_bit(lane),
		.segment_size = mbuf->ol_flags & RTE_MBUF_F_RX_LRO ? mbuf->tso_segsz : 0,
		.scope = runner->iface[lane],
		.in_vrf = true,
		.offset = WEFT_L3 + payload.start,
		.length = payload.end - payload.start,
	};

	if (has_ports(payload.protocol)) {
		datagram.source_port = weft_get16(ip + payload.start);
		datagram.destination_port = weft_get16(ip + payload.start + 2);
	}
	if (payload.protocol == IPPROTO_UDP) {
		datagram.offset += WEFT_UDP_SIZE;
		datagram.length = weft_get16(ip + payload.start + WEFT_UDP_LENGTH) - WEFT_UDP_SIZE;
	}
	return datagram;
}

struct weft_datagram weft_datagram_answer(const struct weft_datagram *received)
{
	return (struct weft_datagram){
		.source = received->to_many ? (struct weft_ip){0} : received->destination,
		.destination = received->source,
		.protocol = received->protocol,
		.source_port = received->destination_port,
		.destination_port = received->source_port,
		.scope = received->scope,
		.in_vrf = received->in_vrf,
	};
}

struct rte_mbuf *weft_datagram_take(struct weft_batch *batch, unsigned lane)
{
	const struct weft_datagram datagram = weft_datagram_of(batch, lane);
	struct rte_mbuf *mbuf = batch->mbuf[lane];

	weft_take(batch, weft_bit(lane));
	weft_shorten(mbuf, datagram.offset + datagram.length);
	rte_pktmbuf_adj(mbuf, datagram.offset);
	return mbuf;
}

static unsigned add_headers(const struct weft_datagram *datagram, struct rte_mbuf *mbuf)
{
	const unsigned family = datagram->destination.family, protocol = datagram->protocol;
	const unsigned ip_size = weft_ip_header_size(family);
	const unsigned udp_size = protocol == IPPROTO_UDP ? WEFT_UDP_SIZE : 0;
	const unsigned size = udp_size + mbuf->pkt_len;

	if (family != WEFT_IP4 && family != WEFT_IP6)
		return WEFT_DROP_MARTIAN_DESTINATION;
	if (datagram->source.family && datagram->source.family != family)
		return WEFT_DROP_MARTIAN_SOURCE;
	if (ip_size + size > UINT16_MAX)
		return WEFT_DROP_TOO_BIG;
	if (protocol == IPPROTO_TCP &&
	    !weft_tcp_is_whole(rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len))
		return WEFT_DROP_L4_MALFORMED;

	uint8_t *ip = (uint8_t *)rte_pktmbuf_prepend(mbuf, ip_size + udp_size);
	if (!ip)
		return WEFT_DROP_NO_BUFFER;
	weft_ip_write(ip, datagram->source.family ? &datagram->source : &(struct weft_ip){0},
		      &datagram->destination, protocol, size, datagram->ttl ?: WEFT_DEFAULT_TTL);
	weft_put16(ip, weft_get16(ip) | datagram->traffic_class << (family == WEFT_IP4 ? 0 : 4));
	if (family == WEFT_IP4 && datagram->dont_fragment)
		weft_put16(ip + WEFT_IP4_FRAGMENT, RTE_IPV4_HDR_DF_FLAG);
	if (has_ports(protocol)) {
		weft_put16(ip + ip_size, datagram->source_port);
		weft_put16(ip + ip_size + 2, datagram->destination_port);
	}
	if (udp_size)
		weft_put16(ip + ip_size + WEFT_UDP_LENGTH, size);
	return WEFT_DROP_NOTHING;
}

/* Routing is left to ip-output, because the caller may be between polls, outside RCU. */
void weft_send(struct weft_batch *batch, const struct weft_datagram *datagram,
	       struct rte_mbuf *mbuf)
{
	struct weft_counters *counters = &weft_runner(batch)->counters;
	const bool has_scope = datagram->in_vrf || weft_ip_is_link_local(&datagram->destination);
	const unsigned fault = add_headers(datagram, mbuf);

	if (fault) {
		weft_count(&counters->generated, 1);
		weft_drop_mbufs(counters, &mbuf, 1, WEFT_NO_PORT, fault);
		return;
	}
	mbuf->ol_flags &= ~(RTE_MBUF_F_RX_LRO | RTE_MBUF_F_RX_RSS_HASH);
	mbuf->ol_flags |= WEFT_NEEDS_CHECKSUM;
	if (datagram->protocol == IPPROTO_TCP && datagram->segment_size) {
		mbuf->ol_flags |= RTE_MBUF_F_TX_TCP_SEG;
		mbuf->tso_segsz = datagram->segment_size;
	}
	weft_send_own(batch, mbuf,
		      has_scope && datagram->scope < WEFT_MAX_INTERFACES ? datagram->scope
									 : WEFT_NO_IFACE);
}
