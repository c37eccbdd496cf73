/* SPDX-License-Identifier: BSD-3-Clause */
#include <arpa/inet.h>
#include <string.h>

#include "rig.h"

unsigned get16(const uint8_t *at)
{
	return at[0] * 256 + at[1];
}

uint32_t get32(const uint8_t *at)
{
	return get16(at) * 65536u + get16(at + 2);
}

void put16(uint8_t *at, unsigned value)
{
	at[0] = value / 256;
	at[1] = value % 256;
}

static unsigned sum(const uint8_t *bytes, unsigned size, unsigned total)
{
	for (unsigned at = 0; at < size; at++)
		total += bytes[at] * (at % 2 ? 1 : 256);
	return total % 0xffff ?: 0xffff;
}

bool is_ip4(const struct frame *frame)
{
	return get16(frame->bytes + 12) == 0x0800;
}

unsigned header_size(const struct frame *frame)
{
	return is_ip4(frame) ? frame->bytes[L3] % 16 * 4 : 40;
}

unsigned packet_size(const struct frame *frame)
{
	return is_ip4(frame) ? get16(frame->bytes + L3 + 2) : 40 + get16(frame->bytes + L3 + 4);
}

const uint8_t *payload_of(const struct frame *frame)
{
	return frame->bytes + L3 + header_size(frame);
}

bool header_is_sound(const struct frame *frame)
{
	return !is_ip4(frame) || sum(frame->bytes + L3, header_size(frame), 0) == 0xffff;
}

static unsigned payload_sum(const struct frame *frame, unsigned protocol, unsigned skipped)
{
	const uint8_t *ip = frame->bytes + L3;
	const unsigned size = packet_size(frame) - header_size(frame) - skipped;
	const unsigned pseudo =
		is_ip4(frame) ? sum(ip + 12, 8, protocol + size) : sum(ip + 8, 32, protocol + size);

	return sum(payload_of(frame) + skipped, size, protocol == IPPROTO_ICMP ? 0 : pseudo);
}

bool payload_is_sound(const struct frame *frame)
{
	return payload_sum(frame, frame->bytes[L3 + (is_ip4(frame) ? 9 : 6)], 0) == 0xffff;
}

static struct frame *sealed(struct frame *frame)
{
	if (is_ip4(frame)) {
		put16(frame->bytes + L3 + 10, 0);
		put16(frame->bytes + L3 + 10,
		      0xffff - sum(frame->bytes + L3, header_size(frame), 0));
	}
	return frame;
}

static struct frame *sized(struct frame *frame, unsigned size)
{
	frame->length = L3 + size;
	put16(frame->bytes + L3 + (is_ip4(frame) ? 2 : 4), is_ip4(frame) ? size : size - 40);
	return sealed(frame);
}

static uint8_t *start(struct frame *frame, unsigned port, unsigned type)
{
	const uint8_t macs[] = {2, 0, 0, 0, 1, port, 2, 0, 0, 0, 9, port};

	frame->port = port;
	memset(frame->bytes, 0, 160);
	memcpy(frame->bytes, macs, sizeof(macs));
	put16(frame->bytes + 12, type);
	return frame->bytes + L3;
}

/* Returns the header's size, and where its checksum goes. */
static unsigned write_transport(uint8_t *l4, const struct packet *packet, unsigned *checksum_at)
{
	put16(l4, packet->source_port ?: 4000);
	put16(l4 + 2, packet->destination_port ?: 4001);
	if (packet->protocol == IPPROTO_TCP) {
		put16(l4 + 4, packet->sequence >> 16);
		put16(l4 + 6, packet->sequence & 0xffff);
		put16(l4 + 12, 0x5010 | packet->tcp_flags);
		*checksum_at = 16;
		return 20;
	}
	if (packet->protocol == IPPROTO_UDP)
		put16(l4 + 4, 8 + packet->size);
	else
		put16(l4, packet->icmp_type * 256);
	*checksum_at = packet->protocol == IPPROTO_UDP ? 6 : 2;
	return 8;
}

struct frame *frame_of(struct frame *frame, struct packet packet)
{
	const bool ip4 = !strchr(packet.to ?: packet.from ?: "", ':');
	const unsigned base = ip4 ? 20 : 40;
	uint8_t *ip = start(frame, packet.port, ip4 ? 0x0800 : 0x86dd);
	uint8_t *l4 = ip + base + packet.options_size;
	unsigned checksum_at;

