/* SPDX-License-Identifier: BSD-3-Clause */
#include "frame.h"

#include <net/ethernet.h>
#include <netinet/in.h>

enum {
	IP4_HEADER = 20,
	IP6_HEADER = 40,
	TCP_HEADER = 20,
	UDP_HEADER = 8,
};

/* Modulo 0xffff, the ones' complement sum of data that holds its checksum is 0. */
static uint32_t sum(const uint8_t *data, unsigned length)
{
	uint32_t total = 0;

	for (unsigned i = 0; i < length; i++)
		total += i % 2 ? data[i] : data[i] << 8;
	return total;
}

static void parse_transport(struct frame *frame, const uint8_t *l4, unsigned length)
{
	struct headers *headers = &frame->headers;

	if (headers->protocol == IPPROTO_TCP && length >= TCP_HEADER)
		frame->transport = TCP;
	else if (headers->protocol == IPPROTO_UDP && length >= UDP_HEADER)
		frame->transport = UDP;
	else
		return;
	memcpy(headers->src_port, l4, 2);
	memcpy(headers->dst_port, l4 + 2, 2);

	const bool unchecked =
		frame->transport == UDP && frame->network == IP4 && !get_be16(l4 + 6);
	const uint32_t pseudo_header =
		sum(headers->src_ip, 16) + sum(headers->dst_ip, 16) + headers->protocol + length;

	frame->bad_l4_checksum = !unchecked && (pseudo_header + sum(l4, length)) % 0xffff;
}

static void parse_ip4(struct frame *frame, const uint8_t *ip, unsigned room)
{
	const unsigned header = (ip[0] & 15) * 4, length = get_be16(ip + 2);

	if (ip[0] >> 4 != 4 || header < IP4_HEADER || length < header || length > room)
		return;
	frame->network = IP4;
	frame->ip_options = header > IP4_HEADER;
	frame->bad_ip_checksum = sum(ip, header) % 0xffff;
	frame->headers.protocol = ip[9];
	memcpy(frame->headers.src_ip, ip + 12, 4);
	memcpy(frame->headers.dst_ip, ip + 16, 4);
	if (get_be16(ip + 6) & 0x3fff)
		frame->transport = FRAGMENT;
	else
		parse_transport(frame, ip + header, length - header);
}

static void parse_ip6(struct frame *frame, const uint8_t *ip, unsigned room)
{
	if (room < IP6_HEADER || ip[0] >> 4 != 6 || get_be16(ip + 4) > room - IP6_HEADER)
		return;
	frame->network = IP6;
	frame->headers.protocol = ip[6];
	memcpy(frame->headers.src_ip, ip + 8, 16);
	memcpy(frame->headers.dst_ip, ip + 24, 16);
	if (ip[6] == IPPROTO_FRAGMENT)
		frame->transport = FRAGMENT;
	else
		parse_transport(frame, ip + IP6_HEADER, get_be16(ip + 4));
}

struct frame frame_parse(const uint8_t *data, unsigned length)
{
	struct frame frame = {.data = data, .length = length};
	const uint8_t *type = data + 2 * MAC_SIZE;

	memcpy(frame.headers.dst_mac, data, MAC_SIZE);
	if (get_be16(type) == ETHERTYPE_VLAN) {
		frame.tagged = true;
		frame.headers.vlan[0] = type[2] & 15;
		frame.headers.vlan[1] = type[3];
		type += VLAN_TAG_SIZE;
	}
	memcpy(frame.headers.ether_type, type, 2);

	const uint8_t *payload = type + 2;

	if (get_be16(type) == ETHERTYPE_IP)
		parse_ip4(&frame, payload, data + length - payload);
	else if (get_be16(type) == ETHERTYPE_IPV6)
		parse_ip6(&frame, payload, data + length - payload);
	return frame;
}

bool frame_is_multicast(const struct frame *frame)
{
	return frame->data[0] & 1;
}

bool frame_is_broadcast(const struct frame *frame)
{
	return get_le(frame->data, MAC_SIZE) == BIT(48) - 1;
}

/* Hashes `size` more bytes, and moves the key past them. */
static uint32_t toeplitz(const uint8_t **key, const uint8_t *input, unsigned size)
{
	uint32_t hash = 0;

	for (unsigned i = 0; i < size; i++, (*key)++) {
		const uint64_t window = __builtin_bswap64(get_le(*key, 5));

		for (unsigned bit = 0; bit < 8; bit++)
			if (input[i] & 0x80 >> bit)
				hash ^= window << bit >> 32;
	}
	return hash;
}

uint32_t frame_hash(const struct frame *frame, unsigned fields, const uint8_t *key)
{
	const unsigned address_size = frame->network == IP4 ? 4 : 16;
	const struct headers *headers = &frame->headers;
	uint32_t hash = 0;

	hash ^= toeplitz(&key, headers->src_ip, fields & FIELD_SRC_IP ? address_size : 0);
	hash ^= toeplitz(&key, headers->dst_ip, fields & FIELD_DST_IP ? address_size : 0);
	hash ^= toeplitz(&key, headers->src_port, fields & FIELD_SRC_PORT ? 2 : 0);
	hash ^= toeplitz(&key, headers->dst_port, fields & FIELD_DST_PORT ? 2 : 0);
	return hash;
}
