/* SPDX-License-Identifier: BSD-3-Clause */
/* A key holds every field that a match can name, in a form that can be masked and hashed. */
#pragma once

#include <weft/common.h>

#include "base/parse.h"

enum weft_key_flag {
	WEFT_KEY_IP = 1 << 0,
	WEFT_KEY_IP6 = 1 << 1,
	WEFT_KEY_FRAGMENT = 1 << 2, /* It is a fragment other than the first. */
	WEFT_KEY_PORTS = 1 << 3, /* `sport` and `dport` were read. */
	WEFT_KEY_DETAIL = 1 << 4, /* `detail` was read. */
	/*
	 * The transport header is cut short, left to a later fragment (RFC 7112), or overwritten by
	 * this one (RFC 1858). A filter that looks at that header must not let the packet through.
	 */
	WEFT_KEY_EVASIVE = 1 << 5,
};

enum {
	WEFT_KEY_WORDS = 6,
	WEFT_KEY_NARROW_WORDS = 2, /* An IPv4 match without a VLAN needs only these. */
};

struct weft_key {
	union {
		struct {
			uint8_t src[4], dst[4]; /* An IPv6 address continues in its `_rest`. */
			uint16_t sport, dport; /* They are in host order. */
			uint8_t proto, dscp;
			uint8_t detail; /* It is TCP's flags, or ICMP's type. */
			uint8_t flags;
			uint8_t src_rest[12], dst_rest[12];
			uint16_t vlan;
			uint8_t state; /* It has one bit, and only a stateful filter sets it. */
		};
		uint64_t words[WEFT_KEY_WORDS];
	};
};

static inline bool weft_key_equal(const struct weft_key *a, const struct weft_key *b)
{
	return !memcmp(a->words, b->words, sizeof(a->words));
}

/* Returns whether the first `words` of the key, under the mask, equal the value's. */
static inline bool weft_key_agrees(const struct weft_key *key, const struct weft_key *value,
				   const struct weft_key *mask, unsigned words)
{
	uint64_t difference = 0;

	for (unsigned i = 0; i < words; i++)
		difference |= (key->words[i] & mask->words[i]) ^ value->words[i];
	return !difference;
}

static inline bool weft_proto_has_detail(uint8_t proto)
{
	return proto == IPPROTO_TCP || weft_proto_is_icmp(proto);
}

static inline uint8_t weft_read_detail(uint8_t proto, const uint8_t *transport)
{
	return transport[proto == IPPROTO_TCP ? offsetof(struct rte_tcp_hdr, tcp_flags) : 0];
}

/* Returns one of the four words of a key's address, in host order. */
static inline uint32_t weft_address_word(const uint8_t *start, const uint8_t *rest, size_t word)
{
	return weft_get32(word ? rest + 4 * (word - 1) : start);
}

/* It is safe on any bytes. A frame without a whole IP header gets no flags, so nothing matches. */
void weft_key_extract(struct weft_key *key, const uint8_t *frame, uint32_t length);
