/* SPDX-License-Identifier: BSD-3-Clause */
#include "fib/fib.h"

#include <stdlib.h>

#include "base/addr.h"
#include "base/memory.h"
#include "fib/blocks.h"
#include "fib/lookup.h"

/* Few of its pages are ever written, so they are small ones. */
static int make_starts(struct weft_fib *fib, struct weft_error *error)
{
	fib->starts = weft_reserve(WEFT_BLOCKS * sizeof(*fib->starts), false);
	return fib->starts ? 0 : weft_fail_memory(error, "the IPv6 table");
}

static void paint_starts(void *table, uint32_t from, uint32_t to, uint32_t entry)
{
	uint32_t *starts = table;

	for (uint32_t block = from; block < to; block++)
		weft_publish(starts[block], entry);
}

struct weft_fib *weft_fib_create(enum weft_family family, struct weft_rcu *rcu,
				 struct weft_error *error)
{
	struct weft_fib *fib = weft_zalloc(sizeof(*fib));

	if (!fib) {
		weft_fail_memory(error, "a routing table");
		return NULL;
	}
	fib->family = family;
	if (weft_trie_init(&fib->tree.trie, rcu, error) != 0 ||
	    (family == WEFT_IP4 ? weft_direct_init(&fib->direct, error)
				: make_starts(fib, error)) != 0) {
		weft_fib_destroy(fib);
		return NULL;
	}
	return fib;
}

void weft_fib_destroy(struct weft_fib *fib)
{
	if (!fib)
		return;
	weft_rcu_synchronize(fib->tree.trie.rcu);
	weft_tree_clear(&fib->tree);
	weft_trie_fini(&fib->tree.trie);
	weft_direct_fini(&fib->direct);
	weft_unreserve(fib->starts, WEFT_BLOCKS * sizeof(*fib->starts));
	free(fib);
}

static void changed(struct weft_fib *fib, const struct weft_prefix *prefix, uint32_t old,
		    uint32_t value)
{
	weft_publish(fib->count, fib->count + !!value - !!old);
	if (!prefix->length) {
		weft_publish(fib->default_value, value);
		weft_publish(fib->direct.values[WEFT_DIRECT_DEFAULT], value);
	} else if (fib->starts) {
		weft_blocks_paint(&fib->tree.trie, prefix, paint_starts, fib->starts);
	} else if (old != value) {
		weft_direct_update(&fib->direct, &fib->tree.trie, prefix, old, value);
	}
	weft_trie_settle(&fib->tree.trie);
}

int weft_fib_set(struct weft_fib *fib, const struct weft_prefix *prefix, uint32_t value,
		 uint32_t *old, struct weft_error *error)
{
	if (fib->count == WEFT_FIB_MAX_PREFIXES && !weft_fib_exact(fib, prefix))
		return weft_fail(error, ENOSPC, "the routing table is at its limit of %u routes",
				 WEFT_FIB_MAX_PREFIXES);
	*old = fib->default_value;

	const int status =
		prefix->length ? weft_tree_set(&fib->tree, prefix, value, old, error) : 0;
	changed(fib, prefix, *old, status ? *old : value); /* a failure too may have moved nodes */
	return status;
}

uint32_t weft_fib_remove(struct weft_fib *fib, const struct weft_prefix *prefix)
{
	const uint32_t old =
		prefix->length ? weft_tree_remove(&fib->tree, prefix) : fib->default_value;

	changed(fib, prefix, old, WEFT_FIB_NONE);
	return old;
}

uint32_t weft_fib_exact(const struct weft_fib *fib, const struct weft_prefix *prefix)
{
	return prefix->length ? weft_tree_get(&fib->tree, prefix) : fib->default_value;
}

uint32_t weft_fib_longest(const struct weft_fib *fib, const struct weft_ip *ip,
			  struct weft_prefix *matched)
{
	uint32_t value = WEFT_FIB_NONE;

	for (int length = weft_family_bits(fib->family); length >= 0 && !value; length--) {
		*matched = weft_prefix_network(&(struct weft_prefix){*ip, length});
		value = weft_fib_exact(fib, matched);
	}
	return value;
}

int weft_fib_walk(struct weft_fib *fib,
		  int (*visit)(const struct weft_prefix *, uint32_t value, void *context),
		  void *context)
{
	struct weft_prefix prefix = {.ip.family = fib->family};
	int status = fib->default_value ? visit(&prefix, fib->default_value, context) : 0;

	while (!status) {
		const uint32_t value = weft_tree_next(&fib->tree, &prefix);

		if (!value)
			break;
		status = visit(&prefix, value, context);
	}
	return status;
}

size_t weft_fib_count(const struct weft_fib *fib)
{
	return fib->count;
}

size_t weft_fib_bytes(const struct weft_fib *fib)
{
	return (size_t)fib->tree.trie.used_lines * WEFT_TRIE_LINE +
	       fib->tree.branches * sizeof(struct weft_branch) +
	       fib->tree.twigs * sizeof(struct weft_twig) +
	       (fib->family == WEFT_IP4 ? weft_direct_bytes() : 0);
}

uint32_t weft_fib_lookup(const struct weft_fib *fib, const uint8_t *address)
{
	struct weft_ip ip = weft_ip_at(fib->family, address);
	const uint32_t blocks[WEFT_WIDTH] = {weft_block_of(address)};
	const struct weft_fib_keys keys = {blocks, &(uint8_t *){ip.bytes}};
	uint32_t values[WEFT_LANES];

	weft_store(values, weft_splat(0));
	if (fib->family == WEFT_IP4)
		weft_fib_lookup_ip4(fib, keys, 1, values, WEFT_FIB_NONE + 1);
	else
		weft_fib_lookup_ip6(fib, keys, 1, values, WEFT_FIB_NONE + 1);
	return values[0];
}
