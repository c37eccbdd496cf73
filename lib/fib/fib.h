/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A prefix table of one family: longest-prefix match from address to value.
 * One writer changes it while any number of RCU readers look up. Needs no EAL.
 */
#pragma once

#include <weft/addr.h>

#include "base/rcu.h"

#define WEFT_FIB_NONE 0 /* no prefix matches */
#define WEFT_FIB_MAX_VALUE ((1u << 18) - 1)
#define WEFT_FIB_MAX_PREFIXES 16000000

struct weft_fib;

struct weft_fib *weft_fib_create(enum weft_family family, struct weft_rcu *rcu,
				 struct weft_error *error);
void weft_fib_destroy(struct weft_fib *fib);

/*
 * Adds a prefix, or changes its value, which cannot fail. A lookup under way gets the old result
 * or the new. Bits past the length must be zero. `old` gets what it had, or WEFT_FIB_NONE.
 */
int weft_fib_set(struct weft_fib *fib, const struct weft_prefix *prefix, uint32_t value,
		 uint32_t *old, struct weft_error *error);
/* Cannot fail. Returns the value that it had, or WEFT_FIB_NONE. */
uint32_t weft_fib_remove(struct weft_fib *fib, const struct weft_prefix *prefix);

/* The writer's queries. */
uint32_t weft_fib_exact(const struct weft_fib *fib, const struct weft_prefix *prefix);
uint32_t weft_fib_longest(const struct weft_fib *fib, const struct weft_ip *ip,
			  struct weft_prefix *matched);
/*
 * In order of address, then length, until `visit` returns non-zero. `visit` may change or remove
 * the prefix that it is given. Cannot fail.
 */
int weft_fib_walk(struct weft_fib *fib,
		  int (*visit)(const struct weft_prefix *, uint32_t value, void *context),
		  void *context);
size_t weft_fib_count(const struct weft_fib *fib);
size_t weft_fib_bytes(const struct weft_fib *fib);

/* For readers: one address, in network order. lookup.h has the lookups of whole batches. */
uint32_t weft_fib_lookup(const struct weft_fib *fib, const uint8_t *address);
