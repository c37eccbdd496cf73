/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * IPv4's direct table has a short code for each /24, and `values` maps the code to a lookup result.
 * Routers have many routes but few adjacencies, so a code takes one byte until more than 254 values
 * need one, and two bytes after that.
 */
#pragma once

#include "base/numbers.h"

#define WEFT_DIRECT_CODES 65536
#define WEFT_DIRECT_DEFAULT 0 /* Only the default route can match in a /24 with this code. */
#define WEFT_DIRECT_DEEPER 1 /* The /24 holds longer prefixes, or its value has no code. */

struct weft_direct {
	uint8_t *narrow; /* Readers use this table for as long as `wide` is NULL. */
	uint16_t *wide;

	struct weft_rcu *rcu;
	struct weft_direct_use *uses; /* They are indexed by value. */
	struct weft_numbers codes;
	unsigned codes_in_use;
	uint32_t values[WEFT_DIRECT_CODES];
};

/* Returns NULL if memory runs out. */
struct weft_direct *weft_direct_create(struct weft_rcu *rcu);
/* No reader may be using the table, and none of its deferred frees may be pending. */
void weft_direct_destroy(struct weft_direct *direct);
size_t weft_direct_bytes(const struct weft_direct *direct);

/* These count the prefixes of up to 24 bits that use a value. It has a code while any does. */
void weft_direct_hold(struct weft_direct *direct, uint32_t value);
void weft_direct_release(struct weft_direct *direct, uint32_t value);

/* Returns the code for an entry of the trie. */
unsigned weft_direct_code_for(const struct weft_direct *direct, uint32_t entry);

static inline unsigned weft_direct_get(const struct weft_direct *direct, uint32_t slash24)
{
	const uint16_t *wide = weft_observe(direct->wide);

	return wide ? weft_peek(wide[slash24]) : weft_peek(direct->narrow[slash24]);
}

static inline void weft_direct_set(struct weft_direct *direct, uint32_t slash24, unsigned code)
{
	if (direct->wide)
		weft_publish(direct->wide[slash24], code);
	else
		weft_publish(direct->narrow[slash24], code);
}
