/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This builds a bit-vector search, in which a trie maps each field of a packet to a row of bits,
 * one for each rule that allows the value. For each field it lists the boundaries, which are the
 * values at which a rule starts or stops allowing. A sweep through them gives each range its row.
 */
#include "flow/bit_vectors.h"

#include <stdlib.h>

#include "base/bits.h"
#include "base/memory.h"
#include "flow/table.h"

enum field {
	PROTO, /* Its rows also say which families and kinds of transport header a rule allows. */
	SRC,
	DST,
	SPORT,
	DPORT,
	DSCP,
	VLAN,
	DETAIL, /* This is TCP's flags or ICMP's type. */
};

static const uint16_t first_bytes[WEFT_BIT_VECTOR_FIELDS] = {
	[PROTO] = 4 * WEFT_COLUMN_FIELDS + offsetof(struct weft_ip_fields, proto),
	[SRC] = 4 * WEFT_COLUMN_SRC,
	[DST] = 4 * WEFT_COLUMN_DST,
	[SPORT] = 4 * WEFT_COLUMN_PORTS + offsetof(struct weft_l4_ports, src),
	[DPORT] = 4 * WEFT_COLUMN_PORTS + offsetof(struct weft_l4_ports, dst),
	[DSCP] = 4 * WEFT_COLUMN_FIELDS + offsetof(struct weft_ip_fields, dscp),
	[VLAN] = 4 * WEFT_COLUMN_EXTRA + offsetof(struct weft_extra_fields, vlan),
	[DETAIL] = 4 * WEFT_COLUMN_EXTRA + offsetof(struct weft_extra_fields, detail),
};

struct boundary {
	__uint128_t key;
	unsigned rule;
};

struct builder {
	const struct weft_pattern *patterns;
	unsigned rules, words;
	bool failed;

	uint64_t *rows; /* No two rows are equal. */
	size_t row_count, row_room;
	uint16_t *row_index; /* This is a hash table of row numbers plus one. */
	size_t index_mask;

	/* These are for the trie that is being built. */
	struct boundary *boundaries;
	size_t boundary_count, boundary_room;
	uint64_t row[WEFT_MAX_ROW_BITS / 64]; /* This is the row of the sweep's current range. */
};

/* Makes sure that an array, given by its address, has room after its first `count` items. */
static bool make_room(struct builder *builder, void *array, size_t *room, size_t count, size_t size)
{
	if (count == *room && !builder->failed) {
		void *grown = reallocarray(*(void **)array, 2 * count + 16, size);

		builder->failed = !grown;
		*(void **)array = grown ?: *(void **)array;
		*room = 2 * count + 16;
	}
	return !builder->failed;
}

static void flip(struct builder *builder, unsigned rule)
{
	builder->row[rule / 64] ^= weft_bit(rule % 64);
}

static void add_boundary(struct builder *builder, __uint128_t key, unsigned rule)
{
	if (!key)
		flip(builder, rule);
	else if (make_room(builder, &builder->boundaries, &builder->boundary_room,
			   builder->boundary_count, sizeof(struct boundary)))
		builder->boundaries[builder->boundary_count++] = (struct boundary){key, rule};
}

/* Notes that a rule allows a range of values, in a field of `bits` bits. */
static void allow(struct builder *builder, unsigned rule, __uint128_t first, __uint128_t last,
		  unsigned bits)
{
	const __uint128_t end = (last + 1) << (128 - bits);

	add_boundary(builder, first << (128 - bits), rule);
	if (end)
		add_boundary(builder, end, rule);
}

static void allow_masked_byte(struct builder *builder, unsigned rule, unsigned value, unsigned mask)
{
	/* The free bits below the mask's lowest make each range. The others make more ranges. */
	const unsigned size = mask ? mask & -mask : 256;

	for (unsigned first = 0; first < 256; first += size)
		if ((first & mask) == value)
			allow(builder, rule, first, first + size - 1, 8);
}