	packet.protocol = packet.protocol ?: IPPROTO_UDP;
	if (packet.options)
		memcpy(ip + base, packet.options, packet.options_size);
	if (ip4) {
		ip[0] = 0x40 + (base + packet.options_size) / 4;
		put16(ip + 4, packet.id);
		put16(ip + 6, packet.fragment);
		put16(ip + 8, (packet.ttl ?: 64) * 256 + packet.protocol);
		assert_true(inet_pton(AF_INET, packet.from ?: HOST4, ip + 12));
		assert_true(inet_pton(AF_INET, packet.to ?: FAR4, ip + 16));
	} else {
		ip[0] = 0x60;
		put16(ip + 6, (packet.options ? packet.extension : packet.protocol) * 256 +
				      (packet.ttl ?: 64));
		assert_true(inet_pton(AF_INET6, packet.from ?: HOST6, ip + 8));
		assert_true(inet_pton(AF_INET6, packet.to ?: FAR6, ip + 24));
	}

	uint8_t *data = l4 + write_transport(l4, &packet, &checksum_at);
	for (unsigned at = 0; at < packet.size; at++)
		data[at] = (packet.sequence + at) % 251;
	sized(frame, data + packet.size - ip);
	put16(l4 + checksum_at, 0);

	const unsigned checksum =
		0xffff - payload_sum(frame, packet.protocol, ip4 ? 0 : packet.options_size);
	put16(l4 + checksum_at, checksum || packet.protocol != IPPROTO_UDP ? checksum : 0xffff);
	return frame;
}

struct frame *arp_from(struct frame *frame, unsigned port, unsigned operation, const char *sender,
		       const char *target)
{
	uint8_t *arp = start(frame, port, 0x0806);

	memcpy(arp, (const uint8_t[]){0, 1, 8, 0, 6, 4, 0, operation}, 8);
	memcpy(arp + 8, frame->bytes + 6, 6);
	assert_true(inet_pton(AF_INET, sender, arp + 14));
	assert_true(inet_pton(AF_INET, target, arp + 24));
	frame->length = L3 + 28;
	return frame;
}

struct frame *tagged(struct frame *frame, unsigned id)
{
	memmove(frame->bytes + 16, frame->bytes + 12, frame->length - 12);
	put16(frame->bytes + 12, 0x8100);
	put16(frame->bytes + 14, id);
	frame->length += 4;
	return frame;
}

struct frame *padded(struct frame *frame, uint8_t filler)
{
	while (frame->length < 60)
		frame->bytes[frame->length++] = filler;
	return frame;
}

struct frame *cut_to(struct frame *frame, unsigned length)
{
	frame->length = length;
	return frame;
}

struct frame *damaged(struct frame *frame, unsigned at, uint8_t value)
{
	frame->bytes[at] = value;
	return frame;
}

struct frame *changed(struct frame *frame, unsigned at, uint8_t value)
{
	return sealed(damaged(frame, at, value));
}

struct frame *fragment_of(struct frame *piece, const struct frame *whole, unsigned offset,
			  unsigned size)
{
	const unsigned header = header_size(whole), added = is_ip4(whole) ? 0 : 8;
	const bool more = header + offset + size < packet_size(whole);
	uint8_t *ip = piece->bytes + L3;

	piece->port = whole->port;
	memcpy(piece->bytes, whole->bytes, L3 + header);
	memcpy(ip + header + added, payload_of(whole) + offset, size);
	if (is_ip4(whole)) {
		put16(ip + 6, offset / 8 + more * MORE_FRAGMENTS);
	} else {
		memcpy(ip + header, (const uint8_t[]){ip[6], 0, 0, 0, 0, 0, 0, 7}, added);
		put16(ip + header + 2, offset + more);
		ip[6] = IPPROTO_FRAGMENT;
	}
	return sized(piece, header + added + size);
}

struct frame *joined(struct frame *whole, const struct frame *pieces, unsigned count, unsigned mtu)
{
	const bool ip4 = is_ip4(pieces);
	const unsigned header = header_size(pieces), added = ip4 ? 0 : 8;
	const unsigned first = ip4 ? get16(pieces->bytes + L3 + 6) % MORE_FRAGMENTS * 8 : 0;
	unsigned done = 0, flags = 0;

	*whole = *pieces;
	for (const struct frame *piece = pieces; piece < pieces + count; piece++) {
		const unsigned size = packet_size(piece) - header_size(piece) - added;

		flags = get16(ip4 ? piece->bytes + L3 + 6 : payload_of(piece) + 2);
		assert_true(header_is_sound(piece));
		assert_in_range(packet_size(piece), header + added + 1, mtu);
		assert_int_equal(ip4 ? flags % MORE_FRAGMENTS * 8 : flags & ~7u, first + done);
		assert_true(piece + 1 == pieces + count || flags & (ip4 ? MORE_FRAGMENTS : 1));
		memcpy(whole->bytes + L3 + header + done, payload_of(piece) + added, size);
		done += size;
	}
	if (ip4)
		put16(whole->bytes + L3 + 6, first / 8 | (flags & MORE_FRAGMENTS));
	else
		whole->bytes[L3 + 6] = flags & 1 ? IPPROTO_FRAGMENT : *payload_of(pieces);
	return sized(whole, header + done);
}
