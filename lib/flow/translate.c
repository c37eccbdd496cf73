/* SPDX-License-Identifier: BSD-3-Clause */
/* Changes a packet's addresses and ports, and updates its checksums as in RFC 1624. */
#include "base/parse.h"
#include "pipeline/runner.h"

/* Returns where a transport header has a checksum that covers the pseudo-header, or 0. */
static unsigned checksum_offset(uint8_t proto)
{
	switch (proto) {
	case IPPROTO_TCP:
		return offsetof(struct rte_tcp_hdr, cksum);
	case IPPROTO_UDP:
	case IPPROTO_UDPLITE:
	case IPPROTO_DCCP:
		return 6;
	case IPPROTO_ICMPV6:
		return 2;
	default:
		return 0;
	}
}

/* Returns false if the packet ends before that checksum. `*checksum` is NULL if it needs none. */
static __rte_always_inline bool find_checksum(const struct weft_batch *batch, unsigned lane,
					      const struct weft_headers *headers,
					      uint8_t **checksum)
{
	const struct weft_ip_fields fields = headers->fields[lane];
	const unsigned offset = checksum_offset(fields.proto), at = fields.l4_offset + offset;
	uint8_t *ip = headers->ip[lane];

	*checksum = NULL;
	if (headers->truncated >> lane & 1)
		return false;
	if (!offset || headers->later_fragments >> lane & 1)
		return true;
	if (at + 2 > weft_ip_first_payload(ip).end ||
	    ip + at + 2 > batch->frame[lane] + batch->length[lane])
		return false;
	/* A UDP checksum of 0 means that the sender computed none (RFC 768). */
	if (fields.proto != IPPROTO_UDP || weft_get16(ip + at))
		*checksum = ip + at;
	return true;
}

/* `change` is the sum of the new words and the complements of the old, as they lie in memory. */
static __rte_always_inline void adjust(uint8_t *checksum, uint64_t change, bool never_zero)
{
	uint16_t field;

	memcpy(&field, checksum, sizeof(field));
	change += (uint16_t)~field;
	change = (change & 0xffff) + (change >> 16);
	change = (change & 0xffff) + (change >> 16);
	field = ~(change + (change >> 16));
	field = never_zero && !field ? UINT16_MAX : field;
	memcpy(checksum, &field, sizeof(field));
}

static __rte_always_inline void finish(struct weft_batch *batch, unsigned lane, uint8_t *checksum,
				       uint64_t change)
{
	struct weft_runner *runner = weft_runner(batch);
	const uint8_t proto = runner->headers.fields[lane].proto;

	if (checksum)
		adjust(checksum, change, proto == IPPROTO_UDP || proto == IPPROTO_UDPLITE);
	runner->marks.hashed &= ~weft_bit(lane);
}

bool weft_set_address(struct weft_batch *batch, unsigned lane, enum weft_flow_end end,
		      const void *address)
{
	struct weft_headers *headers = (struct weft_headers *)weft_parse(batch, weft_bit(lane));
	const struct weft_parsed parsed = {headers->ip[lane], .ip6 = headers->ip6 >> lane & 1};
	uint8_t *checksum;
	uint64_t change = 0;

	if (!((headers->ip4 | headers->ip6) >> lane & 1) ||
	    !find_checksum(batch, lane, headers, &checksum))
		return false;

	const size_t size = weft_parsed_address_size(&parsed);
	uint8_t *field = (uint8_t *)weft_parsed_source(&parsed) + (end == WEFT_FLOW_DST ? size : 0);

	for (size_t at = 0; at < size; at += 4) {
		const uint32_t word = weft_get_word((const uint8_t *)address + at);

		change += (uint64_t)~weft_get_word(field + at) + word;
		memcpy(field + at, &word, sizeof(word));
		(end == WEFT_FLOW_DST ? headers->dst : headers->src)[at / 4][lane] = word;
	}
	if (!parsed.ip6)
		adjust(headers->ip[lane] + offsetof(struct rte_ipv4_hdr, hdr_checksum), change,
		       false);
	finish(batch, lane, checksum, change);
	return true;
}

bool weft_set_port(struct weft_batch *batch, unsigned lane, enum weft_flow_end end, uint16_t port)
{
	struct weft_headers *headers = (struct weft_headers *)weft_parse(batch, weft_bit(lane));
	struct weft_l4_ports *ports = &headers->ports[lane];
	uint16_t *column = end == WEFT_FLOW_DST ? &ports->dst : &ports->src;
	uint8_t *checksum;

	if (!(headers->has_ports >> lane & 1) || headers->fields[lane].proto == IPPROTO_SCTP ||
	    !find_checksum(batch, lane, headers, &checksum))
		return false;
	finish(batch, lane, checksum, (uint16_t) ~*column + port);
	*column = port;
	memcpy(headers->ip[lane] + headers->fields[lane].l4_offset +
		       (end == WEFT_FLOW_DST ? sizeof(port) : 0),
	       &port, sizeof(port));
	return true;
}