static __uint128_t address_of(const uint8_t *start, const uint8_t *rest)
{
	__uint128_t address = 0;

	for (unsigned word = 0; word < 4; word++)
		address = address << 32 | weft_address_word(start, rest, word);
	return address;
}

static void allow_protocols(struct builder *builder, unsigned rule, enum weft_transport transport)
{
	static const uint8_t satisfied[WEFT_TRANSPORT_KINDS] = {
		[WEFT_TRANSPORT_WHOLE] = 1 << WEFT_NEEDS_PORTS | 1 << WEFT_NEEDS_DETAIL,
		[WEFT_TRANSPORT_ONLY_PORTS] = 1 << WEFT_NEEDS_PORTS,
		[WEFT_TRANSPORT_LATER_FRAGMENT] = 1 << WEFT_NEEDS_LATER_FRAGMENT,
	};
	const struct weft_pattern *pattern = &builder->patterns[rule];
	const enum weft_pattern_need need = weft_pattern_need(pattern);

	if (need != WEFT_NEEDS_NOTHING && !(satisfied[transport] >> need & 1))
		return;
	if (pattern->mask.proto)
		allow(builder, rule, pattern->value.proto, pattern->value.proto, 8);
	else if (need != WEFT_NEEDS_PORTS)
		allow(builder, rule, 0, UINT8_MAX, 8);
	else
		for (unsigned proto = 0; proto <= UINT8_MAX; proto++)
			if (weft_proto_has_ports(proto))
				allow(builder, rule, proto, proto, 8);
}

static void allow_values(struct builder *builder, unsigned rule, enum field field,
			 enum weft_transport transport)
{
	const struct weft_pattern *pattern = &builder->patterns[rule];
	const struct weft_key *value = &pattern->value, *mask = &pattern->mask;
	__uint128_t network;

	switch (field) {
	case PROTO:
		allow_protocols(builder, rule, transport);
		break;
	case SRC:
		network = address_of(value->src, value->src_rest);
		allow(builder, rule, network, network | ~address_of(mask->src, mask->src_rest),
		      128);
		break;
	case DST:
		network = address_of(value->dst, value->dst_rest);
		allow(builder, rule, network, network | ~address_of(mask->dst, mask->dst_rest),
		      128);
		break;
	case SPORT:
		allow(builder, rule, pattern->sport.first, pattern->sport.last, 16);
		break;
	case DPORT:
		allow(builder, rule, pattern->dport.first, pattern->dport.last, 16);
		break;
	case DSCP:
		allow(builder, rule, value->dscp, mask->dscp ? value->dscp : UINT8_MAX, 8);
		break;
	case VLAN:
		allow(builder, rule, value->vlan, mask->vlan ? value->vlan : UINT16_MAX, 16);
		break;
	case DETAIL:
		allow_masked_byte(builder, rule, value->detail, mask->detail);
		break;
	}
}

/* Returns the number of the sweep's current row, which it stores unless an equal one exists. */
static uint16_t number_row(struct builder *builder)
{
	const size_t size = builder->words * sizeof(uint64_t);
	uint64_t hash = 0;
	uint16_t *slot;

	for (unsigned word = 0; word < builder->words; word++)
		hash = weft_fold(hash, builder->row[word]);
	for (; *(slot = &builder->row_index[hash & builder->index_mask]); hash++)
		if (!memcmp(&builder->rows[(size_t)(*slot - 1) * builder->words], builder->row,
			    size))
			return *slot - 1;
	if (!make_room(builder, &builder->rows, &builder->row_room, builder->row_count, size))
		return 0;
	memcpy(&builder->rows[builder->row_count * builder->words], builder->row, size);
	*slot = ++builder->row_count;
	return *slot - 1;
}

static int by_key(const void *a, const void *b)
{
	const struct boundary *first = a, *second = b;

	return (first->key > second->key) - (first->key < second->key);
}

