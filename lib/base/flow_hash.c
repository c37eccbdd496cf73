/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/flow_hash.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "base/parse.h"

uint32_t weft_flow_hash(const uint8_t *frame, uint32_t length, uint32_t seed)
{
	const struct weft_parsed parsed = weft_parse_frame(frame, length);
	uint32_t hash = seed;

	if (!parsed.ip) {
		for (unsigned at = 0; at < 2 * RTE_ETHER_ADDR_LEN && at + 4 <= length; at += 4)
			hash = weft_hash_step(hash, weft_get_word(frame + at));
		return weft_hash_step(hash, 0);
	}

	const uint8_t *source = weft_parsed_source(&parsed);
	const unsigned size = weft_parsed_address_size(&parsed);
	/* In IPv6, the fragments of one datagram need not even name the same protocol. */
	const bool whole = !parsed.payload.fragment;

	for (unsigned at = 0; at < size; at += 4) {
		hash = weft_hash_step(hash, weft_get_word(source + at));
		hash = weft_hash_step(hash, weft_get_word(source + size + at));
	}
	hash = weft_hash_step(hash, whole ? weft_parsed_ports(&parsed) : 0);
	return weft_hash_step(hash, whole ? parsed.payload.protocol : 0);
}

static bool is_error(const struct weft_parsed *parsed, uint8_t type)
{
	if (parsed->ip6)
		return parsed->payload.protocol == IPPROTO_ICMPV6 && !(type & ICMP6_INFOMSG_MASK);
	return parsed->payload.protocol == IPPROTO_ICMP &&
	       (type == ICMP_DEST_UNREACH || type == ICMP_TIME_EXCEEDED ||
		type == ICMP_PARAMETERPROB);
}

/* Parses the packet that an ICMP error quotes. For other packets, the result has no `ip`. */
static struct weft_parsed parse_quoted(const struct weft_parsed *icmp, unsigned readable)
{
	const unsigned start = icmp->payload.start + ICMP_MINLEN;
	const unsigned end = RTE_MIN(readable, icmp->payload.end);
	const unsigned header =
		icmp->ip6 ? sizeof(struct rte_ipv6_hdr) : sizeof(struct rte_ipv4_hdr);

	if (start + header > end || !is_error(icmp, icmp->ip[icmp->payload.start]) ||
	    icmp->ip[start] >> 4 != icmp->ip[0] >> 4)
		return (struct weft_parsed){NULL};

	struct weft_parsed quoted = {.ip = icmp->ip + start, .ip6 = icmp->ip6};
	struct weft_payload *payload = &quoted.payload;

	*payload = weft_ip_first_payload(quoted.ip);
	while (quoted.ip6 && !payload->later_fragment && weft_proto_is_extension(payload->protocol))
		if (!weft_ip_skip_extension(quoted.ip, end - start, payload))
			break;
	quoted.has_ports =
		!payload->later_fragment && weft_proto_has_ports(payload->protocol) &&
		payload->start + 2 * sizeof(rte_be16_t) <= RTE_MIN(end - start, payload->end);
	return quoted;
}

uint32_t weft_flow_hash_by_quote(const uint8_t *frame, uint32_t length, uint32_t seed)
{
	const struct weft_parsed outer = weft_parse_frame(frame, length);

	if (!outer.ip || outer.payload.fragment)
		return weft_flow_hash(frame, length, seed);

	const struct weft_parsed quoted = parse_quoted(&outer, length - (outer.ip - frame));
	if (!quoted.ip)
		return weft_flow_hash(frame, length, seed);

	const uint8_t *source = weft_parsed_source(&quoted);
	const unsigned size = weft_parsed_address_size(&quoted);
	const uint32_t ports = weft_parsed_ports(&quoted);
	uint32_t hash = seed;

	for (unsigned at = 0; at < size; at += 4) {
		hash = weft_hash_step(hash, weft_get_word(source + size + at));
		hash = weft_hash_step(hash, weft_get_word(source + at));
	}
	hash = weft_hash_step(hash, ports << 16 | ports >> 16);
	return weft_hash_step(hash, quoted.payload.protocol);
}
