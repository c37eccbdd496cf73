/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions change routes. Each keeps the RIB, the FIB and the host routes in step. */
#pragma once

#include "ip/router.h"

/* The RIB takes its own reference to the adjacency. */
int weft_routes_put(struct weft_rib *rib, const struct weft_prefix *prefix,
		    struct weft_candidate candidate, struct weft_error *error);
/* Returns the candidate with the identity of `wanted`, or NULL. */
const struct weft_candidate *weft_routes_find(struct weft_rib *rib,
					      const struct weft_prefix *prefix,
					      struct weft_candidate wanted);
/*
 * Removes the candidate of this identity, or with `any_metric` all from its source. It cannot fail:
 * without memory for the candidates that remain, the prefix loses them too.
 */
void weft_routes_withdraw(struct weft_rib *rib, const struct weft_prefix *prefix,
			  struct weft_candidate unwanted, bool any_metric);

/* Refuses a prefix that no parser would give, or that has bits set past its length. */
int weft_routes_check(const struct weft_prefix *prefix, struct weft_error *error);
/*
 * Copies a prefix's candidates to the draft, except those that match `omitted`. Returns how many.
 */
unsigned weft_routes_draft(struct weft_rib *rib, const struct weft_prefix *prefix,
			   struct weft_candidate omitted, bool any_metric);
int weft_routes_extend_draft(struct weft_rib *rib, const struct weft_prefix *prefix,
			     unsigned *count, struct weft_candidate added,
			     struct weft_error *error);
/* Exchanges a prefix's set with `*set`, as weft_rib_swap() does. */
int weft_routes_swap(struct weft_rib *rib, const struct weft_prefix *prefix,
		     struct weft_route_set **set, struct weft_error *error);

void weft_routes_flush(struct weft_rib *rib);
/* Takes an interface out of every route, and removes the routes that have no other path. */
void weft_routes_forget(struct weft_router *router, unsigned iface);

/* Adds a route that the prefix does not have, in place of those with a `listed_metric`. */
int weft_routes_put_over_listed(struct weft_rib *rib, const struct weft_prefix *prefix,
				struct weft_candidate candidate, struct weft_error *error);
