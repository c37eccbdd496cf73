/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions read and write IP headers, and compute and check transport checksums. */
#include "ip/headers.h"

#include <rte_ip.h>

bool weft_ip_at_extension(const uint8_t *ip, const struct weft_payload *payload)
{
	const uint8_t next = payload->protocol;

	return !weft_is_ip4(ip) && !payload->later_fragment &&
	       ((next == IPPROTO_HOPOPTS && payload->start == WEFT_IP6_SIZE) ||
		next == IPPROTO_ROUTING || next == IPPROTO_FRAGMENT || next == IPPROTO_DSTOPTS);
}

struct weft_payload weft_ip_payload(const uint8_t *ip, unsigned readable)
{
	struct weft_payload payload = weft_ip_first_payload(ip);

	while (weft_ip_at_extension(ip, &payload) && weft_ip_skip_extension(ip, readable, &payload))
		;
	return payload;
}

void weft_ip_resize(uint8_t *ip, unsigned size)
{
	if (!weft_is_ip4(ip)) {
		weft_put16(ip + WEFT_IP6_LENGTH, size - WEFT_IP6_SIZE);
		return;
	}
	weft_put16(ip + WEFT_IP4_LENGTH, size);
	weft_put16(ip + WEFT_IP4_CHECKSUM, 0);
	weft_put16(ip + WEFT_IP4_CHECKSUM,
		   ~rte_be_to_cpu_16(rte_raw_cksum(ip, weft_ip4_header_size(ip))));
}

void weft_ip_write(uint8_t *ip, const struct weft_ip *source, const struct weft_ip *destination,
		   uint8_t protocol, unsigned size, uint8_t ttl)
{
	memset(ip, 0, WEFT_IP4_TTL);
	if (destination->family == WEFT_IP4) {
		ip[0] = RTE_IPV4_VHL_DEF;
		ip[WEFT_IP4_TTL] = ttl;
		ip[WEFT_IP4_PROTOCOL] = protocol;
		memcpy(ip + WEFT_IP4_SOURCE, source->bytes, 4);
		memcpy(ip + WEFT_IP4_DESTINATION, destination->bytes, 4);
	} else {
		ip[0] = 6 << 4;
		ip[WEFT_IP6_NEXT] = protocol;
		ip[WEFT_IP6_HOPS] = ttl;
		memcpy(ip + WEFT_IP6_SOURCE, source->bytes, 16);
		memcpy(ip + WEFT_IP6_DESTINATION, destination->bytes, 16);
	}
	weft_ip_resize(ip, weft_ip_header_size(destination->family) + size);
}

/*
 * Returns the one's complement sum, in host order and not folded. DPDK's own function is right only
 * if the range ends where a segment does.
 */
static uint32_t sum_segments(const struct rte_mbuf *mbuf, unsigned offset, unsigned size)
{
	uint32_t sum = 0;

	for (unsigned done = 0; mbuf && done < size; mbuf = mbuf->next) {
		const unsigned skipped = RTE_MIN(offset, mbuf->data_len);
		const unsigned part = RTE_MIN(mbuf->data_len - skipped, size - done);
		const uint16_t words =
			rte_raw_cksum(rte_pktmbuf_mtod_offset(mbuf, const void *, skipped), part);

		sum += done % 2 ? words : rte_be_to_cpu_16(words);
		offset -= skipped;
		done += part;
	}
	return sum;
}

uint16_t weft_payload_checksum(const struct rte_mbuf *mbuf, const uint8_t *ip,
			       const struct weft_payload *payload)
{
	const unsigned size = payload->end - payload->start;
	uint32_t sum = sum_segments(
		mbuf, ip - rte_pktmbuf_mtod(mbuf, const uint8_t *) + payload->start, size);

	if (payload->protocol != IPPROTO_ICMP) {
		const uint16_t addresses = weft_is_ip4(ip)
						   ? rte_raw_cksum(ip + WEFT_IP4_SOURCE, 8)
						   : rte_raw_cksum(ip + WEFT_IP6_SOURCE, 32);

		sum += rte_be_to_cpu_16(addresses) + payload->protocol + size;
	}
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

void weft_payload_set_checksum(const struct rte_mbuf *mbuf, uint8_t *ip, unsigned at)
{
	const struct weft_payload payload = weft_ip_first_payload(ip);

	weft_put16(ip + payload.start + at, 0);

	const uint16_t checksum = weft_payload_checksum(mbuf, ip, &payload);
	/* In UDP, 0 means that there is no checksum (RFC 768). */
	weft_put16(ip + payload.start + at,
		   !checksum && payload.protocol == IPPROTO_UDP ? 0xffff : checksum);
}

unsigned weft_l4_fault(const struct rte_mbuf *mbuf, const uint8_t *ip, struct weft_payload payload)
{
	const uint8_t *header = ip + payload.start;
	const unsigned size = payload.end - payload.start;
	const unsigned readable = RTE_MIN(
		size, (unsigned)(rte_pktmbuf_mtod_offset(mbuf, const uint8_t *, mbuf->data_len) -
				 header));

	if (payload.protocol == IPPROTO_UDP) {
		const unsigned length = weft_get16(header + WEFT_UDP_LENGTH);

		if (readable < WEFT_UDP_SIZE || length < WEFT_UDP_SIZE || length > size)
			return WEFT_DROP_L4_MALFORMED;
		/* Only IPv4 may do without a checksum (RFC 8200 8.1). */
		if (!weft_get16(header + WEFT_UDP_CHECKSUM))
			return weft_is_ip4(ip) ? WEFT_DROP_NOTHING : WEFT_DROP_L4_CHECKSUM;
		payload.end = payload.start + length;
	} else if (payload.protocol != IPPROTO_TCP) {
		return WEFT_DROP_NOTHING;
	} else if (!weft_tcp_is_whole(header, readable)) {
		return WEFT_DROP_L4_MALFORMED;
	}
	return weft_payload_checksum(mbuf, ip, &payload) ? WEFT_DROP_L4_CHECKSUM
							 : WEFT_DROP_NOTHING;
}
