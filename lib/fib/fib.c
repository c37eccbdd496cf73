/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A change goes first into the writer's tree, which rebuilds the trie nodes that it touches. This
 * file then copies the result into the flat tables that are indexed by the top 24 address bits.
 */
#include "fib/fib.h"

#include "base/addr.h"
#include "base/memory.h"
#include "fib/direct.h"
#include "fib/slash24.h"

#define SLASH24_BYTES (WEFT_SLASH24S * sizeof(uint32_t))

/* These are the two flat tables, which are filled before readers learn of them. */
struct flat_tables {
	const uint8_t *arena;
	struct weft_direct *direct;
	uint32_t *slash24;
};

void weft_fib_init(struct weft_fib *fib, enum weft_family family, struct weft_arena *arena)
{
	*fib = (struct weft_fib){.tree = {{arena->base, .arena = arena}, family}};
}

void weft_fib_fini(struct weft_fib *fib)
{
	weft_tree_clear(&fib->tree);
	if (fib->slash24)
		weft_rcu_synchronize(fib->tree.trie.arena->rcu);
	weft_direct_destroy(fib->direct);
	weft_unreserve(fib->slash24, SLASH24_BYTES);
}

/* An entry that is already right is not stored again, so that untouched pages take no memory. */
static void fill_ip6(void *context, uint32_t from, uint32_t to, uint32_t entry)
{
	const struct flat_tables *flat = context;

	for (uint32_t at = from; at < to; at++)
		if (flat->slash24[at] != entry)
			weft_publish(flat->slash24[at], entry);
}

/* A reader may have just read the old code DEEPER, so its entry in `slash24` is kept current. */
static void fill_ip4(void *context, uint32_t from, uint32_t to, uint32_t entry)
{
	const struct flat_tables *flat = context;
	const unsigned code = weft_direct_code_for(flat->direct, entry);

	if (entry & WEFT_TRIE_NODE && from < to &&
	    weft_trie_node(flat->arena, entry)->run_count == 256)
		entry |= WEFT_FIB_FLAT;
	for (uint32_t at = from; at < to; at++) {
		const unsigned old = weft_direct_get(flat->direct, at);

		if (code == WEFT_DIRECT_DEEPER || old == WEFT_DIRECT_DEEPER)
			weft_publish(flat->slash24[at], entry);
		if (code != old)
			weft_direct_set(flat->direct, at, code);
	}
}

static void fill(const struct weft_fib *fib, struct flat_tables flat,
		 const struct weft_prefix *prefix)
{
	weft_slash24_update(&fib->tree.trie, prefix, flat.direct ? fill_ip4 : fill_ip6, &flat);
}

static bool needs_code(const struct weft_prefix *prefix, uint32_t value)
{
	return value && prefix->length && prefix->length <= 24;
}

static int hold_code(const struct weft_prefix *prefix, uint32_t value, void *direct)
{
	if (needs_code(prefix, value))
		weft_direct_hold(direct, value);
	return 0;
}

int weft_fib_index(struct weft_fib *fib, struct weft_error *error)
{
	const struct weft_prefix all = {.ip.family = fib->tree.family};
	/* Few pages of `slash24` are ever written, so it does not use huge pages. */
	struct flat_tables flat = {fib->tree.trie.base,
				   .slash24 = weft_reserve(SLASH24_BYTES, false)};

	if (flat.slash24 && fib->tree.family == WEFT_IP4)
		flat.direct = weft_direct_create(fib->tree.trie.arena->rcu);
	if (!flat.slash24 || (fib->tree.family == WEFT_IP4 && !flat.direct)) {
		weft_unreserve(flat.slash24, SLASH24_BYTES);
		return weft_fail_memory(error, "a routing table's index");
	}
	if (flat.direct) {
		flat.direct->values[WEFT_DIRECT_DEFAULT] = fib->default_route.value;
		weft_fib_walk(fib, &all, hold_code, flat.direct);
	}
	if (fib->tree.top)
		fill(fib, flat, &all);
	fib->direct = flat.direct;
	weft_publish(fib->slash24, flat.slash24);
	return 0;
}

