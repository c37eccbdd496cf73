/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The routing information base (RIB) of one family in one VRF. It keeps each prefix's candidate
 * routes, and gives the FIB the adjacency that follows the best one that is alive.
 */
#pragma once

#include <sys/queue.h>

#include "iface/net.h"

#define WEFT_MAX_PREFIXES 16000000
#define WEFT_MAX_ROUTE_SETS (1u << 20)
#define WEFT_ROUTE_SET_BUCKETS (1u << 16)

struct weft_candidate {
	uint32_t adjacency;
	uint32_t metric;
	uint16_t source; /* This is an enum weft_route_source. */
	uint16_t listed_metric; /* It is true if `route load` gave the route a metric. */
};

/*
 * Prefixes with the same candidates share one set. A full table therefore costs a few bytes a
 * route, and the set is also the index from an adjacency to the prefixes that use it.
 */
struct weft_route_set {
	struct weft_rib *rib;
	uint32_t number;
	uint32_t references;
	struct weft_route_set *next; /* This is the next set of the hash bucket. */
	/* The FIB gets this adjacency. With backups, it is a failover group. */
	uint32_t forwarding;
	uint64_t ifaces; /* An interface that the set uses has its bit, modulo 64, here. */
	LIST_ENTRY(weft_route_set) link; /* The set is in a list unless `ifaces` is 0. */
	uint8_t *prefixes; /* Each is packed as its length and its address. */
	uint32_t prefix_count, prefix_room;
	unsigned count;
	struct weft_candidate candidates[]; /* The preferred one is first. */
};

LIST_HEAD(weft_route_set_list, weft_route_set);

/* All RIBs share this table. */
struct weft_route_sets {
	struct weft_net *net;
	struct weft_numbers numbers;
	struct weft_route_set **by_number, **buckets;
	/* These list the sets that use just one interface, and those that use several. */
	struct weft_route_set_list of_iface[WEFT_MAX_INTERFACES], of_several;
	/* A change is prepared here. An interface gives a prefix at most two candidates. */
	struct weft_candidate draft[2 * WEFT_MAX_INTERFACES + WEFT_MAX_ROUTES_PER_PREFIX];
};

struct weft_rib {
	/*
	 * An entry's `data` holds its set and its place there, or 0 for a neighbour's host route.
	 */
	struct weft_fib fib;
	struct weft_fib neighbors; /* This orders the resolved neighbours by address. */
	struct weft_route_sets *sets;
	unsigned vrf;
	size_t prefixes, routes, bytes;
};

bool weft_route_sets_init(struct weft_route_sets *sets, struct weft_net *net);
void weft_route_sets_fini(struct weft_route_sets *sets);

void weft_rib_init(struct weft_rib *rib, enum weft_family family, unsigned vrf,
		   struct weft_arena *arena, struct weft_route_sets *sets);
void weft_rib_fini(struct weft_rib *rib);

/*
 * Sorts the candidates, and takes a reference to their set, which is NULL if there are none. With
 * `best_effort`, a set that cannot have its failover group does without.
 */
int weft_route_set_get(struct weft_rib *rib, struct weft_candidate *candidates, unsigned count,
		       bool best_effort, struct weft_route_set **set, struct weft_error *error);
void weft_route_set_put(struct weft_route_set *set);
struct weft_prefix weft_route_set_prefix(const struct weft_route_set *set, uint32_t place);
/* Returns the place of the candidate that forwards now. */
unsigned weft_route_set_active(const struct weft_route_set *set);

/*
 * Exchanges a prefix's set, and the reference to it, with `*set`. Either may be NULL. Exchanging
 * them back cannot fail.
 */
int weft_rib_swap(struct weft_rib *rib, const struct weft_prefix *prefix,
		  struct weft_route_set **set, struct weft_error *error);

/* Returns NULL for a NULL entry, and for a neighbour's host route. */
static inline struct weft_route_set *weft_rib_set_of(const struct weft_rib *rib,
						     const struct weft_tree_entry *entry)
{
	return entry && entry->data ? rib->sets->by_number[(entry->data >> 32) - 1] : NULL;
}

static inline struct weft_route_set *weft_rib_exact(struct weft_rib *rib,
						    const struct weft_prefix *prefix)
{
	return weft_rib_set_of(rib, weft_fib_exact(&rib->fib, prefix));
}

/* Shortens `prefix` to the longest one with routes that covers it. Returns its set, or NULL. */
struct weft_route_set *weft_rib_longest(const struct weft_rib *rib, struct weft_prefix *prefix);
