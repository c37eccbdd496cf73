/* SPDX-License-Identifier: BSD-3-Clause */
/* This file adds and removes prefixes in the writer's tree, and keeps the readers' trie in step. */
#include "fib/tree.h"

#include <stdlib.h>

enum {
	FIRST_CAPACITY = 2,
	/* A trie with this few nodes is faster uncompressed, and still fits in the L1 cache. */
	FLAT_NODES = 16,
	/* An IPv4 /24 with this many runs gets a flat node, which takes 1 KB. */
	FLAT_SUBNET_RUNS = 16,
};

static unsigned depth_of(const struct weft_prefix *prefix)
{
	return (prefix->length - 1) / 8;
}

static unsigned place_of(const struct weft_prefix *prefix)
{
	const unsigned bits = prefix->length - 8 * depth_of(prefix);

	return (256 + prefix->ip.bytes[depth_of(prefix)]) >> (8 - bits);
}

static unsigned place_under(const struct weft_branch *parent, const uint8_t *key)
{
	return WEFT_TREE_CHILDREN + key[parent->depth];
}

unsigned weft_branch_seek(const struct weft_branch *branch, unsigned place)
{
	unsigned low = 0, high = branch->count;

	/* Tables come sorted, so the place is often the last one or beyond it. */
	if (high && branch->entries[high - 1].place <= place)
		return high - (branch->entries[high - 1].place == place);
	while (low < high) {
		const unsigned middle = (low + high) / 2;

		if (branch->entries[middle].place < place)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct weft_tree_entry *weft_branch_entry(const struct weft_branch *branch, unsigned place)
{
	const unsigned at = weft_branch_seek(branch, place);

	return at < branch->count && branch->entries[at].place == place ? &branch->entries[at]
									: NULL;
}

static bool leads_to(const struct weft_branch *branch, const uint8_t *key)
{
	return !(weft_trie_mismatch(branch->depth, branch->key, key, 0) |
		 weft_trie_mismatch(branch->depth, branch->key + 8, key, 8));
}

/*
 * Returns the branch of this depth and key, or NULL. In both cases `parent` is set to the branch
 * above that position, and `below` to the child that is there now, if any.
 */
static struct weft_branch *descend(const struct weft_tree *tree, const uint8_t *key, unsigned depth,
				   struct weft_branch **parent, struct weft_branch **below)
{
	struct weft_branch *start = tree->recent;

	while (start && (start->depth > depth || !leads_to(start, key)))
		start = start->parent;
	*parent = start ? start->parent : NULL;
	*below = start ?: tree->top;
	while (*below && (*below)->depth <= depth && leads_to(*below, key)) {
		if ((*below)->depth == depth)
			return *below;

		const struct weft_tree_entry *entry =
			weft_branch_entry(*below, place_under(*below, key));
		*parent = *below;
		*below = entry ? entry->child : NULL;
	}
	return NULL;
}

static struct weft_branch *find(const struct weft_tree *tree, const struct weft_prefix *prefix)
{
	struct weft_branch *parent, *below;

	return descend(tree, prefix->ip.bytes, depth_of(prefix), &parent, &below);
}

static struct weft_trie_node *node_of(const struct weft_tree *tree,
				      const struct weft_branch *branch)
{
	return weft_trie_node(tree->trie.base, branch->node);
}

static uint32_t entry_of(const struct weft_branch *branch)
{
	const unsigned unskipped = branch->parent ? branch->parent->depth + 1 : 0;

	return branch->node | (branch->depth > RTE_MAX(unskipped, (unsigned)WEFT_TRIE_HEAD_SIZE)
				       ? WEFT_TRIE_LONG_KEY
				       : 0);
}

/* Returns the value of the longest prefix that covers the whole branch, or 0. */
static uint32_t inherited_by(const struct weft_tree *tree, const struct weft_branch *branch)
{
	const struct weft_branch *parent = branch->parent;

	if (!parent)
		return 0;
	for (unsigned place = 256 + branch->key[parent->depth]; place > 1; place /= 2) {
		const struct weft_tree_entry *entry = weft_branch_entry(parent, place);

		if (entry)
			return entry->value;
	}
	return node_of(tree, parent)->inherited;
}

/* Updates the inherited value of the children in slots `from` up to `to`, and of those below. */
static void update_inherited(const struct weft_tree *tree, const struct weft_branch *branch,
			     unsigned from, unsigned to)
{
	for (unsigned at = weft_branch_seek(branch, WEFT_TREE_CHILDREN + from);
	     at < branch->count && branch->entries[at].place < WEFT_TREE_CHILDREN + to; at++) {
		const struct weft_branch *child = branch->entries[at].child;
		const uint32_t value = inherited_by(tree, child);

		if (node_of(tree, child)->inherited != value) {
			weft_publish(node_of(tree, child)->inherited, value);
			update_inherited(tree, child, 0, 256);
		}
	}
}

static unsigned flat_from(const struct weft_tree *tree, const struct weft_branch *branch)
{
	if (tree->branches <= FLAT_NODES)
		return 0;
	return tree->family == WEFT_IP4 && branch->depth == 3 ? FLAT_SUBNET_RUNS : 256;
}

static uint32_t build(struct weft_tree *tree, const struct weft_branch *branch, uint32_t inherited)
{
	uint32_t slots[256] = {0};

	for (const struct weft_tree_entry *entry = branch->entries;
	     entry < branch->entries + branch->count; entry++) {
		if (entry->place >= WEFT_TREE_CHILDREN) {
			slots[entry->place - WEFT_TREE_CHILDREN] = entry_of(entry->child);
			continue;
		}
		const unsigned spare_bits = __builtin_clz(entry->place) - __builtin_clz(256);
		uint32_t *covered = &slots[(entry->place << spare_bits) - 256];

		for (unsigned n = 0; n < 1u << spare_bits; n++)
			covered[n] = entry->value;
	}
	return weft_trie_build(&tree->trie, slots, branch->key, branch->depth, inherited,
			       flat_from(tree, branch));
}

/* Puts a branch and its node in the place of an existing child of its parent. */
static void attach(struct weft_tree *tree, struct weft_branch *branch)
{
	const struct weft_branch *parent = branch->parent;

	if (!parent) {
		tree->top = branch;
		weft_publish(tree->trie.top, entry_of(branch));
		return;
	}
	struct weft_trie_node *node = node_of(tree, parent);

	parent->entries[weft_branch_seek(parent, place_under(parent, branch->key))].child = branch;
	weft_publish(node->runs[weft_trie_run(node, branch->key[parent->depth])], entry_of(branch));
}

static void replace_node(struct weft_tree *tree, struct weft_branch *branch, uint32_t node)
{
	const uint32_t old = branch->node;

	branch->node = node;
	attach(tree, branch);
	weft_trie_retire(&tree->trie, old);
}

static void rebuild(struct weft_tree *tree, struct weft_branch *branch)
{
	replace_node(tree, branch, build(tree, branch, node_of(tree, branch)->inherited));
}

/* Rebuilds a node whose only change is that the slots from `from` up to `to` now hold `entry`. */
static void splice(struct weft_tree *tree, struct weft_branch *branch, unsigned from, unsigned to,
		   uint32_t entry)
{
	const uint32_t node = weft_trie_splice(&tree->trie, branch->node, branch->key, from, to,
					       entry, flat_from(tree, branch));

	if (node)
		replace_node(tree, branch, node);
	else
		rebuild(tree, branch);
}

static bool make_room(struct weft_tree *tree, struct weft_branch *branch)
{
	if (branch->count < branch->capacity)
		return true;

	const unsigned more = branch->capacity / 2 + FIRST_CAPACITY;
	struct weft_tree_entry *entries =
		reallocarray(branch->entries, branch->capacity + more, sizeof(*entries));

	if (!entries)
		return false;
	branch->entries = entries;
	branch->capacity += more;
	tree->entries += more;
	return true;
}

static void insert(struct weft_branch *branch, struct weft_tree_entry entry)
{
	const unsigned at = weft_branch_seek(branch, entry.place);

	memmove(&branch->entries[at + 1], &branch->entries[at],
		(branch->count++ - at) * sizeof(entry));
	branch->entries[at] = entry;
}

static void erase(struct weft_branch *branch, unsigned place)
{
	const unsigned at = weft_branch_seek(branch, place);

	memmove(&branch->entries[at], &branch->entries[at + 1],
		(--branch->count - at) * sizeof(*branch->entries));
}

static void free_branch(struct weft_tree *tree, struct weft_branch *branch)
{
	tree->recent = NULL;
	tree->branches--;
	tree->entries -= branch->capacity;
	free(branch->entries);
	free(branch);
}

/* Inserts a branch without prefixes between `parent` and `below`. No lookup result changes. */
static struct weft_branch *add_branch(struct weft_tree *tree, const uint8_t *key, unsigned depth,
				      struct weft_branch *parent, struct weft_branch *below)
{
	struct weft_branch *branch = calloc(1, sizeof(*branch));

	if (!branch)
		return NULL;
	tree->branches++;
	if (!make_room(tree, branch) || (parent && !below && !make_room(tree, parent))) {
		free_branch(tree, branch);
		return NULL;
	}
	branch->parent = parent;
	branch->depth = depth;
	memcpy(branch->key, key, depth);
	if (below) {
		below->parent = branch;
		insert(branch,
		       (struct weft_tree_entry){place_under(branch, below->key), .child = below});
	}
	branch->node = build(tree, branch, inherited_by(tree, branch));
	if (parent && !below) {
		insert(parent, (struct weft_tree_entry){place_under(parent, key), .child = branch});
		splice(tree, parent, key[parent->depth], key[parent->depth] + 1, entry_of(branch));
	} else {
		attach(tree, branch);
	}
	return branch;
}

/* Removes branches, from this one upwards, that have no prefix and at most one child. */
static void prune(struct weft_tree *tree, struct weft_branch *branch)
{
	while (branch && (!branch->count ||
			  (branch->count == 1 && branch->entries->place >= WEFT_TREE_CHILDREN))) {
		struct weft_branch *parent = branch->parent;

		if (branch->count) {
			branch->entries->child->parent = parent;
			attach(tree, branch->entries->child);
		} else if (parent) {
			erase(parent, place_under(parent, branch->key));
			rebuild(tree, parent);
		} else {
			tree->top = NULL;
			weft_publish(tree->trie.top, 0);
		}
		weft_trie_retire(&tree->trie, branch->node);
		free_branch(tree, branch);
		branch = parent;
	}
}

static struct weft_branch *find_or_add_branch(struct weft_tree *tree, const uint8_t *key,
					      unsigned depth)
{
	struct weft_branch *parent, *below, *branch = descend(tree, key, depth, &parent, &below);
	unsigned shared = 0;

	if (branch)
		return branch;
	while (below && shared < depth && key[shared] == below->key[shared])
		shared++;
	if (below && shared < depth) {
		parent = add_branch(tree, key, shared, parent, below);
		below = NULL;
		if (!parent)
			return NULL;
	}
	branch = add_branch(tree, key, depth, parent, below);
	if (!branch)
		prune(tree, parent);
	return branch;
}

static bool has_entries(const struct weft_branch *branch, unsigned place, unsigned count)
{
	const unsigned at = weft_branch_seek(branch, place);

	return at < branch->count && branch->entries[at].place < place + count;
}

/* `value` is the prefix's new value, or 0 if it has gone. */
static void publish_change(struct weft_tree *tree, struct weft_branch *branch,
			   const struct weft_prefix *prefix, uint32_t value)
{
	const unsigned first = prefix->ip.bytes[branch->depth];
	const unsigned slots = 256 >> (prefix->length - 8 * branch->depth);
	const bool has_children = has_entries(branch, WEFT_TREE_CHILDREN + first, slots);
	bool fills_slots = value && !has_children;

	for (unsigned parts = 2; fills_slots && parts <= slots; parts *= 2)
		fills_slots = !has_entries(branch, place_of(prefix) * parts, parts);
	if (fills_slots)
		splice(tree, branch, first, first + slots, value);
	else
		rebuild(tree, branch);
	if (has_children)
		update_inherited(tree, branch, first, first + slots);
}

int weft_tree_set(struct weft_tree *tree, const struct weft_prefix *prefix, uint32_t value,
		  uint32_t *old, struct weft_error *error)
{
	if (tree->trie.arena->nodes + 2 > WEFT_ARENA_MAX_NODES && !find(tree, prefix))
		return weft_fail(error, ENOSPC,
				 "the routing table is at its limit of %u nodes; "
				 "aggregate its longest prefixes",
				 WEFT_ARENA_MAX_NODES);

	struct weft_branch *branch = find_or_add_branch(tree, prefix->ip.bytes, depth_of(prefix));
	struct weft_tree_entry *entry = branch ? weft_branch_entry(branch, place_of(prefix)) : NULL;

	if (!branch || (!entry && !make_room(tree, branch)))
		return weft_fail_memory(error, "a route");
	tree->recent = branch;
	*old = entry ? entry->value : 0;
	if (entry)
		entry->value = value;
	else
		insert(branch, (struct weft_tree_entry){place_of(prefix), .value = value});
	publish_change(tree, branch, prefix, value);
	return 0;
}

struct weft_tree_entry *weft_tree_find(const struct weft_tree *tree,
				       const struct weft_prefix *prefix)
{
	const struct weft_branch *branch = find(tree, prefix);

	return branch ? weft_branch_entry(branch, place_of(prefix)) : NULL;
}

const struct weft_tree_entry *weft_tree_longest(const struct weft_tree *tree,
						struct weft_prefix *prefix)
{
	struct weft_branch *parent, *below;
	const struct weft_branch *branch =
		descend(tree, prefix->ip.bytes, depth_of(prefix), &parent, &below) ?: parent;

	for (; branch; branch = branch->parent) {
		prefix->length = RTE_MIN(prefix->length, 8 * branch->depth + 8);
		for (; prefix->length > 8 * branch->depth; prefix->length--) {
			const struct weft_tree_entry *entry =
				weft_branch_entry(branch, place_of(prefix));

			if (entry)
				return entry;
		}
	}
	return NULL;
}

bool weft_tree_may_have_within(const struct weft_tree *tree, const struct weft_prefix *prefix)
{
	struct weft_branch *parent, *below;

	descend(tree, prefix->ip.bytes, depth_of(prefix), &parent, &below);
	return below &&
	       memcmp(below->key, prefix->ip.bytes, RTE_MIN(below->depth, depth_of(prefix))) == 0;
}

uint32_t weft_tree_remove(struct weft_tree *tree, const struct weft_prefix *prefix)
{
	struct weft_branch *branch = find(tree, prefix);
	const struct weft_tree_entry *entry =
		branch ? weft_branch_entry(branch, place_of(prefix)) : NULL;

	if (!entry)
		return 0;

	const uint32_t old = entry->value;
	erase(branch, place_of(prefix));
	publish_change(tree, branch, prefix, 0);
	prune(tree, branch);
	return old;
}

static void free_all(struct weft_tree *tree, struct weft_branch *branch)
{
	for (unsigned at = weft_branch_seek(branch, WEFT_TREE_CHILDREN); at < branch->count; at++)
		free_all(tree, branch->entries[at].child);
	weft_trie_retire(&tree->trie, branch->node);
	weft_trie_commit(&tree->trie);
	free_branch(tree, branch);
}

void weft_tree_clear(struct weft_tree *tree)
{
	if (tree->top)
		free_all(tree, tree->top);
	tree->top = NULL;
}
