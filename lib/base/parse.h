/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These functions parse the VLAN tags, IP header and IPv6 extension headers of one packet. A stage
 * should call weft_parse() instead, which works on a whole batch and keeps the result.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>

#include "base/bytes.h"

/* This describes what follows an IP or extension header. Offsets count from the IP header. */
struct weft_payload {
	uint32_t end; /* The packet ends here, according to its IP header. */
	uint16_t start;
	uint16_t named_at; /* The field that holds `protocol` is at this offset. */
	uint8_t protocol;
	bool fragment, later_fragment;
	uint16_t fragment_offset; /* It is in bytes. */
};

struct weft_parsed {
	const uint8_t *ip; /* It is NULL unless the frame has a whole IP header. */
	uint16_t vlan; /* This is the outermost VLAN id, ignoring priority tags, whose id is 0. */
	bool ip6;
	bool has_ports, truncated; /* struct weft_headers describes these two. */
	struct weft_payload payload;
};

static inline bool weft_proto_has_ports(uint8_t proto)
{
	return proto == IPPROTO_TCP || proto == IPPROTO_UDP || proto == IPPROTO_SCTP ||
	       proto == IPPROTO_UDPLITE || proto == IPPROTO_DCCP;
}

static inline bool weft_proto_is_icmp(uint8_t proto)
{
	return proto == IPPROTO_ICMP || proto == IPPROTO_ICMPV6;
}

/*
 * The parser looks past AH, as ip6tables and Linux's connection tracking do. A caller that delivers
 * packets must stop at AH, as Linux does, since what follows has not been authenticated.
 */
static inline bool weft_proto_is_extension(uint8_t proto)
{
	return proto == IPPROTO_HOPOPTS || proto == IPPROTO_ROUTING || proto == IPPROTO_FRAGMENT ||
	       proto == IPPROTO_DSTOPTS || proto == IPPROTO_AH;
}

/* Describes the payload as the fixed header alone does. That header must be readable. */
static inline struct weft_payload weft_ip_first_payload(const uint8_t *ip)
{
	if (ip[0] >> 4 != 4) {
		const unsigned next = offsetof(struct rte_ipv6_hdr, proto);
		const unsigned size = sizeof(struct rte_ipv6_hdr);

		return (struct weft_payload){
			size + weft_get16(ip + offsetof(struct rte_ipv6_hdr, payload_len)), size,
			next, ip[next]};
	}

	const unsigned field = weft_get16(ip + offsetof(struct rte_ipv4_hdr, fragment_offset));
	const unsigned offset = (field & RTE_IPV4_HDR_OFFSET_MASK) * RTE_IPV4_HDR_OFFSET_UNITS;

	return (struct weft_payload){
		.end = weft_get16(ip + offsetof(struct rte_ipv4_hdr, total_length)),
		.start = (ip[0] & RTE_IPV4_HDR_IHL_MASK) * RTE_IPV4_IHL_MULTIPLIER,
		.named_at = offsetof(struct rte_ipv4_hdr, next_proto_id),
		.protocol = ip[offsetof(struct rte_ipv4_hdr, next_proto_id)],
		.fragment = offset || (field & RTE_IPV4_HDR_MF_FLAG),
		.later_fragment = offset,
		.fragment_offset = offset,
	};
}

/*
 * Steps over one IPv6 extension header. Returns false, and changes nothing, if that header reaches
 * past `readable` bytes or past the end of the packet.
 */
static inline bool weft_ip_skip_extension(const uint8_t *ip, unsigned readable,
					  struct weft_payload *payload)
{
	const uint8_t *header = ip + payload->start;
	const unsigned end = RTE_MIN(RTE_MIN(readable, payload->end), (unsigned)UINT16_MAX);
	unsigned size = 8;

	if (payload->start + size > end)
		return false;
	if (payload->protocol != IPPROTO_FRAGMENT)
		size += header[1] * (payload->protocol == IPPROTO_AH ? 4 : 8);
	if (payload->start + size > end)
		return false;
	if (payload->protocol == IPPROTO_FRAGMENT) {
		/* With neither an offset nor more to come, it is a whole packet (RFC 6946). */
		payload->fragment |= (weft_get16(header + 2) & RTE_IPV6_FRAG_USED_MASK) != 0;
		payload->fragment_offset = weft_get16(header + 2) & RTE_IPV6_EHDR_FO_MASK;
		payload->later_fragment = payload->fragment_offset;
	}
	payload->named_at = payload->start;
	payload->protocol = header[0];
	payload->start += size;
	return true;
}

