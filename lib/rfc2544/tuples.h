/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A stream through a stateful device has one head for each size, and each frame gets the four-tuple
 * of its connection. In both families the addresses and the UDP ports lie side by side. `ipv6` is
 * a constant in the callers of these functions, so that all sizes are.
 */
#pragma once

#include <rte_ip.h>
#include <rte_udp.h>

#include "rfc2544/stream.h"

#define WEFT_PORTS_SIZE (2 * sizeof(uint16_t))

static inline size_t weft_tuple_at(bool ipv6)
{
	return ipv6 ? offsetof(struct rte_ipv6_hdr, src_addr)
		    : offsetof(struct rte_ipv4_hdr, src_addr);
}

static inline uint16_t weft_fold(uint64_t sum)
{
	uint32_t word = (sum + (sum >> 32 | sum << 32)) >> 32;

	word += word >> 16 | word << 16;
	return word >> 16;
}

static __rte_always_inline uint64_t weft_sum_words(const uint8_t *bytes, size_t size)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < size; at += sizeof(uint32_t))
		sum += weft_get_word(bytes + at);
	return sum;
}

/* Returns where the flow's connection is in either table. */
static __rte_always_inline size_t weft_tuple_index(const struct weft_stream *stream, unsigned flow,
						   bool ipv6)
{
	const uint64_t slot = (uint64_t)flow * stream->tuples.stride + stream->tuples.first;

	return (slot < stream->flows ? slot : slot % stream->flows) * weft_tuple_size(ipv6);
}

/* An answer has the two addresses and the two ports the other way round. */
static __rte_always_inline void weft_tuple_copy(uint8_t *to, const uint8_t *from, bool answer,
						bool ipv6)
{
	const size_t address = ipv6 ? 16 : 4, ports = 2 * address, port = sizeof(uint16_t);

	memcpy(to, from + answer * address, address);
	memcpy(to + address, from + !answer * address, address);
	memcpy(to + ports, from + ports + answer * port, port);
	memcpy(to + ports + port, from + ports + !answer * port, port);
}

/* Gives a packet that was copied from `head` the flow's four-tuple, and the checksums to match. */
static __rte_always_inline void weft_tuple_put(const struct weft_stream *stream,
					       const struct weft_head *head, unsigned flow,
					       uint8_t *ip, bool ipv6)
{
	const uint8_t *tuple = stream->tuples.sent + weft_tuple_index(stream, flow, ipv6);
	const size_t ports_at = weft_tuple_size(ipv6) - WEFT_PORTS_SIZE;
	const uint64_t addresses = weft_sum_words(tuple, ports_at);
	const uint16_t ip_checksum = ~weft_fold(head->ip_sum + addresses);
	uint16_t udp_checksum =
		~weft_fold(head->udp_sum + addresses + weft_get_word(tuple + ports_at));
	uint8_t *udp = ip + weft_tuple_at(ipv6) + ports_at;

	weft_tuple_copy(ip + weft_tuple_at(ipv6), tuple, stream->tuples.answers, ipv6);
	udp_checksum = udp_checksum ?: 0xffff;
	memcpy(udp + offsetof(struct rte_udp_hdr, dgram_cksum), &udp_checksum, sizeof(uint16_t));
	if (!ipv6)
		memcpy(ip + offsetof(struct rte_ipv4_hdr, hdr_checksum), &ip_checksum,
		       sizeof(uint16_t));
}

/*
 * Returns whether a packet has the right checksums, UDP length and four-tuple. In phase 1 any
 * four-tuple is right, and goes into the responder's state table.
 */
static __rte_always_inline bool weft_tuple_accept(const struct weft_stream *stream,
						  const struct weft_head *head, unsigned flow,
						  const uint8_t *ip, bool ipv6)
{
	const size_t size = weft_tuple_size(ipv6);
	const uint8_t *tuple = ip + weft_tuple_at(ipv6);
	const struct rte_udp_hdr *udp = (const void *)(tuple + size - WEFT_PORTS_SIZE);
	const struct rte_udp_hdr *sent =
		(const void *)(head->bytes + stream->signature_at - sizeof(*sent));
	const uint64_t sum = head->udp_sum + weft_sum_words(tuple, size) + udp->dgram_cksum;
	uint8_t *known = stream->tuples.received + weft_tuple_index(stream, flow, ipv6);
	uint8_t expected[2 * sizeof(struct weft_ip) + WEFT_PORTS_SIZE];

	/* UDP over IPv4 may go without a checksum, and some NATs clear it. */
	if (udp->dgram_len != sent->dgram_len ||
	    (udp->dgram_cksum ? weft_fold(sum) != 0xffff : ipv6) ||
	    (!ipv6 && weft_fold(weft_sum_words(ip, sizeof(struct rte_ipv4_hdr))) != 0xffff))
		return false;
	if (stream->tuples.learns) {
		memcpy(known, tuple, size);
		return true;
	}
	weft_tuple_copy(expected, known, stream->tuples.answers, ipv6);
	return memcmp(tuple, expected, size) == 0;
}
