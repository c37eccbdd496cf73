/* SPDX-License-Identifier: BSD-3-Clause */
/* ECMP, software RSS and fair queueing use this hash to keep a flow's packets together. */
#pragma once

#include <stdint.h>

/*
 * Adds a 32-bit word to a hash. Both may be numbers or vectors. A flow's hash starts as the seed,
 * and takes the source and destination word by word in turn, then the ports, then the protocol.
 *
 * Unlike a CRC this is not linear, so routers with different seeds split flows independently.
 */
#define weft_hash_step(hash, word)                                                         \
	({                                                                                 \
		const __auto_type hash_product = ((hash) ^ (word)) * UINT32_C(0x9e3779b1); \
		hash_product ^ hash_product >> 16;                                         \
	})

/* Hashes a frame by its own headers, for callers that have no batch. It is safe on any bytes. */
uint32_t weft_flow_hash(const uint8_t *frame, uint32_t length, uint32_t seed);

/*
 * Returns what weft_flow_hashes() would with this seed, which differs only for an ICMP error. That
 * must reach the sender of the packet that it quotes, which may be one of several servers with the
 * same address (RFC 7690). So it takes the hash of the packets that go to that sender.
 */
uint32_t weft_flow_hash_by_quote(const uint8_t *frame, uint32_t length, uint32_t seed);
