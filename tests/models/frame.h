/* SPDX-License-Identifier: BSD-3-Clause */
/* What a NIC's parser makes of a frame, and the RSS hash. */
#pragma once

#include "bytes.h"

enum {
	MAC_SIZE = 6,
	FCS_SIZE = 4,
	VLAN_TAG_SIZE = 4,
	MIN_FRAME = 60,
	MAX_FRAME = 16384,
};

/* The parts of `struct headers` that a hash or a filter looks at. */
enum field {
	FIELD_SRC_IP = 1 << 0,
	FIELD_DST_IP = 1 << 1,
	FIELD_SRC_PORT = 1 << 2,
	FIELD_DST_PORT = 1 << 3,
	FIELD_PROTOCOL = 1 << 4,
	FIELD_ETHER_TYPE = 1 << 5,
	FIELD_DST_MAC = 1 << 6,
	FIELD_VLAN = 1 << 7,

	FIELD_ADDRESSES = FIELD_SRC_IP | FIELD_DST_IP,
	FIELD_PORTS = FIELD_SRC_PORT | FIELD_DST_PORT,
};

/* In network order. An IPv4 address is followed by zeros, and an absent field is all zeros. */
struct headers {
	uint8_t src_ip[16], dst_ip[16];
	uint8_t src_port[2], dst_port[2];
	uint8_t protocol;
	uint8_t ether_type[2];
	uint8_t dst_mac[MAC_SIZE];
	uint8_t vlan[2];
};

enum network {
	NOT_IP,
	IP4,
	IP6
};
enum transport {
	OTHER,
	FRAGMENT,
	TCP,
	UDP
};

struct frame {
	const uint8_t *data;
	unsigned length; /* without the FCS */
	struct headers headers;
	enum network network; /* NOT_IP if the header is malformed */
	enum transport transport;
	bool tagged, ip_options;
	bool bad_ip_checksum, bad_l4_checksum;
};

/* `length` is at least MIN_FRAME. */
struct frame frame_parse(const uint8_t *data, unsigned length);

bool frame_is_multicast(const struct frame *frame);
bool frame_is_broadcast(const struct frame *frame);

/* Toeplitz over the addresses and ports among `fields`. `key` has at least 40 bytes. */
uint32_t frame_hash(const struct frame *frame, unsigned fields, const uint8_t *key);