/* This is the first step of weft_parse_frame(). It fills in only `ip`, `ip6` and `vlan`. */
static __rte_always_inline struct weft_parsed weft_find_ip(const uint8_t *frame, uint32_t length)
{
	struct weft_parsed parsed = {NULL};
	uint32_t at = RTE_ETHER_HDR_LEN;

	for (; at <= length; at += RTE_VLAN_HLEN) {
		const uint16_t type = weft_get16(frame + at - RTE_ETHER_TYPE_LEN);
		const uint8_t *next = frame + at;
		const uint32_t left = length - at;

		if (type == RTE_ETHER_TYPE_IPV4) {
			if (left >= sizeof(struct rte_ipv4_hdr) && next[0] >= RTE_IPV4_VHL_DEF &&
			    next[0] >> 4 == 4 && rte_ipv4_hdr_len((const void *)next) <= left)
				parsed.ip = next;
			break;
		}
		if (type == RTE_ETHER_TYPE_IPV6) {
			parsed.ip6 = left >= sizeof(struct rte_ipv6_hdr) && next[0] >> 4 == 6;
			parsed.ip = parsed.ip6 ? next : NULL;
			break;
		}
		if ((type != RTE_ETHER_TYPE_VLAN && type != RTE_ETHER_TYPE_QINQ) ||
		    left < RTE_VLAN_HLEN)
			break;
		parsed.vlan = parsed.vlan ?: weft_get16(next) & RTE_ETHER_MAX_VLAN_ID;
	}
	return parsed;
}

/* Reads no more than `length` bytes, whatever they hold. */
static __rte_always_inline struct weft_parsed weft_parse_frame(const uint8_t *frame,
							       uint32_t length)
{
	struct weft_parsed parsed = weft_find_ip(frame, length);
	struct weft_payload *payload = &parsed.payload;

	if (!parsed.ip)
		return parsed;
	*payload = weft_ip_first_payload(parsed.ip);

	/* Ethernet padding must not pass for a transport header. */
	const int size = RTE_MIN(length - (uint32_t)(parsed.ip - frame), payload->end);
	while (parsed.ip6 && !payload->later_fragment && weft_proto_is_extension(payload->protocol))
		if (!weft_ip_skip_extension(parsed.ip, size, payload)) {
			parsed.truncated = true;
			return parsed;
		}

	const int left = size - payload->start;
	const bool tcp = payload->protocol == IPPROTO_TCP;

	if (payload->later_fragment) {
		parsed.truncated =
			tcp && payload->fragment_offset <= offsetof(struct rte_tcp_hdr, tcp_flags);
	} else if (weft_proto_has_ports(payload->protocol)) {
		parsed.has_ports = left >= (int)(2 * sizeof(rte_be16_t));
		parsed.truncated = tcp ? left < (int)sizeof(struct rte_tcp_hdr) : !parsed.has_ports;
	} else {
		parsed.truncated = weft_proto_is_icmp(payload->protocol) && left < 1;
	}
	return parsed;
}

/* The functions below need a frame that has an IP header. */

static inline unsigned weft_parsed_address_size(const struct weft_parsed *parsed)
{
	return parsed->ip6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
}

/* Returns the source address. In both families, the destination address follows it directly. */
static inline const uint8_t *weft_parsed_source(const struct weft_parsed *parsed)
{
	return parsed->ip + (parsed->ip6 ? offsetof(struct rte_ipv6_hdr, src_addr)
					 : offsetof(struct rte_ipv4_hdr, src_addr));
}

/* Returns both ports as they lie in memory, or 0. */
static inline uint32_t weft_parsed_ports(const struct weft_parsed *parsed)
{
	return parsed->has_ports ? weft_get_word(parsed->ip + parsed->payload.start) : 0;
}

/* Returns how far left the traffic class is shifted in the first 16 bits of the IP header. */
static inline unsigned weft_parsed_class_shift(const struct weft_parsed *parsed)
{
	return parsed->ip6 ? 4 : 0;
}

static inline uint8_t weft_parsed_dscp(const struct weft_parsed *parsed)
{
	return (uint8_t)(weft_get16(parsed->ip) >> weft_parsed_class_shift(parsed)) >> 2;
}
