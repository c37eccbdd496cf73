/* SPDX-License-Identifier: BSD-3-Clause */
/* A copy of one of the kernel's tables: its routes, its addresses or its permanent neighbours. */
#pragma once

#include "mirror/netlink.h"

/* One of the kernel's routes to a prefix. */
struct weft_linux_route {
	struct weft_linux_route *next;
	uint64_t rank; /* the lowest is used */
	uint32_t origin;
	uint8_t type; /* enum weft_route_type */
	bool unsupported;
	bool shares; /* flows, with the others of its rank that do */
	uint8_t path_count;
	struct weft_kernel_path paths[];
};

struct weft_shadow_entry {
	struct weft_shadow_entry *next;
	struct weft_linux_route *candidates; /* of a route, in the kernel's order */
	uint32_t link; /* 0 for a route */
	struct weft_prefix prefix;
	bool installed; /* what the engine has under this key is the mirror's */
	uint8_t generation; /* of the last resync that it was heard of in, or after */
};

/* Zeros are an empty one. */
struct weft_shadow {
	struct weft_shadow_entry **buckets;
	size_t size, count;
	size_t installed;
};

struct weft_shadow_entry *weft_shadow_find(const struct weft_shadow *shadow, uint32_t link,
					   const struct weft_prefix *prefix);
/* Finds or adds. NULL without memory. */
struct weft_shadow_entry *weft_shadow_get(struct weft_shadow *shadow, uint32_t link,
					  const struct weft_prefix *prefix);
void weft_shadow_mark(struct weft_shadow *shadow, struct weft_shadow_entry *entry, bool installed);
void weft_shadow_drop_candidates(struct weft_shadow_entry *entry);
void weft_shadow_remove(struct weft_shadow *shadow, struct weft_shadow_entry *entry);
void weft_shadow_clear(struct weft_shadow *shadow);

/* Visits up to `count` buckets, from `first`. `visit` may remove the entry that it is given. */
void weft_shadow_walk(struct weft_shadow *shadow, size_t first, size_t count,
		      void (*visit)(struct weft_shadow_entry *, void *context), void *context);
