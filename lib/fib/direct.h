/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * IPv4's short cut: one byte for each /24, naming one of a few values. Routers have many routes but
 * few next hops, so nearly every lookup is one load from 16 MB. What does not fit asks the trie.
 */
#pragma once

#include <weft/addr.h>

#include "fib/trie.h"

#define WEFT_DIRECT_DEFAULT 0 /* the code where only the default route can match */
#define WEFT_DIRECT_ASK 255 /* its value is WEFT_TRIE_NODE */

struct weft_direct {
	uint8_t *codes;
	uint32_t values[256]; /* by code */

	struct weft_direct_use *uses; /* by value */
	unsigned free_codes;
};

int weft_direct_init(struct weft_direct *direct, struct weft_error *error);
void weft_direct_fini(struct weft_direct *direct);
size_t weft_direct_bytes(void);

/* After the trie's value for a prefix other than /0 has gone from `old` to `value`. */
void weft_direct_update(struct weft_direct *direct, const struct weft_trie *trie,
			const struct weft_prefix *prefix, uint32_t old, uint32_t value);
