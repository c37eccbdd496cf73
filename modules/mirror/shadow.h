/* SPDX-License-Identifier: BSD-3-Clause */
/* A shadow table is a copy of one of Linux's tables, such as its routes or its addresses. */
#pragma once

#include "mirror/netlink.h"

/* This is one of Linux's routes to a prefix. */
struct weft_linux_route {
	struct weft_linux_route *next;
	uint32_t metric;
	uint32_t origin, nexthop_id;
	uint8_t type; /* This is an enum weft_route_type. */
	bool is_local : 1; /* It is in the local table, which Linux consults first. */
	bool unsupported : 1;
	bool shares : 1; /* It shares the flows with the others of its rank that do. */
	uint8_t path_count;
	struct weft_kernel_path paths[];
};

/* Linux prefers the route of the lowest rank. */
static inline uint64_t weft_linux_rank(const struct weft_linux_route *route)
{
	return (uint64_t)!route->is_local << 32 | route->metric;
}

struct weft_shadow_entry {
	struct weft_shadow_entry *next;
	union {
		struct weft_linux_route *candidates; /* A prefix has these, in Linux's order. */
		unsigned iface; /* An address or a neighbour belongs to this interface. */
		unsigned vrf; /* This VRF follows a table. */
	};
	/* The key is the prefix and the scope, which is a route's VRF, a link, or a table. */
	uint32_t scope;
	struct weft_prefix prefix;
	bool installed; /* The engine has what the entry describes, from the mirror. */
	uint8_t generation; /* Linux last reported it in or after this resync. */
};

/* A table of zeros is empty. Only commands and the netlink thread may use one. */
struct weft_shadow {
	struct weft_shadow_entry **buckets;
	size_t size, count;
	size_t installed;
	struct weft *weft; /* If this is set, housekeeping may run while the table grows. */
};

struct weft_shadow_entry *weft_shadow_find(const struct weft_shadow *shadow, uint32_t scope,
					   const struct weft_prefix *prefix);
/* Finds an entry, or adds one of zeros. Returns NULL if there is no memory. */
struct weft_shadow_entry *weft_shadow_get(struct weft_shadow *shadow, uint32_t scope,
					  const struct weft_prefix *prefix);
void weft_shadow_mark(struct weft_shadow *shadow, struct weft_shadow_entry *entry, bool installed);
/* These two do not free an entry's candidates. */
void weft_shadow_remove(struct weft_shadow *shadow, struct weft_shadow_entry *entry);
void weft_shadow_clear(struct weft_shadow *shadow);
void weft_shadow_free_candidates(struct weft_shadow_entry *entry, void *unused);

/* Visits up to `count` buckets, from `first`. `visit` may remove the entry that it is given. */
void weft_shadow_walk(struct weft_shadow *shadow, size_t first, size_t count,
		      void (*visit)(struct weft_shadow_entry *, void *context), void *context);
