/* SPDX-License-Identifier: BSD-3-Clause */
/* A batch that needs no engine, and seeded random frames to fill it with. */
#pragma once

#include "base/memory.h"
#include "base/parse.h"
#include "base/variant.h"
#include "pipeline/runner.h"

enum {
	FRAME_ROOM = 256,
};

struct test_batch {
	struct weft_runner runner;
	struct weft_pipeline pipeline;
	struct rte_mbuf mbufs[WEFT_LANES];
	uint8_t frames[WEFT_LANES][FRAME_ROOM];
};

static inline struct test_batch *batch_create(bool avx2)
{
	struct test_batch *test = weft_zalloc(sizeof(*test));

	test->runner.pipeline = &test->pipeline;
	test->pipeline.avx2 = avx2 && weft_cpu_has_avx2();
	test->runner.batch.count = WEFT_LANES;
	for (unsigned lane = 0; lane < WEFT_LANES; lane++) {
		test->mbufs[lane].buf_addr = test->frames[lane];
		test->runner.batch.mbuf[lane] = &test->mbufs[lane];
		weft_refresh(&test->runner.batch, lane);
	}
	return test;
}

/* Call it after writing a lane's frame. */
static inline void batch_set_length(struct test_batch *test, unsigned lane, unsigned length)
{
	test->mbufs[lane].pkt_len = test->mbufs[lane].data_len = length;
	weft_refresh(&test->runner.batch, lane);
}

/* Vigna's SplitMix64. */
static inline uint64_t random_bits(uint64_t *state)
{
	uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

static inline unsigned random_below(uint64_t *state, unsigned bound)
{
	return random_bits(state) % bound;
}

static inline bool one_in(uint64_t *state, unsigned n)
{
	return !random_below(state, n);
}

/* What a well-formed test packet holds. Its other bytes are random. */
struct packet {
	unsigned tags;
	uint16_t vlan;
	bool ip6;
	uint8_t src[16], dst[16];
	uint8_t proto, dscp, detail;
	uint16_t sport, dport;
	uint8_t options; /* in IPv4 a number of words, and in IPv6 of extension headers */
	uint16_t fragment_offset;
	bool more_fragments;
};

static inline struct packet random_packet(uint64_t *state)
{
	static const uint8_t protocols[] = {6, 6, 6, 17, 17, 17, 1, 58, 132, 47};
	struct packet packet = {
		.tags = one_in(state, 16) ? 2 : random_below(state, 2),
		.vlan = 1 + random_below(state, 4094),
		.ip6 = one_in(state, 2),
		.proto = protocols[random_below(state, sizeof(protocols))],
		.dscp = random_below(state, 64),
		.detail = random_bits(state),
		.sport = random_bits(state),
		.dport = random_bits(state),
		.options = one_in(state, 8) ? 1 + random_below(state, 3) : 0,
		.fragment_offset = one_in(state, 16) ? 8 * (1 + random_below(state, 4)) : 0,
		.more_fragments = one_in(state, 16),
	};

	for (unsigned i = 0; i < 16; i++) {
		packet.src[i] = random_bits(state);
		packet.dst[i] = random_bits(state);
	}
	return packet;
}

static inline uint8_t *write_ip4(uint8_t *ip, const struct packet *packet, unsigned payload)
{
	const unsigned size = 20 + 4 * packet->options;

	weft_put16(ip, 0x4000 | size / 4 << 8 | packet->dscp << 2 | (ip[1] & 3));
	weft_put16(ip + 2, size + payload);
	weft_put16(ip + 6, packet->more_fragments << 13 | packet->fragment_offset / 8);
	ip[9] = packet->proto;
	memcpy(ip + 12, packet->src, 4);
	memcpy(ip + 16, packet->dst, 4);
	return ip + size;
}

static inline uint8_t *write_ip6(uint8_t *ip, const struct packet *packet, unsigned payload)
{
	static const uint8_t kinds[] = {IPPROTO_HOPOPTS, IPPROTO_AH, IPPROTO_DSTOPTS};
	uint8_t *next = ip + 6, *at = ip + 40;

	weft_put16(ip, 0x6000 | packet->dscp << 6 | (ip[1] & 0x3f));
	memcpy(ip + 8, packet->src, 16);
	memcpy(ip + 24, packet->dst, 16);
	for (unsigned n = 0; n < packet->options; n++, next = at, at += 16) {
		*next = kinds[n];
		at[1] = kinds[n] == IPPROTO_AH ? 2 : 1;
	}
	if (packet->more_fragments || packet->fragment_offset) {
		*next = IPPROTO_FRAGMENT;
		weft_put16(at + 2, packet->fragment_offset | packet->more_fragments);
		next = at;
		at += 8;
	}
	*next = packet->proto;
	weft_put16(ip + 4, at - ip - 40 + payload);
	return at;
}

/* Returns the length of the frame, whose checksums are random. */
static inline unsigned write_packet(uint8_t *frame, const struct packet *packet, uint64_t *state)
{
	const unsigned payload = 20 + random_below(state, 8);
	uint8_t *at = frame + 12;

	for (unsigned i = 0; i < FRAME_ROOM; i += sizeof(uint64_t))
		memcpy(frame + i, &(uint64_t){random_bits(state)}, sizeof(uint64_t));
	for (unsigned tag = 0; tag < packet->tags; tag++, at += 4) {
		weft_put16(at, tag + 1 < packet->tags ? 0x88a8 : 0x8100);
		weft_put16(at + 2, (at[2] & 0xf0) << 8 | (tag ? 7 : packet->vlan));
	}
	weft_put16(at, packet->ip6 ? 0x86dd : 0x0800);
	at = (packet->ip6 ? write_ip6 : write_ip4)(at + 2, packet, payload);
	weft_put16(at, packet->sport);
	weft_put16(at + 2, packet->dport);
	if (packet->proto == IPPROTO_TCP || weft_proto_is_icmp(packet->proto))
		at[packet->proto == IPPROTO_TCP ? 13 : 0] = packet->detail;
	return at + payload - frame;
}

/* Cuts a frame short, or changes a byte of its headers. Returns its new length. */
static inline unsigned damage(uint8_t *frame, unsigned length, uint64_t *state)
{
	if (one_in(state, 2))
		return random_below(state, length);
	frame[12 + random_below(state, 16)] = random_below(state, one_in(state, 2) ? 256 : 48);
	return length;
}
