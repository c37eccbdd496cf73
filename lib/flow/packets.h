/* SPDX-License-Identifier: BSD-3-Clause */
/* A batch as the searches of a matcher see it: numbered columns of 32-bit words. */
#pragma once

#include <weft/flow.h>

#include "flow/classifier.h"
#include "pipeline/runner.h"

/* All but the last are the columns of struct weft_headers, in its order. */
enum weft_column {
	WEFT_COLUMN_FIELDS,
	WEFT_COLUMN_PORTS,
	WEFT_COLUMN_SRC,
	WEFT_COLUMN_DST = WEFT_COLUMN_SRC + 4,
	WEFT_COLUMN_EXTRA = WEFT_COLUMN_DST + 4,
};

_Static_assert(offsetof(struct weft_headers, dst) - offsetof(struct weft_headers, fields) ==
		       WEFT_COLUMN_DST * sizeof(uint32_t[WEFT_LANES]),
	       "the columns must follow each other without a gap");

/* These are the fields that few rules name, so they are read only if one does. */
#define WEFT_EXTRA_FIELDS (WEFT_MATCH_VLAN | WEFT_MATCH_ICMP_TYPE | WEFT_MATCH_TCP_FLAGS)

struct weft_extra_fields {
	rte_be16_t vlan;
	uint8_t detail; /* TCP's flags, or ICMP's type */
	uint8_t unused;
};

struct weft_packets {
	const struct weft_headers *headers;
	uint8_t state; /* The classifier gives it to every key. */
	_Alignas(uint32_t) struct weft_extra_fields extra[WEFT_LANES]; /* It is read as words. */
};

static inline const uint32_t *weft_column(const struct weft_packets *packets, size_t column)
{
	const char *columns =
		(const char *)packets->headers + offsetof(struct weft_headers, fields);

	if (column == WEFT_COLUMN_EXTRA)
		return (const uint32_t *)packets->extra;
	return (const uint32_t *)columns + column * WEFT_LANES;
}

void weft_packets_read_extra(struct weft_packets *packets, const struct weft_batch *batch,
			     weft_lanes lanes, uint32_t fields, const uint16_t *vlans);

/*
 * Prepares a search of parsed lanes, and returns the lanes that are IP. `fields` has every enum
 * weft_match_field that the rules name. `vlans` has the ID of each tag that a frame has lost, or is
 * yet to get. Where that is 0, or `vlans` is NULL, the ID comes from the frame.
 */
static inline weft_lanes weft_packets_read(struct weft_packets *packets, struct weft_batch *batch,
					   weft_lanes lanes, uint32_t fields, const uint16_t *vlans)
{
	packets->headers = &weft_runner(batch)->headers;
	packets->state = 0;
	lanes &= packets->headers->ip4 | packets->headers->ip6;
	if (unlikely(fields & WEFT_EXTRA_FIELDS))
		weft_packets_read_extra(packets, batch, lanes, fields, vlans);
	return lanes;
}

/* Does weft_classifier_lookup() for lanes that are IP. */
weft_lanes weft_packets_classify(const struct weft_packets *packets, weft_lanes lanes,
				 uint32_t fields, const struct weft_classifier *classifier,
				 void **values);
