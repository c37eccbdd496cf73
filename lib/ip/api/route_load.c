/* SPDX-License-Identifier: BSD-3-Clause */
/* weft_route_load() checks all routes first, and then installs them a prefix at a time. */
#include <stdlib.h>

#include "core/core.h"
#include "iface/group.h"
#include "ip/nexthop.h"
#include "ip/routes.h"
#include "ip/vrf.h"

struct staged {
	uint16_t vrf;
	struct weft_prefix prefix;
	uint32_t adjacency : 30;
	uint32_t if_absent : 1;
	uint32_t applied : 1; /* The prefix has its new routes. Only its first staged route says so.
			       */
	union {
		struct {
			uint32_t metric;
			uint32_t arrival; /* This keeps the order of one prefix's routes in a sort.
					   */
		};
		struct weft_route_set *before; /* An applied prefix had this set. */
	};
};

struct load {
	struct weft *weft;
	struct weft_router *router;
	struct staged *routes;
	size_t count, room, ip6_count;
	bool sorted;
};

static int compare_prefixes(const struct staged *left, const struct staged *right)
{
	return left->vrf - right->vrf
		       ?: memcmp(&left->prefix, &right->prefix, sizeof(left->prefix));
}

static int compare(const void *a, const void *b)
{
	const struct staged *left = a, *right = b;

	return compare_prefixes(left, right)
		       ?: (left->arrival > right->arrival) - (left->arrival < right->arrival);
}

static int stage(struct load *load, const struct weft_route *route, struct weft_error *error)
{
	const bool ip6 = route->prefix.ip.family == WEFT_IP6;

	/* Without this check, an endless source would take all memory before the table could
	 * refuse. */
	if ((ip6 ? load->ip6_count : load->count - load->ip6_count) == WEFT_MAX_PREFIXES)
		return weft_fail(error, ENOSPC, "the limit of %u routes of one family is reached",
				 WEFT_MAX_PREFIXES);
	if (route->source != WEFT_ROUTE_STATIC)
		return weft_fail(error, EINVAL, "only static routes can be loaded");
	if (load->count == load->room) {
		const size_t room = load->room * 2 + 1024;
		struct staged *routes = reallocarray(load->routes, room, sizeof(*routes));

		if (!routes)
			return weft_fail_memory(error, "the routes to load");
		load->routes = routes;
		load->room = room;
	}

	const int vrf = weft_vrf_find(load->router, route->vrf, error);
	const int adjacency = RTE_MIN(vrf, 0) ?: weft_routes_check(&route->prefix, error)
				      ?: weft_nexthop_get(load->router, vrf, route, error);
	if (adjacency < 0)
		return adjacency;

	struct staged *added = &load->routes[load->count];
	*added = (struct staged){vrf,
				 route->prefix,
				 adjacency,
				 route->if_absent,
				 .metric = route->metric,
				 .arrival = load->count};
	load->sorted &= !load->count++ || compare(added - 1, added) < 0;
	load->ip6_count += ip6;
	return 0;
}

static struct weft_rib *rib_for(const struct load *load, const struct staged *route)
{
	return &load->router->vrfs[route->vrf]->ribs[route->prefix.ip.family == WEFT_IP6];
}

static int add_to_draft(struct weft_rib *rib, unsigned *count, const struct staged *route,
			struct weft_error *error)
{
	const struct weft_candidate candidate = {route->adjacency, route->metric, WEFT_ROUTE_STATIC,
						 route->metric != 0};

	for (struct weft_candidate *at = rib->sets->draft; at < rib->sets->draft + *count; at++) {
		if (at->source == candidate.source && at->metric == candidate.metric) {
			*at = route->if_absent ? *at : candidate;
			return 0;
		}
	}
	return weft_routes_extend_draft(rib, &route->prefix, count, candidate, error);
}

/* Installs the routes from `first` up to `end`, which all have one prefix. */
static int apply(const struct load *load, struct staged *first, const struct staged *end,
		 struct weft_error *error)
{
	struct weft_rib *rib = rib_for(load, first);
	const struct weft_candidate any_static = {.source = WEFT_ROUTE_STATIC};
	unsigned count = weft_routes_draft(rib, &first->prefix, any_static, true);
	struct weft_route_set *set = NULL;
	int status = 0;

	for (const struct staged *route = first; route < end && !status; route++)
		status = add_to_draft(rib, &count, route, error);
	status = status ?: weft_route_set_get(rib, rib->sets->draft, count, false, &set, error)
			?: weft_routes_swap(rib, &first->prefix, &set, error);
	if (status) {
		weft_route_set_put(set);
		return status;
	}
	first->applied = true;
	first->before = set;
	return 0;
}

static int apply_all(struct load *load, struct weft_error *error)
{
	struct staged *first = load->routes, *const end = first + load->count;
	int status = 0;

	if (!load->sorted) {
		const struct weft_hold hold = weft_pause(load->weft);

		qsort(load->routes, load->count, sizeof(*load->routes), compare);
		weft_resume(load->weft, hold);
	}
	for (struct staged *next = first; first < end && !status; first = next) {
		while (next < end && compare_prefixes(next, first) == 0)
			next++;
		status = apply(load, first, next, error) ?: weft_yield(load->weft, error);
	}
	/* Undoing goes backwards, so the table never needs more room than it had. */
	for (struct staged *route = first; status && route > load->routes;) {
		if ((--route)->applied)
			weft_routes_swap(rib_for(load, route), &route->prefix, &route->before,
					 NULL);
		weft_yield(load->weft, NULL);
	}
	return status;
}

int weft_route_load(struct weft *weft,
		    int (*next)(struct weft_route *, void *context, struct weft_error *),
		    void *context, struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	struct load load = {weft, weft->router, .sorted = true};
	int status;

	do {
		struct weft_route route = {0};

		status = next(&route, context, error);
		if (status <= 0)
			break;
		status = stage(&load, &route, error) ?: weft_yield(weft, error);
	} while (!status);
	if (!status && load.count)
		status = apply_all(&load, error);
	for (size_t n = 0; n < load.count; n++) {
		if (load.routes[n].applied)
			weft_route_set_put(load.routes[n].before);
		weft_adjacency_put(weft->net, load.routes[n].adjacency);
		weft_yield(weft, NULL);
	}
	free(load.routes);
	return status;
}
