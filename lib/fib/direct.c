/* SPDX-License-Identifier: BSD-3-Clause */
/* This file assigns the codes of IPv4's direct table, and widens the table when they run out. */
#include "fib/direct.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fib/fib.h"
#include "fib/slash24.h"

enum {
	FIXED_CODES = WEFT_DIRECT_DEEPER + 1,
	NARROW_CODES = 256,
};

struct weft_direct_use {
	uint32_t prefixes;
	uint32_t code; /* It is 0 while the value has none. */
};

struct weft_direct *weft_direct_create(struct weft_rcu *rcu)
{
	struct weft_direct *direct = calloc(1, sizeof(*direct));

	if (!direct)
		return NULL;
	direct->rcu = rcu;
	direct->narrow = weft_reserve(WEFT_SLASH24S, true);
	direct->uses = calloc(WEFT_FIB_MAX_VALUE + 1, sizeof(*direct->uses));
	if (!direct->narrow || !direct->uses ||
	    !weft_numbers_init(&direct->codes, WEFT_DIRECT_CODES)) {
		weft_direct_destroy(direct);
		return NULL;
	}
	direct->values[WEFT_DIRECT_DEEPER] = WEFT_TRIE_NODE;
	direct->codes.end = direct->codes_in_use = FIXED_CODES;
	return direct;
}

void weft_direct_destroy(struct weft_direct *direct)
{
	if (!direct)
		return;
	if (direct->wide)
		weft_unreserve(direct->wide, WEFT_SLASH24S * sizeof(*direct->wide));
	else
		weft_unreserve(direct->narrow, WEFT_SLASH24S);
	weft_numbers_fini(&direct->codes);
	free(direct->uses);
	free(direct);
}

size_t weft_direct_bytes(const struct weft_direct *direct)
{
	return (WEFT_SLASH24S << !!direct->wide) +
	       direct->codes.end * (sizeof(*direct->values) + sizeof(*direct->uses));
}

static void free_narrow(void *owner, void *narrow)
{
	weft_unreserve(narrow, WEFT_SLASH24S);
}

static bool widen(struct weft_direct *direct)
{
	uint16_t *wide = weft_reserve(WEFT_SLASH24S * sizeof(*wide), true);
	static const uint8_t zeros[4096];

	if (!wide)
		return false;
	/* Pages of zeros are skipped, so that a sparse table stays small. */
	for (size_t page = 0; page < WEFT_SLASH24S; page += sizeof(zeros))
		if (memcmp(&direct->narrow[page], zeros, sizeof(zeros)) != 0)
			for (size_t at = page; at < page + sizeof(zeros); at++)
				wide[at] = direct->narrow[at];
	weft_publish(direct->wide, wide);
	weft_rcu_defer(direct->rcu, free_narrow, NULL, direct->narrow);
	return true;
}

void weft_direct_hold(struct weft_direct *direct, uint32_t value)
{
	struct weft_direct_use *use = &direct->uses[value];

	use->prefixes++;
	if (use->code || direct->codes_in_use == WEFT_DIRECT_CODES ||
	    (direct->codes_in_use == NARROW_CODES && !direct->wide && !widen(direct)))
		return;
	direct->codes.size = direct->wide ? WEFT_DIRECT_CODES : NARROW_CODES;
	use->code = weft_numbers_take(&direct->codes, direct->rcu);
	direct->codes_in_use++;
	weft_publish(direct->values[use->code], value);
}

void weft_direct_release(struct weft_direct *direct, uint32_t value)
{
	struct weft_direct_use *use = &direct->uses[value];

	if (--use->prefixes || !use->code)
		return;
	weft_numbers_return(&direct->codes, direct->rcu, use->code);
	direct->codes_in_use--;
	use->code = 0;
}

unsigned weft_direct_code_for(const struct weft_direct *direct, uint32_t entry)
{
	if (!entry)
		return WEFT_DIRECT_DEFAULT;
	return (entry & WEFT_TRIE_NODE ? 0 : direct->uses[entry].code) ?: WEFT_DIRECT_DEEPER;
}
