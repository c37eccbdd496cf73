/* SPDX-License-Identifier: BSD-3-Clause */
/* This file sends ICMP errors about dropped packets (RFC 1812 4.3.2, RFC 4443 2.4). */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "ip/address.h"
#include "ip/stage.h"

enum {
	MAX_ERROR4 = 576,
	MAX_ERROR6 = 1280,
	MIN_BURST = 50,
	INTERNETWORK_CONTROL = 0xc0,
};

/* A type of 0 means that no error is sent. */
struct message {
	uint8_t type, code;
};

static const struct {
	struct message ip4, ip6;
} messages[WEFT_DROPS_ADDED] = {
	[WEFT_DROP_NO_ROUTE] = {{ICMP_DEST_UNREACH, ICMP_NET_UNREACH},
				{ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOROUTE}},
	[WEFT_DROP_UNREACHABLE] = {{ICMP_DEST_UNREACH, ICMP_HOST_UNREACH},
				   {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOROUTE}},
	[WEFT_DROP_PROHIBITED] = {{ICMP_DEST_UNREACH, ICMP_PKT_FILTERED},
				  {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADMIN}},
	[WEFT_DROP_NO_NEIGHBOR] = {{ICMP_DEST_UNREACH, ICMP_HOST_UNREACH},
				   {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADDR}},
	[WEFT_DROP_CLOSED_PORT] = {{ICMP_DEST_UNREACH, ICMP_PORT_UNREACH},
				   {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOPORT}},
	[WEFT_DROP_PROTOCOL] = {{ICMP_DEST_UNREACH, ICMP_PROT_UNREACH},
				{ICMP6_PARAM_PROB, ICMP6_PARAMPROB_NEXTHEADER}},
	[WEFT_DROP_TOO_BIG] = {{ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED}, {ICMP6_PACKET_TOO_BIG}},
	[WEFT_DROP_TTL] = {{ICMP_TIME_EXCEEDED, ICMP_EXC_TTL},
			   {ICMP6_TIME_EXCEEDED, ICMP6_TIME_EXCEED_TRANSIT}},
	[WEFT_DROP_IP4_OPTION] = {.ip4 = {ICMP_PARAMETERPROB}},
	[WEFT_DROP_IP6_OPTION] = {.ip6 = {ICMP6_PARAM_PROB, ICMP6_PARAMPROB_OPTION}},
	[WEFT_DROP_SOURCE_ROUTE] = {.ip6 = {ICMP6_PARAM_PROB, ICMP6_PARAMPROB_HEADER}},
	[WEFT_DROP_BEYOND_SCOPE] = {.ip6 = {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_BEYONDSCOPE}},
};

/* No error answers an ICMP error, a redirect or a later IPv4 fragment (RFC 1812 4.3.2.7). */
bool weft_icmp_may_answer(const uint8_t *ip, unsigned readable)
{
	const struct weft_payload payload = weft_ip_payload(ip, readable);

	if (payload.later_fragment)
		return !weft_is_ip4(ip);
	if (!weft_is_icmp(ip, &payload))
		return true;
	if (payload.start >= readable)
		return false;

	const uint8_t type = ip[payload.start];
	if (weft_is_ip4(ip))
		return ICMP_INFOTYPE(type);
	return (type & ICMP6_INFOMSG_MASK) && type != ND_REDIRECT;
}

bool weft_icmp_take_token(struct weft_router *router, unsigned reason)
{
	const uint32_t rate = weft_observe(router->icmp_rate);

	if (!rate)
		return false;

	const uint64_t burst = RTE_MAX(RTE_MIN(rate, (uint32_t)MIN_BURST), rate / 20);
	const struct weft_token_rate limit = weft_token_rate(rate, burst, rte_get_tsc_hz());

	return weft_token_bucket_take(&router->icmp_buckets[reason == WEFT_DROP_TOO_BIG], &limit,
				      rte_rdtsc(), 1);
}

/* Returns the packet's destination if that is ours, or else an address of its ingress interface. */
static struct weft_ip source_for(const struct weft_router *router, const uint8_t *cause,
				 unsigned iface)
{
	const struct weft_ip peer = weft_ip_source(cause), wanted = weft_ip_destination(cause);

	if (weft_iface_owns(&router->net.ifaces[iface], &wanted) ||
	    weft_adjacency_range(weft_route_lookup_one(router, iface, &wanted)) == WEFT_ADJ_LOCAL)
		return wanted;
	return weft_source_address(router, iface, &peer);
}

void weft_icmp_error_about(struct weft_router *router, struct weft_batch *batch,
			   const struct rte_mbuf *mbuf, const uint8_t *cause, unsigned iface,
			   unsigned reason, uint32_t detail)
{
	const unsigned in_mbuf =
		rte_pktmbuf_mtod_offset(mbuf, const uint8_t *, mbuf->data_len) - cause;
	const bool ip4 = weft_is_ip4(cause);
	const struct message kind = ip4 ? messages[reason].ip4 : messages[reason].ip6;
	const unsigned readable = RTE_MIN(weft_ip_size(cause), in_mbuf);

	if (!kind.type || !weft_icmp_may_answer(cause, readable) ||
	    !weft_icmp_take_token(router, reason))
		return;

	const struct weft_ip peer = weft_ip_source(cause), self = source_for(router, cause, iface);
	struct rte_mbuf *error = weft_ip_is_zero(&self) ? NULL : weft_alloc(batch);
	if (!error)
		return;

	const unsigned headers = weft_ip_header_size(peer.family) + WEFT_ICMP_SIZE;
	const unsigned quoted = RTE_MIN(readable, (ip4 ? MAX_ERROR4 : MAX_ERROR6) - headers);
	uint8_t *ip = (uint8_t *)rte_pktmbuf_append(error, headers + quoted);
	uint8_t *message = ip + headers - WEFT_ICMP_SIZE;

	weft_ip_write(ip, &self, &peer, ip4 ? IPPROTO_ICMP : IPPROTO_ICMPV6,
		      WEFT_ICMP_SIZE + quoted, WEFT_DEFAULT_TTL);
	if (ip4) {
		ip[1] = INTERNETWORK_CONTROL;
		detail = reason == WEFT_DROP_TOO_BIG	   ? detail
			 : kind.type == ICMP_PARAMETERPROB ? detail << 24
							   : 0;
	}
	message[0] = kind.type;
	message[1] = kind.code;
	weft_put32(message + 4, detail);
	memcpy(message + WEFT_ICMP_SIZE, cause, quoted);
	weft_payload_set_checksum(error, ip, WEFT_ICMP_CHECKSUM);
	weft_send_own(batch, error, iface);
}

void weft_drop_with_error(struct weft_router *router, struct weft_batch *batch, weft_lanes lanes,
			  unsigned reason, uint32_t detail)
{
	weft_for_each_lane(lane, batch->port == WEFT_NO_PORT ? 0 : lanes)
		weft_icmp_error(router, batch, batch->mbuf[lane], weft_runner(batch)->iface[lane],
				reason, detail);
	weft_drop(batch, lanes, reason);
}
