/* SPDX-License-Identifier: BSD-3-Clause */
#include "fib/tree.h"

#include <stdlib.h>

enum {
	FIRST_CAPACITY = 2,
	FLAT_NODES = 16, /* so few are faster uncompressed, and still fit in the first cache */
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

	while (low < high) {
		const unsigned middle = (low + high) / 2;

		if (branch->twigs[middle].place < place)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct weft_twig *weft_branch_twig(const struct weft_branch *branch, unsigned place)
{
	const unsigned at = weft_branch_seek(branch, place);

	return at < branch->count && branch->twigs[at].place == place ? &branch->twigs[at] : NULL;
}

/*
 * The branch of this depth and key, or NULL. Either way `parent` is the one above its place, and
 * `below` what hangs there now.
 */
static struct weft_branch *descend(const struct weft_tree *tree, const uint8_t *key, unsigned depth,
				   struct weft_branch **parent, struct weft_branch **below)
{
	*parent = NULL;
	*below = tree->top;
	while (*below && (*below)->depth <= depth && !memcmp((*below)->key, key, (*below)->depth)) {
		if ((*below)->depth == depth)
			return *below;

		const struct weft_twig *twig = weft_branch_twig(*below, place_under(*below, key));
		*parent = *below;
		*below = twig ? twig->child : NULL;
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
	return weft_trie_node(tree->trie.arena, branch->node);
}

static uint32_t entry_of(const struct weft_branch *branch)
{
	const unsigned unskipped = branch->parent ? branch->parent->depth + 1 : 0;

	return branch->node | (branch->depth > RTE_MAX(unskipped, (unsigned)WEFT_TRIE_HEAD_SIZE)
				       ? WEFT_TRIE_LONG_KEY
				       : 0);
}

/* The value of the longest prefix above a branch. */
static uint32_t inherited_by(const struct weft_tree *tree, const struct weft_branch *branch)
{
	const struct weft_branch *parent = branch->parent;

	if (!parent)
		return 0;
	for (unsigned place = 256 + branch->key[parent->depth]; place > 1; place /= 2) {
		const struct weft_twig *twig = weft_branch_twig(parent, place);

		if (twig)
			return twig->value;
	}
	return node_of(tree, parent)->inherited;
}

/* Brings up to date what the children in slots `from` up to `to` inherit, and so on down. */
static void bequeath(const struct weft_tree *tree, const struct weft_branch *branch, unsigned from,
		     unsigned to)
{
	for (unsigned at = weft_branch_seek(branch, WEFT_TREE_CHILDREN + from);
	     at < branch->count && branch->twigs[at].place < WEFT_TREE_CHILDREN + to; at++) {
		const struct weft_branch *child = branch->twigs[at].child;
		const uint32_t value = inherited_by(tree, child);

		if (node_of(tree, child)->inherited != value) {
			weft_publish(node_of(tree, child)->inherited, value);
			bequeath(tree, child, 0, 256);
		}
	}
}

static void build(struct weft_tree *tree, struct weft_branch *branch, uint32_t inherited)
{
	uint32_t slots[256] = {0};

	for (const struct weft_twig *twig = branch->twigs; twig < branch->twigs + branch->count;
	     twig++) {
		if (twig->place >= WEFT_TREE_CHILDREN) {
			slots[twig->place - WEFT_TREE_CHILDREN] = entry_of(twig->child);
			continue;
		}
		const unsigned spare_bits = __builtin_clz(twig->place) - __builtin_clz(256);
		uint32_t *covered = &slots[(twig->place << spare_bits) - 256];

		for (unsigned n = 0; n < 1u << spare_bits; n++)
			covered[n] = twig->value;
	}
	branch->node = weft_trie_build(&tree->trie, slots, branch->key, branch->depth, inherited,
				       tree->branches <= FLAT_NODES);
}

/* Puts a branch, and its node, where its parent has a child already. */
static void graft(struct weft_tree *tree, struct weft_branch *branch)
{
	const struct weft_branch *parent = branch->parent;

	if (!parent) {
		tree->top = branch;
		weft_publish(tree->trie.top, entry_of(branch));
		return;
	}
	struct weft_trie_node *node = node_of(tree, parent);

	parent->twigs[weft_branch_seek(parent, place_under(parent, branch->key))].child = branch;
	weft_publish(node->runs[weft_trie_run(node, branch->key[parent->depth])], entry_of(branch));
}

static void rebuild(struct weft_tree *tree, struct weft_branch *branch)
{
	const uint32_t old = branch->node;

	build(tree, branch, node_of(tree, branch)->inherited);
	graft(tree, branch);
	weft_trie_retire(&tree->trie, old);
}

static bool make_room(struct weft_tree *tree, struct weft_branch *branch)
{
	if (branch->count < branch->capacity)
		return true;

	const unsigned more = branch->capacity / 2 + FIRST_CAPACITY;
	struct weft_twig *twigs =
		reallocarray(branch->twigs, branch->capacity + more, sizeof(*twigs));

	if (!twigs)
		return false;
	branch->twigs = twigs;
	branch->capacity += more;
	tree->twigs += more;
	return true;
}

static void insert(struct weft_branch *branch, struct weft_twig twig)
{
	const unsigned at = weft_branch_seek(branch, twig.place);

	memmove(&branch->twigs[at + 1], &branch->twigs[at], (branch->count++ - at) * sizeof(twig));
	branch->twigs[at] = twig;
}

static void erase(struct weft_branch *branch, unsigned place)
{
	const unsigned at = weft_branch_seek(branch, place);

	memmove(&branch->twigs[at], &branch->twigs[at + 1],
		(--branch->count - at) * sizeof(*branch->twigs));
}

static void free_branch(struct weft_tree *tree, struct weft_branch *branch)
{
	tree->branches--;
	tree->twigs -= branch->capacity;
	free(branch->twigs);
	free(branch);
}

/* Adds a branch without prefixes between `parent` and `below`. Lookups give what they gave. */
static struct weft_branch *sprout(struct weft_tree *tree, const uint8_t *key, unsigned depth,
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
		insert(branch, (struct weft_twig){place_under(branch, below->key), .child = below});
	}
	build(tree, branch, inherited_by(tree, branch));
	if (parent && !below) {
		insert(parent, (struct weft_twig){place_under(parent, key), .child = branch});
		rebuild(tree, parent);
	} else {
		graft(tree, branch);
	}
	return branch;
}

/* Removes the branches, from this one up, that hold no prefix and choose between no children. */
static void prune(struct weft_tree *tree, struct weft_branch *branch)
{
	while (branch && (!branch->count ||
			  (branch->count == 1 && branch->twigs->place >= WEFT_TREE_CHILDREN))) {
		struct weft_branch *parent = branch->parent;

		if (branch->count) {
			branch->twigs->child->parent = parent;
			graft(tree, branch->twigs->child);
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

static struct weft_branch *grow(struct weft_tree *tree, const uint8_t *key, unsigned depth)
{
	struct weft_branch *parent, *below, *branch = descend(tree, key, depth, &parent, &below);
	unsigned shared = 0;

	if (branch)
		return branch;
	while (below && shared < depth && key[shared] == below->key[shared])
		shared++;
	if (below && shared < depth) {
		parent = sprout(tree, key, shared, parent, below);
		below = NULL;
		if (!parent)
			return NULL;
	}
	branch = sprout(tree, key, depth, parent, below);
	if (!branch)
		prune(tree, parent);
	return branch;
}

static void publish_change(struct weft_tree *tree, struct weft_branch *branch,
			   const struct weft_prefix *prefix)
{
	const unsigned first = prefix->ip.bytes[branch->depth];

	rebuild(tree, branch);
	bequeath(tree, branch, first, first + (256 >> (prefix->length - 8 * branch->depth)));
}

int weft_tree_set(struct weft_tree *tree, const struct weft_prefix *prefix, uint32_t value,
		  uint32_t *old, struct weft_error *error)
{
	if (tree->branches + 2 > WEFT_TRIE_MAX_NODES && !find(tree, prefix))
		return weft_fail(error, ENOSPC,
				 "the routing table is at its limit of %u nodes; "
				 "aggregate its longest prefixes",
				 WEFT_TRIE_MAX_NODES);

	struct weft_branch *branch = grow(tree, prefix->ip.bytes, depth_of(prefix));
	struct weft_twig *twig = branch ? weft_branch_twig(branch, place_of(prefix)) : NULL;

	if (!branch || (!twig && !make_room(tree, branch)))
		return weft_fail_memory(error, "a route");
	*old = twig ? twig->value : 0;
	if (twig)
		twig->value = value;
	else
		insert(branch, (struct weft_twig){place_of(prefix), .value = value});
	publish_change(tree, branch, prefix);
	return 0;
}

uint32_t weft_tree_get(const struct weft_tree *tree, const struct weft_prefix *prefix)
{
	const struct weft_branch *branch = find(tree, prefix);
	const struct weft_twig *twig = branch ? weft_branch_twig(branch, place_of(prefix)) : NULL;

	return twig ? twig->value : 0;
}

uint32_t weft_tree_remove(struct weft_tree *tree, const struct weft_prefix *prefix)
{
	const uint32_t old = weft_tree_get(tree, prefix);
	struct weft_branch *branch = find(tree, prefix);

	if (!old || !branch)
		return 0;
	erase(branch, place_of(prefix));
	publish_change(tree, branch, prefix);
	prune(tree, branch);
	return old;
}

static void free_all(struct weft_tree *tree, struct weft_branch *branch)
{
	for (unsigned at = weft_branch_seek(branch, WEFT_TREE_CHILDREN); at < branch->count; at++)
		free_all(tree, branch->twigs[at].child);
	free_branch(tree, branch);
}

void weft_tree_clear(struct weft_tree *tree)
{
	if (tree->top)
		free_all(tree, tree->top);
	tree->top = NULL;
}
