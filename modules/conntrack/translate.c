/* SPDX-License-Identifier: BSD-3-Clause */
/* This rewrites the addresses and ports of IPv4 packets for NAT, also inside ICMP errors. */
#include "conntrack/translate.h"

#include "conntrack/icmp.h"
#include "ip/headers.h"

struct translation_target {
	uint32_t address;
	uint16_t port;
};

/* Updates a checksum for a change of the sum of the words that it covers (RFC 1624). */
static void adjust(uint8_t *checksum, uint16_t before, uint16_t after)
{
	uint16_t words[] = {0, ~before, after};

	memcpy(words, checksum, sizeof(*words));
	words[0] = ~words[0];
	words[0] = ~rte_raw_cksum(words, sizeof(words));
	memcpy(checksum, words, sizeof(*words));
}

/* Replaces a field, and updates the checksums that are not NULL. */
static void replace(uint8_t *field, const void *value, size_t size, uint8_t *first, uint8_t *second)
{
	const uint16_t before = rte_raw_cksum(field, size), after = rte_raw_cksum(value, size);

	memcpy(field, value, size);
	if (first)
		adjust(first, before, after);
	if (second)
		adjust(second, before, after);
}

/* The tracker has made sure that the error has the IP header and eight more bytes. */
static void translate_quoted(uint8_t *ip, unsigned size, enum weft_flow_end end,
			     struct translation_target to)
{
	const uint8_t proto = ip[WEFT_IP4_PROTOCOL];
	const unsigned header = weft_ip4_header_size(ip);
	const bool udp = proto == IPPROTO_UDP || proto == IPPROTO_UDPLITE;
	uint8_t *transport = ip + header, *checksum = NULL;

	if (proto == IPPROTO_TCP && header + WEFT_TCP_CHECKSUM + 2 <= size)
		checksum = transport + WEFT_TCP_CHECKSUM;
	if ((udp && weft_get16(transport + WEFT_UDP_CHECKSUM)) || proto == IPPROTO_DCCP)
		checksum = transport + WEFT_UDP_CHECKSUM;
	replace(ip + (end == WEFT_FLOW_SRC ? WEFT_IP4_SOURCE : WEFT_IP4_DESTINATION), &to.address,
		sizeof(to.address), ip + WEFT_IP4_CHECKSUM, checksum);
	if (proto == IPPROTO_TCP || proto == IPPROTO_UDP)
		replace(transport + (end == WEFT_FLOW_DST) * sizeof(to.port), &to.port,
			sizeof(to.port), checksum, NULL);
	if (udp && checksum && !weft_get16(checksum))
		weft_put16(checksum, UINT16_MAX);
}

/* The identifier of a query belongs to the end that asks. */
static void translate_query(uint8_t *message, enum weft_flow_end end, uint16_t port)
{
	struct weft_flow_key key = {.family = WEFT_IP4};

	if (weft_icmp_read(message, &key) ==
	    (end == WEFT_FLOW_SRC ? WEFT_ICMP_REQUEST : WEFT_ICMP_REPLY))
		replace(message + WEFT_ICMP_IDENTIFIER, &port, sizeof(port),
			message + WEFT_ICMP_CHECKSUM, NULL);
}

/* The quoted packet went the other way, so its other end is the one to change (RFC 5508 4.2). */
static void translate_error(uint8_t *message, unsigned size, enum weft_flow_end end,
			    struct translation_target to)
{
	const enum weft_flow_end quoted_end = end == WEFT_FLOW_SRC ? WEFT_FLOW_DST : WEFT_FLOW_SRC;
	uint8_t *quoted = message + WEFT_ICMP_SIZE;
	const unsigned header = weft_ip4_header_size(quoted);
	const unsigned changing = RTE_MIN(size - WEFT_ICMP_SIZE, header + WEFT_TCP_SIZE);
	const uint16_t before = rte_raw_cksum(quoted, changing);

	translate_quoted(quoted, changing, quoted_end, to);
	if (quoted[WEFT_IP4_PROTOCOL] == IPPROTO_ICMP)
		translate_query(quoted + header, quoted_end, to.port);
	adjust(message + WEFT_ICMP_CHECKSUM, before, rte_raw_cksum(quoted, changing));
}

static bool rewrite(const struct weft_tracking *tracking, struct weft_batch *batch, unsigned lane,
		    enum weft_flow_end end, struct translation_target to)
{
	const struct weft_headers *headers = &weft_runner(batch)->headers;
	const struct weft_ip_fields fields = headers->fields[lane];
	uint8_t *transport = headers->ip[lane] + fields.l4_offset;

	if (!weft_set_address(batch, lane, end, &to.address))
		return false;
	if (headers->later_fragments >> lane & 1)
		return true;
	if (tracking->errors >> lane & 1)
		translate_error(transport, weft_ip_size(headers->ip[lane]) - fields.l4_offset, end,
				to);
	else if (fields.proto == IPPROTO_ICMP)
		translate_query(transport, end, to.port);
	else if (fields.proto == IPPROTO_TCP || fields.proto == IPPROTO_UDP)
		return weft_set_port(batch, lane, end, to.port);
	return true;
}

bool weft_conntrack_translate(struct weft_conntrack *tracker, struct weft_batch *batch,
			      unsigned lane, enum weft_flow_end end)
{
	struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const struct weft_tuple *other =
		weft_flow_tuple(tracking->flows.flow[lane], !(tracking->replies >> lane & 1));
	const bool source = end == WEFT_FLOW_SRC;
	const struct translation_target to =
		source ? (struct translation_target){other->dst, other->ports.dst}
		       : (struct translation_target){other->src, other->ports.src};

	if (!rewrite(tracking, batch, lane, end, to))
		return false;
	*(source ? &tracking->ports[lane].src : &tracking->ports[lane].dst) = to.port;
	*(source ? &tracking->leaving_translated : &tracking->arrived_translated) |= weft_bit(lane);
	return true;
}

void weft_conntrack_restore_sources(struct weft_conntrack *tracker, struct weft_batch *batch,
				    weft_lanes lanes)
{
	const struct weft_tracking *tracking = weft_tracking(tracker, batch);

	weft_for_each_lane(lane, lanes & tracking->leaving_translated & ~tracking->errors) {
		const struct weft_tuple *own =
			weft_flow_tuple(tracking->flows.flow[lane], tracking->replies >> lane & 1);

		rewrite(tracking, batch, lane, WEFT_FLOW_SRC,
			(struct translation_target){own->src, own->ports.src});
	}
}
