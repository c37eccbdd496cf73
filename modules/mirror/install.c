/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Gives the RIB one of Linux's routes for each metric of a prefix. The RIB then chooses among
 * those and Weft's own. A prefix's routes change in one step, so no packet sees a part of them.
 */
#include <stdlib.h>

#include "iface/group.h"
#include "ip/nexthop.h"
#include "ip/routes.h"
#include "mirror/state.h"

struct paths {
	unsigned count;
	struct weft_nexthop list[WEFT_MAX_NEXTHOPS];
};

struct chosen {
	unsigned count;
	struct weft_candidate list[WEFT_MAX_ROUTES_PER_PREFIX];
};

/* Collects the usable paths. One into another VRF counts only if Linux knows of that VRF. */
static void take_paths(struct weft_mirror *mirror, unsigned vrf,
		       const struct weft_linux_route *route, struct paths *paths)
{
	for (unsigned n = 0; n < route->path_count && !route->unsupported; n++) {
		const struct weft_kernel_path *path = &route->paths[n];
		const struct weft_twin *twin = weft_twin_under(mirror, path->link);

		if (twin && !path->dead && (weft_twin_hidden_vrf(mirror, twin) ?: vrf) == vrf &&
		    paths->count < WEFT_MAX_NEXTHOPS)
			paths->list[paths->count++] =
				(struct weft_nexthop){twin->dev, path->via, .weight = path->weight};
	}
}

static int compare_nexthops(const void *left, const void *right)
{
	const struct weft_nexthop *a = left, *b = right;

	return strcmp(a->dev, b->dev) ?: memcmp(&a->via, &b->via, sizeof(a->via));
}

/* The paths are sorted, so that flows keep theirs in whatever order Linux reported them. */
static void gather_paths(struct weft_mirror *mirror, unsigned vrf,
			 const struct weft_linux_route *route, struct paths *paths)
{
	take_paths(mirror, vrf, route, paths);
	for (const struct weft_linux_route *other = route->next;
	     route->shares && other && weft_linux_rank(other) == weft_linux_rank(route);
	     other = other->next)
		if (other->shares)
			take_paths(mirror, vrf, other, paths);
	if (paths->count > 1)
		qsort(paths->list, paths->count, sizeof(*paths->list), compare_nexthops);
}

void weft_mirror_refuse_route(struct weft_mirror *mirror, const struct weft_prefix *prefix,
			      struct weft_error *error)
{
	weft_error_prefix(error, "Linux's route to %s is left out", weft_prefix_text(prefix).s);
	weft_mirror_refuse(mirror, error);
}

/* Takes a reference to the adjacency of a route, unless the engine cannot follow that route. */
static void choose(struct weft_mirror *mirror, const struct weft_shadow_entry *entry,
		   const struct weft_linux_route *route, struct chosen *chosen)
{
	struct weft_error error;
	struct paths paths;

	for (unsigned n = 0; n < chosen->count; n++)
		if (chosen->list[n].metric == route->metric)
			return;
	paths.count = 0;
	if (route->type == WEFT_ROUTE_UNICAST) {
		gather_paths(mirror, entry->scope, route, &paths);
		if (!paths.count)
			return;
	}

	const struct weft_route wanted = {entry->prefix, route->type, paths.count, paths.list};
	const int adjacency = weft_nexthop_get(mirror->weft->router, entry->scope, &wanted, &error);

	if (adjacency < 0)
		weft_mirror_refuse_route(mirror, &entry->prefix, &error);
	else
		chosen->list[chosen->count++] =
			(struct weft_candidate){adjacency, route->metric, WEFT_ROUTE_FROM_LINUX};
}

static const struct weft_candidate from_linux = {.source = WEFT_ROUTE_FROM_LINUX};

static int replace(struct weft_rib *rib, const struct weft_prefix *prefix,
		   const struct chosen *chosen, struct weft_error *error)
{
	unsigned count = weft_routes_draft(rib, prefix, from_linux, true);
	struct weft_route_set *set = NULL;
	int status = weft_routes_check(prefix, error);

	for (unsigned n = 0; n < chosen->count && !status; n++)
		status = weft_routes_extend_draft(rib, prefix, &count, chosen->list[n], error);
	status = status ?: weft_route_set_get(rib, rib->sets->draft, count, true, &set, error);
	status = status ?: weft_routes_swap(rib, prefix, &set, error);
	weft_route_set_put(set);
	return status;
}

void weft_mirror_install(struct weft_mirror *mirror, struct weft_shadow_entry *entry)
{
	struct weft_vrf_tables *vrf = mirror->weft->router->vrfs[entry->scope];
	struct weft_rib *rib = &vrf->ribs[entry->prefix.ip.family == WEFT_IP6];
	struct weft_error error;
	struct chosen chosen;

	chosen.count = 0;
	for (const struct weft_linux_route *route = entry->candidates;
	     route && chosen.count < RTE_DIM(chosen.list); route = route->next)
		choose(mirror, entry, route, &chosen);

	const bool installed = chosen.count && replace(rib, &entry->prefix, &chosen, &error) == 0;

	if (chosen.count && !installed)
		weft_mirror_refuse_route(mirror, &entry->prefix, &error);
	if (entry->installed && !installed)
		weft_routes_withdraw(rib, &entry->prefix, from_linux, true);
	weft_shadow_mark(&mirror->routes, entry, installed);
	while (chosen.count)
		weft_adjacency_put(mirror->weft->net, chosen.list[--chosen.count].adjacency);
}