static void publish_change(struct weft_fib *fib, const struct weft_prefix *prefix, uint32_t old,
			   uint32_t value)
{
	weft_publish(fib->count, fib->count + !!value - !!old);
	if (fib->direct)
		hold_code(prefix, value, fib->direct);
	if (!prefix->length) {
		weft_publish(fib->default_route.value, value);
		if (fib->direct)
			weft_publish(fib->direct->values[WEFT_DIRECT_DEFAULT], value);
	} else if (fib->slash24) {
		fill(fib, (struct flat_tables){fib->tree.trie.base, fib->direct, fib->slash24},
		     prefix);
	}
	if (fib->direct && needs_code(prefix, old))
		weft_direct_release(fib->direct, old);
	weft_trie_commit(&fib->tree.trie);
}

int weft_fib_set(struct weft_fib *fib, const struct weft_prefix *prefix, uint32_t value,
		 uint32_t *old, struct weft_error *error)
{
	*old = prefix->length ? WEFT_FIB_NONE : fib->default_route.value;

	const int status =
		prefix->length ? weft_tree_set(&fib->tree, prefix, value, old, error) : 0;
	/* Even a failed change may have replaced nodes, so the flat tables are always updated. */
	publish_change(fib, prefix, *old, status ? *old : value);
	return status;
}

uint32_t weft_fib_remove(struct weft_fib *fib, const struct weft_prefix *prefix)
{
	const uint32_t old =
		prefix->length ? weft_tree_remove(&fib->tree, prefix) : fib->default_route.value;

	if (!prefix->length)
		fib->default_route.data = 0;
	publish_change(fib, prefix, old, WEFT_FIB_NONE);
	return old;
}

struct weft_tree_entry *weft_fib_exact(struct weft_fib *fib, const struct weft_prefix *prefix)
{
	if (prefix->length)
		return weft_tree_find(&fib->tree, prefix);
	return fib->default_route.value ? &fib->default_route : NULL;
}

const struct weft_tree_entry *weft_fib_longest(const struct weft_fib *fib,
					       struct weft_prefix *prefix)
{
	const struct weft_tree_entry *entry =
		prefix->length ? weft_tree_longest(&fib->tree, prefix) : NULL;

	prefix->length = entry ? prefix->length : 0;
	*prefix = weft_prefix_network(prefix);
	return entry ?: fib->default_route.value ? &fib->default_route : NULL;
}

int weft_fib_walk(struct weft_fib *fib, const struct weft_prefix *within,
		  int (*visit)(const struct weft_prefix *, uint32_t value, void *context),
		  void *context)
{
	struct weft_prefix prefix = *within;

	if (within->length && !weft_tree_may_have_within(&fib->tree, within))
		return 0;

	const struct weft_tree_entry *first = weft_fib_exact(fib, within);
	int status = first ? visit(&prefix, first->value, context) : 0;

	while (!status) {
		const uint32_t value = weft_tree_next(&fib->tree, &prefix);

		if (!value || !weft_prefix_contains(within, &prefix.ip))
			break;
		status = visit(&prefix, value, context);
	}
	return status;
}

size_t weft_fib_bytes(const struct weft_fib *fib)
{
	return fib->tree.branches * sizeof(struct weft_branch) +
	       fib->tree.entries * sizeof(struct weft_tree_entry) +
	       (fib->direct ? weft_direct_bytes(fib->direct) : 0);
}

/* Returns the entry from which to walk the trie. An index skips the first three levels. */
static uint32_t first_entry(const struct weft_fib *fib, const struct weft_ip *ip)
{
	const uint32_t *entries = weft_observe(fib->slash24);
	const uint32_t slash24 = weft_slash24_of(ip->bytes);

	if (!entries)
		return weft_observe(fib->tree.trie.top);
	if (fib->direct) {
		const unsigned code = weft_direct_get(fib->direct, slash24);

		weft_fence_acquire();
		if (code != WEFT_DIRECT_DEEPER)
			return weft_observe(fib->direct->values[code]);
	}
	return weft_observe(entries[slash24]);
}

uint32_t weft_fib_lookup(const struct weft_fib *fib, const struct weft_ip *ip)
{
	const uint8_t *base = fib->tree.trie.base;
	uint32_t entry = first_entry(fib, ip);

	while (entry & WEFT_TRIE_NODE)
		entry = weft_trie_follow(base, entry,
					 weft_trie_seek(base, entry, ip->bytes, false));
	return entry ?: weft_observe(fib->default_route.value);
}
