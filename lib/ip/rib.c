/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The routing information base (RIB) keeps every route to a prefix, called its candidates, and
 * gives the FIB one adjacency for them. Prefixes with the same candidates share one route set.
 */
#include "ip/rib.h"

#include <stdlib.h>
#include <string.h>

#include <rte_jhash.h>

#include "iface/group.h"

enum {
	INDEXED_FROM = 16384, /* A VRF with this many prefixes gets the FIB's flat tables. */
};

bool weft_route_sets_init(struct weft_route_sets *sets, struct weft_net *net)
{
	sets->net = net;
	sets->by_number = calloc(WEFT_MAX_ROUTE_SETS, sizeof(*sets->by_number));
	sets->buckets = calloc(WEFT_ROUTE_SET_BUCKETS, sizeof(*sets->buckets));
	return sets->by_number && sets->buckets &&
	       weft_numbers_init(&sets->numbers, WEFT_MAX_ROUTE_SETS);
}

void weft_route_sets_fini(struct weft_route_sets *sets)
{
	for (uint32_t number = 0; number < sets->numbers.end; number++) {
		if (sets->by_number[number])
			free(sets->by_number[number]->prefixes);
		free(sets->by_number[number]);
	}
	weft_numbers_fini(&sets->numbers);
	free(sets->by_number);
	free(sets->buckets);
}

void weft_rib_init(struct weft_rib *rib, enum weft_family family, unsigned vrf,
		   struct weft_arena *arena, struct weft_route_sets *sets)
{
	*rib = (struct weft_rib){.sets = sets, .vrf = vrf};
	weft_fib_init(&rib->fib, family, arena);
	weft_fib_init(&rib->neighbors, family, arena);
}

void weft_rib_fini(struct weft_rib *rib)
{
	weft_fib_fini(&rib->fib);
	weft_fib_fini(&rib->neighbors);
}

/* The lowest rank is preferred. */
static uint64_t rank_of(const struct weft_candidate *candidate)
{
	return (uint64_t)!weft_adjacency_is_local(candidate->adjacency) << 40 |
	       (uint64_t)candidate->metric << 8 |
	       (candidate->source == WEFT_ROUTE_FROM_ADDRESS ? 0 : candidate->source + 1);
}

static const char *name_of(const struct weft_net *net, const struct weft_candidate *candidate)
{
	return weft_adjacency_has_paths(candidate->adjacency)
		       ? net->ifaces[weft_adjacency_iface(net, candidate->adjacency)].name
		       : "";
}

/* A saved configuration does not keep the order in which addresses were added, so names decide. */
static bool is_better(const struct weft_net *net, const struct weft_candidate *a,
		      const struct weft_candidate *b)
{
	if (rank_of(a) != rank_of(b) || a->source != WEFT_ROUTE_FROM_ADDRESS)
		return rank_of(a) < rank_of(b);
	return strverscmp(name_of(net, a), name_of(net, b)) < 0;
}

/* An insertion sort keeps the order of equals, and the list is all but sorted already. */
static void sort(const struct weft_net *net, struct weft_candidate *candidates, unsigned count)
{
	for (unsigned n = 1; n < count; n++) {
		const struct weft_candidate moving = candidates[n];
		unsigned at = n;

		for (; at && is_better(net, &moving, &candidates[at - 1]); at--)
			candidates[at] = candidates[at - 1];
		candidates[at] = moving;
	}
}

/* Returns the link that points at the set with these candidates, or at NULL. */
static struct weft_route_set **find(const struct weft_rib *rib,
				    const struct weft_candidate *candidates, unsigned count)
{
	const size_t size = count * sizeof(*candidates);
	const uint32_t hash =
		rte_jhash_32b((const uint32_t *)candidates, size / sizeof(uint32_t), rib->vrf);
	struct weft_route_set **link = &rib->sets->buckets[hash % WEFT_ROUTE_SET_BUCKETS];

	while (*link && ((*link)->rib != rib || (*link)->count != count ||
			 memcmp((*link)->candidates, candidates, size) != 0))
		link = &(*link)->next;
	return link;
}

