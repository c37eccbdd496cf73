/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/key.h"

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>

#include "base/bytes.h"

enum {
	PORTS_SIZE = 4,
	EXTENSION_MIN_SIZE = 8,
};

static void read_transport(struct weft_key *key, const uint8_t *header, int size)
{
	const bool tcp = key->proto == IPPROTO_TCP;

	if (weft_proto_has_ports(key->proto)) {
		if (size < (tcp ? (int)sizeof(struct rte_tcp_hdr) : PORTS_SIZE))
			key->flags |= WEFT_KEY_EVASIVE;
		if (size < PORTS_SIZE)
			return;
		key->sport = weft_get16(header);
		key->dport = weft_get16(header + 2);
		key->flags |= WEFT_KEY_PORTS;
		if (tcp && !(key->flags & WEFT_KEY_EVASIVE)) {
			key->detail = header[offsetof(struct rte_tcp_hdr, tcp_flags)];
			key->flags |= WEFT_KEY_DETAIL;
		}
	} else if (weft_proto_is_icmp(key->proto)) {
		key->detail = size > 0 ? header[0] : 0;
		key->flags |= size > 0 ? WEFT_KEY_DETAIL : WEFT_KEY_EVASIVE;
	}
}

static void note_later_fragment(struct weft_key *key, unsigned offset)
{
	key->flags |= WEFT_KEY_FRAGMENT;
	if (key->proto == IPPROTO_TCP && offset <= offsetof(struct rte_tcp_hdr, tcp_flags))
		key->flags |= WEFT_KEY_EVASIVE;
}

static void read_ip4(struct weft_key *key, const uint8_t *packet, int size)
{
	const struct rte_ipv4_hdr *ip = (const void *)packet;
	const int header_size = rte_ipv4_hdr_len(ip);
	const unsigned offset = rte_be_to_cpu_16(ip->fragment_offset) & RTE_IPV4_HDR_OFFSET_MASK;

	if (header_size < (int)sizeof(*ip) || header_size > size)
		return;
	memcpy(key->src, &ip->src_addr, sizeof(key->src));
	memcpy(key->dst, &ip->dst_addr, sizeof(key->dst));
	key->proto = ip->next_proto_id;
	key->dscp = ip->type_of_service >> 2;
	key->flags = WEFT_KEY_IP;

	/* Ethernet padding must not pass for a transport header. */
	size = RTE_MIN(size, rte_be_to_cpu_16(ip->total_length));
	if (offset)
		note_later_fragment(key, offset * RTE_IPV4_HDR_OFFSET_UNITS);
	else
		read_transport(key, packet + header_size, size - header_size);
}

static bool is_extension(uint8_t proto)
{
	return proto == IPPROTO_HOPOPTS || proto == IPPROTO_ROUTING || proto == IPPROTO_FRAGMENT ||
	       proto == IPPROTO_DSTOPTS || proto == IPPROTO_AH;
}

static int extension_size(uint8_t proto, const uint8_t *header)
{
	if (proto == IPPROTO_FRAGMENT)
		return EXTENSION_MIN_SIZE;
	return proto == IPPROTO_AH ? (header[1] + 2) * 4 : (header[1] + 1) * 8;
}

static void read_ip6(struct weft_key *key, const uint8_t *packet, int size)
{
	const struct rte_ipv6_hdr *ip = (const void *)packet;
	const uint8_t *src = packet + offsetof(struct rte_ipv6_hdr, src_addr), *dst = src + 16;
	int at = sizeof(*ip);

	memcpy(key->src, src, sizeof(key->src));
	memcpy(key->dst, dst, sizeof(key->dst));
	memcpy(key->src_rest, src + sizeof(key->src), sizeof(key->src_rest));
	memcpy(key->dst_rest, dst + sizeof(key->dst), sizeof(key->dst_rest));
	key->proto = ip->proto;
	key->dscp = weft_get16(packet) >> 6 & 0x3f;
	key->flags = WEFT_KEY_IP | WEFT_KEY_IP6;

	size = RTE_MIN(size, at + rte_be_to_cpu_16(ip->payload_len));
	while (is_extension(key->proto)) {
		const uint8_t type = key->proto, *header = packet + at;

		if (at + EXTENSION_MIN_SIZE > size || at + extension_size(type, header) > size) {
			key->flags |= WEFT_KEY_EVASIVE;
			return;
		}
		at += extension_size(type, header);
		key->proto = header[0];

		const unsigned offset = weft_get16(header + 2) & RTE_IPV6_EHDR_FO_MASK;
		if (type == IPPROTO_FRAGMENT && offset) {
			note_later_fragment(key, offset);
			return;
		}
	}
	read_transport(key, packet + at, size - at);
}

void weft_key_extract(struct weft_key *key, const uint8_t *frame, uint32_t length)
{
	uint32_t at = RTE_ETHER_HDR_LEN;

	memset(key, 0, sizeof(*key));
	if (length < at)
		return;

	uint16_t type = weft_get16(frame + at - 2);
	while ((type == RTE_ETHER_TYPE_VLAN || type == RTE_ETHER_TYPE_QINQ) &&
	       at + RTE_VLAN_HLEN <= length) {
		/* A tag with ID 0 carries only a priority. */
		if (!key->vlan)
			key->vlan = weft_get16(frame + at) & RTE_ETHER_MAX_VLAN_ID;
		type = weft_get16(frame + at + 2);
		at += RTE_VLAN_HLEN;
	}
	if (type == RTE_ETHER_TYPE_IPV4 && at + sizeof(struct rte_ipv4_hdr) <= length)
		read_ip4(key, frame + at, length - at);
	else if (type == RTE_ETHER_TYPE_IPV6 && at + sizeof(struct rte_ipv6_hdr) <= length)
		read_ip6(key, frame + at, length - at);
}
