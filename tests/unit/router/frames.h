/* SPDX-License-Identifier: BSD-3-Clause */
/* Frames for the router's tests, built and checked without any of its own code. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	L3 = 14,
	DONT_FRAGMENT = 0x4000,
	MORE_FRAGMENTS = 0x2000,
};

struct frame {
	unsigned port, length;
	uint8_t bytes[9216];
};

/* By default: UDP from the host on port 0 to the one on port 1. The addresses give the family. */
struct packet {
	const char *from, *to;
	unsigned port;
	uint8_t protocol, ttl;
	uint16_t id, fragment, source_port, destination_port;
	uint32_t sequence;
	uint8_t tcp_flags, icmp_type;
	unsigned size; /* of the data behind the transport header */
	const char *options; /* IPv4's, or an IPv6 header of the type `extension` */
	unsigned options_size;
	uint8_t extension;
};

#define HOST4 "198.18.0.9"
#define FAR4 "198.18.1.9"
#define ROUTER4 "198.18.0.1"
#define HOST6 "2001:2::9"
#define FAR6 "2001:2:0:1::9"
#define ROUTER6 "2001:2::1"

#define packet(...) frame_of(&(struct frame){0}, (struct packet){__VA_ARGS__})

/* These return `frame`. None pads it. */
struct frame *frame_of(struct frame *frame, struct packet packet);
struct frame *arp_from(struct frame *frame, unsigned port, unsigned operation, const char *sender,
		       const char *target);
struct frame *tagged(struct frame *frame, unsigned id);
struct frame *padded(struct frame *frame, uint8_t filler);
struct frame *cut_to(struct frame *frame, unsigned length);
/* Sets a byte; `changed` also corrects the IPv4 header's checksum. */
struct frame *damaged(struct frame *frame, unsigned at, uint8_t value);
struct frame *changed(struct frame *frame, unsigned at, uint8_t value);
/* The fragment of an IP packet that has this part of its payload. */
struct frame *fragment_of(struct frame *piece, const struct frame *whole, unsigned offset,
			  unsigned size);

unsigned get16(const uint8_t *at);
uint32_t get32(const uint8_t *at);
void put16(uint8_t *at, unsigned value);
bool is_ip4(const struct frame *frame);
/* Of the IP header, and of the whole IP packet. */
unsigned header_size(const struct frame *frame);
unsigned packet_size(const struct frame *frame);
const uint8_t *payload_of(const struct frame *frame);
bool header_is_sound(const struct frame *frame);
bool payload_is_sound(const struct frame *frame);
/* Joins fragments that come in order, checking each. */
struct frame *joined(struct frame *whole, const struct frame *pieces, unsigned count, unsigned mtu);
