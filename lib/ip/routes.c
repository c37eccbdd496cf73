/* SPDX-License-Identifier: BSD-3-Clause */
#include "ip/routes.h"

#include <weft/module.h>

#include "iface/group.h"
#include "ip/host_route.h"
#include "ip/nexthop.h"

int weft_routes_check(const struct weft_prefix *prefix, struct weft_error *error)
{
	const int status = weft_prefix_check(prefix, error);

	if (status)
		return status;

	const struct weft_prefix network = weft_prefix_network(prefix);
	if (!weft_ip_equal(&network.ip, &prefix->ip))
		return weft_fail(error, EINVAL, "%s has bits set past its length; expected %s",
				 weft_prefix_text(prefix).s, weft_prefix_text(&network).s);
	return 0;
}

int weft_routes_swap(struct weft_rib *rib, const struct weft_prefix *prefix,
		     struct weft_route_set **set, struct weft_error *error)
{
	const int status = weft_rib_swap(rib, prefix, set, error);

	if (!status)
		weft_host_routes_follow(rib, prefix);
	return status;
}

/* Several interfaces may have the same address, so the routes of addresses differ by adjacency. */
static bool is_same_route(const struct weft_candidate *a, const struct weft_candidate *b,
			  bool any_metric)
{
	if (a->source != b->source)
		return false;
	if (a->source == WEFT_ROUTE_FROM_ADDRESS)
		return a->adjacency == b->adjacency;
	return any_metric || a->metric == b->metric;
}

const struct weft_candidate *weft_routes_find(struct weft_rib *rib,
					      const struct weft_prefix *prefix,
					      struct weft_candidate wanted)
{
	const struct weft_route_set *set = weft_rib_exact(rib, prefix);

	for (unsigned n = 0; set && n < set->count; n++)
		if (is_same_route(&set->candidates[n], &wanted, false))
			return &set->candidates[n];
	return NULL;
}

unsigned weft_routes_draft(struct weft_rib *rib, const struct weft_prefix *prefix,
			   struct weft_candidate omitted, bool any_metric)
{
	const struct weft_route_set *set = weft_rib_exact(rib, prefix);
	unsigned count = 0;

	for (unsigned n = 0; set && n < set->count; n++)
		if (!is_same_route(&set->candidates[n], &omitted, any_metric))
			rib->sets->draft[count++] = set->candidates[n];
	return count;
}

int weft_routes_extend_draft(struct weft_rib *rib, const struct weft_prefix *prefix,
			     unsigned *count, struct weft_candidate added, struct weft_error *error)
{
	unsigned given = 0;

	for (unsigned n = 0; n < *count; n++)
		given += rib->sets->draft[n].source != WEFT_ROUTE_FROM_ADDRESS;
	if (added.source != WEFT_ROUTE_FROM_ADDRESS && given == WEFT_MAX_ROUTES_PER_PREFIX)
		return weft_fail(error, ENOSPC, "%s is at the limit of %d routes to one prefix",
				 weft_prefix_text(prefix).s, WEFT_MAX_ROUTES_PER_PREFIX);
	rib->sets->draft[(*count)++] = added;
	return 0;
}

static int commit_draft(struct weft_rib *rib, const struct weft_prefix *prefix, unsigned count,
			bool best_effort, struct weft_error *error)
{
	struct weft_route_set *set;
	const int status =
		weft_route_set_get(rib, rib->sets->draft, count, best_effort, &set, error)
			?: weft_routes_swap(rib, prefix, &set, error);

	weft_route_set_put(set);
	return status;
}

int weft_routes_put(struct weft_rib *rib, const struct weft_prefix *prefix,
		    struct weft_candidate candidate, struct weft_error *error)
{
	unsigned count = weft_routes_draft(rib, prefix, candidate, false);

	return weft_routes_extend_draft(rib, prefix, &count, candidate, error)
		       ?: commit_draft(rib, prefix, count, false, error);
}

