/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/flow_hash.h"

#include "base/parse.h"

uint32_t weft_flow_hash(const uint8_t *frame, uint32_t length, uint32_t seed)
{
	const struct weft_parsed parsed = weft_parse_frame(frame, length);
	uint32_t hash = seed;

	if (!parsed.ip) {
		for (unsigned at = 0; at < 2 * RTE_ETHER_ADDR_LEN && at + 4 <= length; at += 4)
			hash = weft_hash_step(hash, weft_get_word(frame + at));
		return weft_hash_step(hash, 0);
	}

	const uint8_t *source = weft_parsed_source(&parsed);
	const unsigned size = weft_parsed_address_size(&parsed);
	/* In IPv6, the fragments of one datagram need not even name the same protocol. */
	const bool whole = !parsed.payload.fragment;

	for (unsigned at = 0; at < size; at += 4) {
		hash = weft_hash_step(hash, weft_get_word(source + at));
		hash = weft_hash_step(hash, weft_get_word(source + size + at));
	}
	hash = weft_hash_step(hash, whole ? weft_parsed_ports(&parsed) : 0);
	return weft_hash_step(hash, whole ? parsed.payload.protocol : 0);
}
