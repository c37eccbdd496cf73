/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This is the workers' side of bit-vector search. A trie maps each field of a packet to a row of
 * bits, one for each rule that allows the value. The lowest bit that all rows share is the match.
 */
#include "base/vector.h"
#include "flow/bit_vectors.h"

enum {
	FEW_LANES = 6, /* Up to this many lanes are faster one by one than in vectors. */
	VECTOR_WORDS = sizeof(weft_vector) / sizeof(uint64_t),
};

/* The trie entry that each lane has reached in one field. */
typedef uint32_t entry_column[WEFT_LANES];

static __rte_always_inline uint32_t root_of(const struct weft_field_trie *trie,
					    const struct weft_headers *headers, size_t lane)
{
	enum weft_transport transport = WEFT_TRANSPORT_WHOLE;

	if (unlikely(headers->later_fragments >> lane & 1))
		transport = WEFT_TRANSPORT_LATER_FRAGMENT;
	else if (unlikely(headers->truncated >> lane & 1))
		transport = headers->has_ports >> lane & 1 ? WEFT_TRANSPORT_ONLY_PORTS
							   : WEFT_TRANSPORT_TRUNCATED;
	return trie->roots[headers->ip6 >> lane & 1][transport];
}

static __rte_always_inline uint32_t walk_lane(const struct weft_field_trie *trie,
					      const struct weft_packets *packets, size_t lane)
{
	uint32_t entry = root_of(trie, packets->headers, lane);

	for (unsigned byte = trie->first_byte; weft_entry_span(entry); byte++) {
		const uint32_t key = weft_column(packets, byte / 4)[lane] >> 8 * (byte % 4);

		entry = trie->cells[weft_entry_node(entry) +
				    RTE_MIN(weft_entry_distance(entry, key),
					    weft_entry_span(entry))];
	}
	return entry;
}

/* Moves every lane that is not at a leaf one level down. Returns whether any can go further. */
static __rte_always_inline bool descend(const uint32_t *cells, const uint32_t *keys, unsigned shift,
					weft_lanes lanes, uint32_t *entries)
{
	uint32_t places[WEFT_LANES];
	weft_vector reached = {0};

	weft_for_each_vector_with(at, lanes) {
		const weft_vector entry = weft_load(&entries[at]), span = weft_entry_span(entry);
		const weft_vector distance =
			weft_entry_distance(entry, weft_load(&keys[at]) >> shift);
		const weft_signed offset = weft_min((weft_signed)distance, (weft_signed)span);

		weft_store(&places[at], (weft_entry_node(entry) + (weft_vector)offset) &
						~(weft_vector)(span == 0));
	}
	weft_for_each_vector_with(at, lanes) {
		const weft_vector entry = weft_load(&entries[at]);
		const weft_vector next = weft_select(weft_entry_span(entry) == 0, entry,
						     weft_collect(lane, at, cells[places[lane]]));

		weft_store(&entries[at], next);
		reached |= next;
	}
	return weft_where(weft_entry_span(reached) != 0, 0);
}

/* Other lanes of the same vectors walk too. That is harmless, since any key leads to a leaf. */
static __rte_always_inline void walk_vectors(const struct weft_field_trie *trie,
					     const struct weft_packets *packets, weft_lanes lanes,
					     uint32_t *entries)
{
	const struct weft_headers *headers = packets->headers;
	const weft_vector root4 = weft_splat(trie->roots[0][WEFT_TRANSPORT_WHOLE]);
	const weft_vector root6 = weft_splat(trie->roots[1][WEFT_TRANSPORT_WHOLE]);
	const weft_lanes ip6 = lanes & headers->ip6;

	weft_for_each_vector_with(at, lanes)
		weft_store(&entries[at], root4);
	weft_for_each_vector_with(at, ip6)
		weft_store(&entries[at],
			   weft_select((weft_signed)weft_spread(ip6, at), root6, root4));
	weft_for_each_lane(lane, lanes & (headers->later_fragments | headers->truncated))
		entries[lane] = root_of(trie, headers, lane);
	for (unsigned byte = trie->first_byte;
	     trie->cells &&
	     descend(trie->cells, weft_column(packets, byte / 4), 8 * (byte % 4), lanes, entries);)
		byte++;
}