/* Returns a reference to a failover group of the candidates that could ever be needed, or fails. */
static int get_forwarding(struct weft_net *net, const struct weft_candidate *candidates,
			  unsigned count, bool best_effort, struct weft_error *error)
{
	struct weft_member members[WEFT_MAX_NEXTHOPS];
	unsigned needed = 0;

	/*
	 * A local or discarding route is always alive, so the candidates after it are not needed.
	 */
	do {
		members[needed] = (struct weft_member){candidates[needed].adjacency};
	} while (members[needed++].adjacency >= WEFT_ADJ_CONNECTED && needed < count &&
		 needed < RTE_DIM(members));

	const int group = needed > 1 ? weft_group_get(net, members, needed, error) : -1;
	if (group >= 0 || (needed > 1 && !best_effort))
		return group;
	weft_adjacency_hold(net, members[0].adjacency);
	return members[0].adjacency;
}

/* Adds an adjacency's interfaces to those of a new set, and chooses the list for the set. */
static void add_ifaces(struct weft_route_set *set, uint32_t adjacency,
		       struct weft_route_set_list **list)
{
	struct weft_route_sets *sets = set->rib->sets;

	if (weft_adjacency_is_group(adjacency)) {
		const struct weft_nexthop_group *group = weft_group_at(sets->net, adjacency);

		for (unsigned n = 0; n < group->count; n++)
			add_ifaces(set, group->members[n].adjacency, list);
	} else if (weft_adjacency_has_paths(adjacency)) {
		const unsigned iface = weft_adjacency_iface(sets->net, adjacency);
		struct weft_route_set_list *own = &sets->of_iface[iface];

		set->ifaces |= weft_bit(iface % 64);
		*list = !*list || *list == own ? own : &sets->of_several;
	}
}

int weft_route_set_get(struct weft_rib *rib, struct weft_candidate *candidates, unsigned count,
		       bool best_effort, struct weft_route_set **set, struct weft_error *error)
{
	struct weft_route_sets *sets = rib->sets;
	struct weft_route_set_list *list = NULL;

	*set = NULL;
	if (!count)
		return 0;
	sort(sets->net, candidates, count);

	struct weft_route_set **link = find(rib, candidates, count);
	if (*link) {
		*set = *link;
		(*set)->references++;
		return 0;
	}

	const int forwarding = get_forwarding(sets->net, candidates, count, best_effort, error);
	if (forwarding < 0)
		return forwarding;

	struct weft_route_set *added = calloc(1, sizeof(*added) + count * sizeof(*candidates));
	const int number = added ? weft_numbers_take(&sets->numbers, sets->net->rcu) : -1;
	if (number < 0) {
		const int status = added ? weft_fail(error, ENOSPC,
						     "the limit of %u different routes is reached, "
						     "counting those to different prefixes as one",
						     WEFT_MAX_ROUTE_SETS)
					 : weft_fail_memory(error, "a route");

		weft_adjacency_put(sets->net, forwarding);
		free(added);
		return status;
	}
	*added = (struct weft_route_set){rib, number, 1, .forwarding = forwarding, .count = count};
	for (unsigned n = 0; n < count; n++) {
		added->candidates[n] = candidates[n];
		add_ifaces(added, candidates[n].adjacency, &list);
		weft_adjacency_hold(sets->net, candidates[n].adjacency);
	}
	if (list)
		LIST_INSERT_HEAD(list, added, link);
	*set = *link = sets->by_number[number] = added;
	return 0;
}

static size_t packed_size(const struct weft_rib *rib)
{
	return 1 + weft_family_bits(rib->fib.tree.family) / 8;
}

void weft_route_set_put(struct weft_route_set *set)
{
	if (!set || --set->references)
		return;

	struct weft_route_sets *sets = set->rib->sets;

	*find(set->rib, set->candidates, set->count) = set->next;
	if (set->ifaces)
		LIST_REMOVE(set, link);
	weft_adjacency_put(sets->net, set->forwarding);
	for (unsigned n = 0; n < set->count; n++)
		weft_adjacency_put(sets->net, set->candidates[n].adjacency);
	sets->by_number[set->number] = NULL;
	weft_numbers_return(&sets->numbers, sets->net->rcu, set->number);
	set->rib->bytes -= set->prefix_room * packed_size(set->rib);
	free(set->prefixes);
	free(set);
}