/* Turns the boundaries into a trie, and returns its root. */
static uint32_t sweep(struct builder *builder, struct weft_cells *cells)
{
	const struct boundary *boundaries = builder->boundaries;
	const size_t total = builder->boundary_count;
	struct weft_key_range *ranges = calloc(total + 1, sizeof(*ranges));
	size_t count = 1;
	uint32_t root = 0;

	if (!ranges) {
		builder->failed = true;
		return root;
	}
	if (total)
		qsort(builder->boundaries, total, sizeof(*boundaries), by_key);
	ranges[0].value = number_row(builder);
	for (size_t n = 0; n < total; n++) {
		flip(builder, boundaries[n].rule);
		if (n + 1 == total || boundaries[n + 1].key != boundaries[n].key)
			ranges[count++] =
				(struct weft_key_range){boundaries[n].key, number_row(builder)};
	}
	builder->failed |= !weft_range_trie_build(cells, ranges, count, &root);
	free(ranges);
	return root;
}

static uint32_t build_trie(struct builder *builder, struct weft_cells *cells, enum field field,
			   bool ip6, enum weft_transport transport)
{
	builder->boundary_count = 0;
	memset(builder->row, 0, sizeof(builder->row));
	flip(builder, builder->rules);
	for (unsigned rule = 0; rule < builder->rules; rule++)
		if (weft_pattern_allows(&builder->patterns[rule], ip6))
			allow_values(builder, rule, field, transport);
	return sweep(builder, cells);
}

/* Returns false if the field makes no difference to any rule. */
static bool build_field(struct builder *builder, enum field field, struct weft_field_trie *trie)
{
	struct weft_cells cells = {NULL};

	for (unsigned ip6 = 0; ip6 < 2; ip6++)
		for (unsigned kind = 0; kind < WEFT_TRANSPORT_KINDS; kind++)
			trie->roots[ip6][kind] =
				field == PROTO || !kind
					? build_trie(builder, &cells, field, ip6, kind)
					: trie->roots[ip6][0];
	trie->first_byte = first_bytes[field];
	trie->cells = cells.count ? reallocarray(cells.cells, cells.count, sizeof(uint32_t)) : NULL;
	trie->cells = trie->cells ?: cells.cells;
	return trie->cells || field == PROTO;
}

/* Rows are as long as whole vectors, in few sizes, since the search has a loop for each size. */
static unsigned row_words(unsigned rules)
{
	return rules < 64 ? 1 : RTE_MAX(rte_align32pow2(rules / 64 + 1), 4u);
}

struct weft_bit_vectors *weft_bit_vectors_create(const struct weft_pattern *patterns,
						 unsigned count)
{
	/*
	 * A rule has two boundaries in at most eight tries of long fields, and 12 are of one byte.
	 */
	const size_t most_rows = 16 * count + 12 * 256 + 16;
	const size_t slots = rte_align32pow2(most_rows + most_rows / 4);
	struct builder builder = {patterns, count, row_words(count), .index_mask = slots - 1,
				  .row_index = calloc(slots, sizeof(uint16_t))};
	struct weft_bit_vectors *vectors = calloc(1, sizeof(*vectors));

	builder.failed = !vectors || !builder.row_index;
	for (unsigned field = 0; field < WEFT_BIT_VECTOR_FIELDS && !builder.failed; field++)
		vectors->field_count +=
			build_field(&builder, field, &vectors->fields[vectors->field_count]);

	const size_t size = builder.row_count * builder.words * sizeof(uint64_t);
	if (!builder.failed && (vectors->rows = weft_zalloc(size))) {
		memcpy(vectors->rows, builder.rows, size);
		vectors->rules = count;
		vectors->row_words = builder.words;
	} else {
		weft_bit_vectors_destroy(vectors);
		vectors = NULL;
	}
	free(builder.rows);
	free(builder.row_index);
	free(builder.boundaries);
	return vectors;
}

void weft_bit_vectors_destroy(struct weft_bit_vectors *vectors)
{
	if (!vectors)
		return;
	for (unsigned field = 0; field < vectors->field_count; field++)
		free(vectors->fields[field].cells);
	free(vectors->rows);
	free(vectors);
}