/* `fields` is a constant where it is small, so that the inner loop disappears. */
static __rte_always_inline void intersect_words(const uint64_t *rows, size_t fields,
						entry_column *entries, weft_lanes lanes,
						uint32_t *restrict first)
{
	for (; lanes; lanes &= lanes - 1) {
		const size_t lane = weft_first_lane(lanes);
		uint64_t common = UINT64_MAX;

		for (size_t field = 0; field < fields; field++)
			common &= rows[weft_entry_number(entries[field][lane])];
		first[lane] = weft_first_lane(common);
	}
}

/* `words` is a constant, so that the intersection stays in registers and takes no branch. */
static __rte_always_inline void intersect_vectors(const struct weft_bit_vectors *vectors,
						  size_t words, entry_column *entries,
						  weft_lanes lanes, uint32_t *restrict first)
{
	const size_t count = words / VECTOR_WORDS, fields = vectors->field_count;
	const uint64_t *rows = vectors->rows;

	weft_for_each_lane(lane, lanes) {
		weft_vector common[WEFT_MAX_ROW_BITS / 64 / VECTOR_WORDS];
		uint32_t bits[WEFT_MAX_ROW_BITS / 32];
		uint64_t empty = 0;

#pragma GCC unroll 16
		for (size_t n = 0; n < count; n++)
			common[n] = weft_splat(UINT32_MAX);
		for (size_t field = 0; field < fields; field++) {
			const uint32_t *row =
				(const uint32_t
					 *)&rows[weft_entry_number(entries[field][lane]) * words];

#pragma GCC unroll 16
			for (size_t n = 0; n < count; n++)
				common[n] &= weft_load(&row[n * WEFT_WIDTH]);
		}
#pragma GCC unroll 16
		for (size_t n = 0; n < count; n++) {
			weft_store(&bits[n * WEFT_WIDTH], common[n]);
			empty |= weft_where(common[n] == 0, n * WEFT_WIDTH);
		}

		const unsigned word = __builtin_ctzll(~empty);
		first[lane] = 32 * word + __builtin_ctz(bits[word]);
	}
}

static __rte_always_inline void intersect(const struct weft_bit_vectors *vectors,
					  entry_column *entries, weft_lanes lanes, uint32_t *first)
{
	const unsigned fields = vectors->field_count;

	if (vectors->row_words == 32)
		intersect_vectors(vectors, 32, entries, lanes, first);
	else if (vectors->row_words == 16)
		intersect_vectors(vectors, 16, entries, lanes, first);
	else if (vectors->row_words == 8)
		intersect_vectors(vectors, 8, entries, lanes, first);
	else if (vectors->row_words == 4)
		intersect_vectors(vectors, 4, entries, lanes, first);
	else if (fields == 2)
		intersect_words(vectors->rows, 2, entries, lanes, first);
	else if (fields == 3)
		intersect_words(vectors->rows, 3, entries, lanes, first);
	else if (fields == 4)
		intersect_words(vectors->rows, 4, entries, lanes, first);
	else
		intersect_words(vectors->rows, fields, entries, lanes, first);
}

weft_lanes WEFT_VARIANT(weft_bit_vectors_search)(const struct weft_bit_vectors *vectors,
						 const struct weft_packets *packets,
						 weft_lanes lanes, uint32_t *first)
{
	entry_column entries[WEFT_BIT_VECTOR_FIELDS] __rte_cache_aligned;
	const bool few = weft_count_bits(lanes) <= FEW_LANES;
	weft_lanes unmatched = 0;

	for (unsigned field = 0; field < vectors->field_count; field++) {
		if (!few)
			walk_vectors(&vectors->fields[field], packets, lanes, entries[field]);
		weft_for_each_lane(lane, few ? lanes : 0)
			entries[field][lane] = walk_lane(&vectors->fields[field], packets, lane);
	}
	intersect(vectors, entries, lanes, first);
	weft_for_each_vector_with(at, lanes)
		unmatched |= weft_where(weft_load(&first[at]) == vectors->rules, at);
	return lanes & ~unmatched;
}
