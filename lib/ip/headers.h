/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions read and write the IP and transport headers of an untagged frame. */
#pragma once

#include <netinet/in.h>

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "base/addr.h"
#include "base/parse.h"
#include "ip/drops.h"

/* Fields are read by offset, because DPDK's header structs differ between 22.11 and 24.11. */
enum {
	WEFT_IP4_LENGTH = 2,
	WEFT_IP4_ID = 4,
	WEFT_IP4_FRAGMENT = 6,
	WEFT_IP4_TTL = 8,
	WEFT_IP4_PROTOCOL = 9,
	WEFT_IP4_CHECKSUM = 10,
	WEFT_IP4_SOURCE = 12,
	WEFT_IP4_DESTINATION = 16,
	WEFT_IP4_SIZE = 20,

	WEFT_IP6_LENGTH = 4,
	WEFT_IP6_NEXT = 6,
	WEFT_IP6_HOPS = 7,
	WEFT_IP6_SOURCE = 8,
	WEFT_IP6_DESTINATION = 24,
	WEFT_IP6_SIZE = 40,
	WEFT_IP6_FRAGMENT_SIZE = 8,

	WEFT_UDP_LENGTH = 4,
	WEFT_UDP_CHECKSUM = 6,
	WEFT_UDP_SIZE = 8,

	WEFT_TCP_SEQUENCE = 4,
	WEFT_TCP_ACK = 8,
	WEFT_TCP_FLAGS = 13,
	WEFT_TCP_CHECKSUM = 16,
	WEFT_TCP_SIZE = 20,

	WEFT_ICMP_CHECKSUM = 2,
	WEFT_ICMP_SIZE = 8,
	WEFT_DEFAULT_TTL = 64,
};

static inline unsigned weft_tcp_header_size(const uint8_t *tcp)
{
	return (tcp[WEFT_TCP_FLAGS - 1] >> 4) * 4;
}

static inline bool weft_tcp_is_whole(const uint8_t *tcp, unsigned readable)
{
	return readable >= WEFT_TCP_SIZE && weft_tcp_header_size(tcp) >= WEFT_TCP_SIZE &&
	       weft_tcp_header_size(tcp) <= readable;
}

/* The functions below take a pointer to the IP header. */

static inline bool weft_is_ip4(const uint8_t *ip)
{
	return ip[0] >> 4 == 4;
}

static inline unsigned weft_ip4_header_size(const uint8_t *ip)
{
	return (ip[0] & 0xf) * 4;
}

static inline unsigned weft_ip_size(const uint8_t *ip)
{
	return weft_is_ip4(ip) ? weft_get16(ip + WEFT_IP4_LENGTH)
			       : WEFT_IP6_SIZE + weft_get16(ip + WEFT_IP6_LENGTH);
}

static inline struct weft_ip weft_ip_source(const uint8_t *ip)
{
	return weft_is_ip4(ip) ? weft_ip_at(WEFT_IP4, ip + WEFT_IP4_SOURCE)
			       : weft_ip_at(WEFT_IP6, ip + WEFT_IP6_SOURCE);
}

static inline struct weft_ip weft_ip_destination(const uint8_t *ip)
{
	return weft_is_ip4(ip) ? weft_ip_at(WEFT_IP4, ip + WEFT_IP4_DESTINATION)
			       : weft_ip_at(WEFT_IP6, ip + WEFT_IP6_DESTINATION);
}

static inline unsigned weft_ip_header_size(unsigned family)
{
	return family == WEFT_IP4 ? WEFT_IP4_SIZE : WEFT_IP6_SIZE;
}

static inline bool weft_is_icmp(const uint8_t *ip, const struct weft_payload *payload)
{
	return payload->protocol == (weft_is_ip4(ip) ? IPPROTO_ICMP : IPPROTO_ICMPV6);
}

/* Returns the payload that follows all the extension headers within `readable` bytes. */
struct weft_payload weft_ip_payload(const uint8_t *ip, unsigned readable);
/* Returns whether the payload starts with an IPv6 extension header that can be skipped. */
bool weft_ip_at_extension(const uint8_t *ip, const struct weft_payload *payload);

/* Writes a header without options, for `size` bytes of payload. */
void weft_ip_write(uint8_t *ip, const struct weft_ip *source, const struct weft_ip *destination,
		   uint8_t protocol, unsigned size, uint8_t ttl);
/* Sets the packet's length to `size` bytes, header included, and recomputes IPv4's checksum. */
void weft_ip_resize(uint8_t *ip, unsigned size);

/*
 * Returns the checksum of a payload in host order, with the pseudo-header if the protocol has one.
 * It is 0 if the payload holds a correct checksum. `ip` must lie in the mbuf's first segment.
 */
uint16_t weft_payload_checksum(const struct rte_mbuf *mbuf, const uint8_t *ip,
			       const struct weft_payload *payload);
/* Computes that checksum, and writes it `at` bytes into the payload. */
void weft_payload_set_checksum(const struct rte_mbuf *mbuf, uint8_t *ip, unsigned at);
/* Checks the header and checksum of UDP and TCP. Any other payload passes. */
unsigned weft_l4_fault(const struct rte_mbuf *mbuf, const uint8_t *ip, struct weft_payload payload);