static uint8_t *packed_at(const struct weft_route_set *set, uint32_t place)
{
	return set->prefixes + place * packed_size(set->rib);
}

struct weft_prefix weft_route_set_prefix(const struct weft_route_set *set, uint32_t place)
{
	const uint8_t *packed = packed_at(set, place);

	return (struct weft_prefix){weft_ip_at(set->rib->fib.tree.family, packed + 1), packed[0]};
}

unsigned weft_route_set_active(const struct weft_route_set *set)
{
	if (set->forwarding == set->candidates[0].adjacency)
		return 0;
	return __builtin_ctzll(weft_group_at(set->rib->sets->net, set->forwarding)->alive ?: 1);
}

static bool make_room(struct weft_route_set *set)
{
	if (set->prefix_count < set->prefix_room)
		return true;

	const uint32_t more = set->prefix_room / 2 + 1;
	uint8_t *prefixes =
		reallocarray(set->prefixes, set->prefix_room + more, packed_size(set->rib));

	if (!prefixes)
		return false;
	set->prefixes = prefixes;
	set->prefix_room += more;
	set->rib->bytes += more * packed_size(set->rib);
	return true;
}

static void join(struct weft_route_set *set, const struct weft_prefix *prefix)
{
	uint8_t *packed = packed_at(set, set->prefix_count);

	packed[0] = prefix->length;
	memcpy(packed + 1, prefix->ip.bytes, packed_size(set->rib) - 1);
	weft_fib_exact(&set->rib->fib, prefix)->data =
		(uint64_t)(set->number + 1) << 32 | set->prefix_count++;
	set->rib->prefixes++;
	set->rib->routes += set->count;
}

/* The set's last prefix takes the place of the one that leaves. */
static void leave(struct weft_route_set *set, uint64_t data)
{
	const uint32_t place = data, last = --set->prefix_count;

	if (place != last) {
		const struct weft_prefix moved = weft_route_set_prefix(set, last);

		memcpy(packed_at(set, place), packed_at(set, last), packed_size(set->rib));
		weft_fib_exact(&set->rib->fib, &moved)->data = data;
	}
	set->rib->prefixes--;
	set->rib->routes -= set->count;
}

int weft_rib_swap(struct weft_rib *rib, const struct weft_prefix *prefix,
		  struct weft_route_set **set, struct weft_error *error)
{
	const struct weft_tree_entry *entry = weft_fib_exact(&rib->fib, prefix);
	struct weft_route_set *old = weft_rib_set_of(rib, entry), *fresh = *set;
	const uint64_t old_data = old ? entry->data : 0;
	uint32_t old_value;

	if (old == fresh)
		return 0;
	if (!old && rib->prefixes == WEFT_MAX_PREFIXES)
		return weft_fail(error, ENOSPC, "the routing table is at its limit of %u routes",
				 WEFT_MAX_PREFIXES);
	if (fresh && !make_room(fresh))
		return weft_fail_memory(error, "a route");
	if (fresh) {
		const int status =
			weft_fib_set(&rib->fib, prefix, fresh->forwarding, &old_value, error);

		if (status)
			return status;
		join(fresh, prefix);
	} else {
		weft_fib_remove(&rib->fib, prefix);
	}
	if (old)
		leave(old, old_data);
	/* Lookups are right without the flat tables, so a failure only costs speed. */
	if (rib->prefixes % INDEXED_FROM == 0 && fresh && !old && !rib->fib.slash24)
		weft_fib_index(&rib->fib, NULL);
	*set = old;
	return 0;
}

struct weft_route_set *weft_rib_longest(const struct weft_rib *rib, struct weft_prefix *prefix)
{
	const struct weft_tree_entry *entry = weft_fib_longest(&rib->fib, prefix);

	if (entry && !entry->data) {
		prefix->length--;
		entry = weft_fib_longest(&rib->fib, prefix);
	}
	return weft_rib_set_of(rib, entry);
}