int weft_routes_put_over_listed(struct weft_rib *rib, const struct weft_prefix *prefix,
				struct weft_candidate candidate, struct weft_error *error)
{
	const struct weft_route_set *set = weft_rib_exact(rib, prefix);
	unsigned count = 0;

	for (unsigned n = 0; set && n < set->count; n++)
		if (!set->candidates[n].listed_metric)
			rib->sets->draft[count++] = set->candidates[n];
	return weft_routes_extend_draft(rib, prefix, &count, candidate, error)
		       ?: commit_draft(rib, prefix, count, false, error);
}

void weft_routes_withdraw(struct weft_rib *rib, const struct weft_prefix *prefix,
			  struct weft_candidate unwanted, bool any_metric)
{
	const unsigned count = weft_routes_draft(rib, prefix, unwanted, any_metric);

	if (commit_draft(rib, prefix, count, true, NULL) != 0)
		commit_draft(rib, prefix, 0, true, NULL);
}

static bool uses(const struct weft_route_set *set, unsigned iface)
{
	if (!(set->ifaces & weft_bit(iface % 64)))
		return false;
	for (unsigned n = 0; n < set->count; n++)
		if (weft_nexthop_uses(set->rib->sets->net, set->candidates[n].adjacency, iface))
			return true;
	return false;
}

/* Returns a reference to the set without the interface. It is NULL if nothing can be kept. */
static struct weft_route_set *set_without(const struct weft_route_set *set, unsigned iface)
{
	struct weft_route_sets *sets = set->rib->sets;
	struct weft_route_set *rest;
	unsigned count = 0;

	for (unsigned n = 0; n < set->count; n++) {
		struct weft_candidate kept = set->candidates[n];

		if (weft_nexthop_uses(sets->net, kept.adjacency, iface))
			kept.adjacency = weft_nexthop_without(sets->net, kept.adjacency, iface);
		else
			weft_adjacency_hold(sets->net, kept.adjacency);
		if (kept.adjacency)
			sets->draft[count++] = kept;
	}
	weft_route_set_get(set->rib, sets->draft, count, true, &rest, NULL);
	while (count)
		weft_adjacency_put(sets->net, sets->draft[--count].adjacency);
	return rest;
}

static void move_prefixes(struct weft_route_set *from, struct weft_route_set *to)
{
	while (from->prefix_count) {
		const struct weft_prefix prefix =
			weft_route_set_prefix(from, from->prefix_count - 1);
		struct weft_route_set *set = to;

		if (to)
			to->references++;
		if (weft_routes_swap(from->rib, &prefix, &set, NULL) != 0) {
			weft_route_set_put(set);
			set = NULL;
			weft_routes_swap(from->rib, &prefix, &set, NULL);
		}
		weft_route_set_put(set);
		weft_yield(from->rib->sets->net->weft, NULL);
	}
}

static void forget_in(const struct weft_route_set_list *list, unsigned iface)
{
	for (struct weft_route_set *set = LIST_FIRST(list), *next; set; set = next) {
		set->references++; /* This keeps it in the list once its prefixes have left. */
		if (uses(set, iface)) {
			struct weft_route_set *rest = set_without(set, iface);

			move_prefixes(set, rest);
			weft_route_set_put(rest);
		}
		next = LIST_NEXT(set, link);
		weft_route_set_put(set);
	}
}

void weft_routes_forget(struct weft_router *router, unsigned iface)
{
	forget_in(&router->route_sets.of_iface[iface], iface);
	forget_in(&router->route_sets.of_several, iface);
}

void weft_routes_flush(struct weft_rib *rib)
{
	for (uint32_t number = 0; rib->prefixes && number < rib->sets->numbers.end; number++) {
		struct weft_route_set *set = rib->sets->by_number[number];

		if (!set || set->rib != rib)
			continue;
		set->references++;
		move_prefixes(set, NULL);
		weft_route_set_put(set);
	}
}
