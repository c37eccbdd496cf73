/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Bit-vector search (Lakshman and Stiliadis, SIGCOMM 1998), for up to a few thousand rules.
 *
 * Each field of a packet is looked up in a trie. That gives a row of bits, in which bit N says
 * that rule N allows this value. The lowest bit that all the rows share is the first matching rule.
 * Every row also has the bit after the last rule's, which stands for no match.
 */
#pragma once

#include "base/variant.h"
#include "flow/packets.h"
#include "flow/range_trie.h"

enum {
	WEFT_MAX_ROW_BITS = 2048,
	WEFT_BIT_VECTOR_FIELDS = 8,
};

/* How much of its transport header a packet has. This decides which rules it can match. */
enum weft_transport {
	WEFT_TRANSPORT_WHOLE,
	WEFT_TRANSPORT_ONLY_PORTS,
	WEFT_TRANSPORT_TRUNCATED,
	WEFT_TRANSPORT_LATER_FRAGMENT,
	WEFT_TRANSPORT_KINDS,
};

struct weft_field_trie {
	uint32_t *cells;
	uint32_t roots[2][WEFT_TRANSPORT_KINDS]; /* the first index is 1 for IPv6 */
	uint16_t first_byte; /* four times the column, plus the field's offset in its word */
};

struct weft_bit_vectors {
	unsigned rules;
	unsigned row_words; /* 1, 4, 8, 16 or 32 */
	uint64_t *rows;
	unsigned field_count; /* a field that no rule names has no trie */
	struct weft_field_trie fields[WEFT_BIT_VECTOR_FIELDS];
};

/*
 * `count` is below WEFT_MAX_ROW_BITS. Returns NULL for want of memory, or if a trie would be too
 * large, which takes thousands of scattered prefixes.
 */
struct weft_bit_vectors *weft_bit_vectors_create(const struct weft_pattern *patterns,
						 unsigned count);
/* NULL is allowed. */
void weft_bit_vectors_destroy(struct weft_bit_vectors *vectors);

/* Returns the lanes that match a rule, and sets `first` for them. All lanes must be IP. */
typedef weft_lanes weft_bit_vectors_search_fn(const struct weft_bit_vectors *vectors,
					      const struct weft_packets *packets, weft_lanes lanes,
					      uint32_t *first);
weft_bit_vectors_search_fn WEFT_VARIANTS(weft_bit_vectors_search);
