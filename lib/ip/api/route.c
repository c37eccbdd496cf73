/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls of <weft/route.h> that change one route, or report routes. */
#include "core/core.h"
#include "iface/group.h"
#include "ip/nexthop.h"
#include "ip/routes.h"
#include "ip/vrf.h"

struct visitor {
	struct weft_rib *rib;
	const char *vrf;
	int (*visit)(const struct weft_route *, void *context);
	void *context;
};

/* Returns NULL, and fails, if there is no such VRF. */
static struct weft_rib *rib_for(struct weft *weft, const char *vrf, enum weft_family family,
				struct weft_error *error)
{
	const int number = weft_vrf_find(weft->router, vrf, error);

	return number < 0 ? NULL : &weft->router->vrfs[number]->ribs[family == WEFT_IP6];
}

static int check(const struct weft_route *route, struct weft_error *error)
{
	if ((unsigned)route->source >= WEFT_ROUTE_FROM_ADDRESS)
		return weft_fail(error, EINVAL, "routes of that source come from addresses only");
	return weft_routes_check(&route->prefix, error);
}

static int set(struct weft *weft, const struct weft_route *route, bool replace,
	       struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_rib *rib = rib_for(weft, route->vrf, route->prefix.ip.family, error);
	struct weft_candidate candidate = {.metric = route->metric, .source = route->source};
	int status = rib ? check(route, error) : -ENODEV;

	if (status)
		return status;

	const bool exists = weft_routes_find(rib, &route->prefix, candidate);
	if (!replace && exists)
		return weft_fail(error, EEXIST,
				 "there is a route to %s; use `route replace`, or another metric",
				 weft_prefix_text(&route->prefix).s);

	const int adjacency = weft_nexthop_get(weft->router, rib->vrf, route, error);
	if (adjacency < 0)
		return adjacency;
	candidate.adjacency = adjacency;
	/* A caller that knows nothing of metrics expects to replace what it has loaded. */
	if (replace && !exists && !route->metric && route->source == WEFT_ROUTE_STATIC)
		status = weft_routes_put_over_listed(rib, &route->prefix, candidate, error);
	else
		status = weft_routes_put(rib, &route->prefix, candidate, error);
	weft_adjacency_put(weft->net, adjacency);
	return status;
}

int weft_route_add(struct weft *weft, const struct weft_route *route, struct weft_error *error)
{
	return set(weft, route, false, error);
}

int weft_route_replace(struct weft *weft, const struct weft_route *route, struct weft_error *error)
{
	return set(weft, route, true, error);
}

static int withdraw(struct weft *weft, const struct weft_route *route, bool any_metric,
		    struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_rib *rib = rib_for(weft, route->vrf, route->prefix.ip.family, error);
	const struct weft_candidate unwanted = {.metric = route->metric, .source = route->source};
	const int status = rib ? check(route, error) : -ENODEV;

	if (status)
		return status;

	const struct weft_route_set *set = weft_rib_exact(rib, &route->prefix);
	if (set && weft_routes_draft(rib, &route->prefix, unwanted, any_metric) < set->count) {
		weft_routes_withdraw(rib, &route->prefix, unwanted, any_metric);
		return 0;
	}
	if (set && any_metric && set->candidates->source == WEFT_ROUTE_FROM_ADDRESS &&
	    weft_adjacency_has_paths(set->candidates->adjacency))
		return weft_fail(error, EEXIST,
				 "the route to %s comes from an address of %s; change that instead",
				 weft_prefix_text(&route->prefix).s,
				 weft->net
					 ->ifaces[weft_adjacency_iface(weft->net,
								       set->candidates->adjacency)]
					 .name);
	return weft_fail(error, ENOENT, "there is no %sroute to %s; see `route show`",
			 set ? "such " : "", weft_prefix_text(&route->prefix).s);
}

int weft_vrf_route_del(struct weft *weft, const char *vrf, const struct weft_prefix *prefix,
		       struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_route from_linux = {*prefix, .source = WEFT_ROUTE_FROM_LINUX, .vrf = vrf};
	struct weft_error first;
	const int status = withdraw(weft, &(struct weft_route){*prefix, .vrf = vrf}, true, &first);

	if (!status || (status == -ENOENT && withdraw(weft, &from_linux, true, NULL) == 0))
		return 0;
	if (error)
		*error = first;
	return status;
}

int weft_route_del(struct weft *weft, const struct weft_prefix *prefix, struct weft_error *error)
{
	return weft_vrf_route_del(weft, NULL, prefix, error);
}

int weft_route_remove(struct weft *weft, const struct weft_route *route, struct weft_error *error)
{
	return withdraw(weft, route, false, error);
}

static int visit_candidate(const struct visitor *visitor, const struct weft_prefix *prefix,
			   const struct weft_route_set *set, unsigned place)
{
	const struct weft_candidate *candidate = &set->candidates[place];
	struct weft_nexthop paths[WEFT_MAX_NEXTHOPS];
	struct weft_route route = {*prefix, .metric = candidate->metric,
				   .source = candidate->source, .vrf = visitor->vrf,
				   .backup = place != weft_route_set_active(set)};

	weft_nexthop_describe(visitor->rib->sets->net, candidate->adjacency, &route, paths);
	return visitor->visit(&route, visitor->context);
}

static int visit_prefix(const struct weft_prefix *prefix, uint32_t adjacency, void *context)
{
	const struct visitor *visitor = context;
	struct weft_route_set *set = weft_rib_exact(visitor->rib, prefix);
	int status = 0;

	if (!set)
		return 0;
	set->references++; /* The visitor may remove the route that it is given. */
	for (unsigned place = 0; place < set->count && !status; place++)
		status = visit_candidate(visitor, prefix, set, place);
	weft_route_set_put(set);
	return status;
}

int weft_vrf_route_get(struct weft *weft, const char *vrf, const struct weft_ip *ip,
		       int (*visit)(const struct weft_route *, void *context), void *context,
		       struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct visitor visitor = {rib_for(weft, vrf, ip->family, error), vrf, visit, context};
	struct weft_prefix prefix = {*ip, weft_family_bits(ip->family)};
	const int status = visitor.rib ? weft_ip_check(ip, error) : -ENODEV;

	if (status)
		return status;

	const struct weft_route_set *set = weft_rib_longest(visitor.rib, &prefix);
	if (!set)
		return weft_fail(error, ENETUNREACH, "there is no route to %s", weft_ip_text(ip).s);
	return visit_candidate(&visitor, &prefix, set, weft_route_set_active(set));
}

int weft_route_get(struct weft *weft, const struct weft_ip *ip,
		   int (*visit)(const struct weft_route *, void *context), void *context,
		   struct weft_error *error)
{
	return weft_vrf_route_get(weft, NULL, ip, visit, context, error);
}

int weft_vrf_route_walk(struct weft *weft, const char *vrf, const struct weft_prefix *within,
			bool exact, int (*visit)(const struct weft_route *, void *context),
			void *context, struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	struct visitor visitor = {rib_for(weft, vrf, within->ip.family, error), vrf, visit,
				  context};
	const int status = visitor.rib ? weft_prefix_check(within, error) : -ENODEV;

	if (status)
		return status;

	const struct weft_prefix network = weft_prefix_network(within);
	if (exact)
		return visit_prefix(&network, WEFT_ADJ_NONE, &visitor);
	return weft_fib_walk(&visitor.rib->fib, &network, visit_prefix, &visitor);
}

int weft_route_find(struct weft *weft, const struct weft_prefix *prefix,
		    int (*visit)(const struct weft_route *, void *context), void *context)
{
	if (weft_prefix_check(prefix, NULL) != 0)
		return 0;
	return weft_vrf_route_walk(weft, NULL, prefix, true, visit, context, NULL);
}

int weft_route_walk(struct weft *weft, enum weft_family family,
		    int (*visit)(const struct weft_route *, void *context), void *context)
{
	WEFT_LOCKED_BULK(weft);
	const struct weft_prefix all4 = {.ip.family = WEFT_IP4}, all6 = {.ip.family = WEFT_IP6};
	int status = 0;

	if (family != WEFT_IP6)
		status = weft_vrf_route_walk(weft, NULL, &all4, false, visit, context, NULL);
	if (family != WEFT_IP4 && !status)
		status = weft_vrf_route_walk(weft, NULL, &all6, false, visit, context, NULL);
	return status;
}

static void add_usage(struct weft_route_usage *usage, const struct weft_router *router, bool is_ip6)
{
	usage->bytes += weft_arena_bytes(&router->arenas[is_ip6]);
	for (unsigned number = 0; number < RTE_DIM(router->vrfs); number++) {
		if (!router->vrfs[number])
			continue;

		const struct weft_rib *rib = &router->vrfs[number]->ribs[is_ip6];

		usage->routes += rib->routes;
		usage->bytes += sizeof(*rib) + rib->bytes + weft_fib_bytes(&rib->fib) +
				weft_fib_bytes(&rib->neighbors);
	}
}

void weft_route_usage_get(struct weft *weft, enum weft_family family,
			  struct weft_route_usage *usage)
{
	WEFT_LOCKED(weft);

	*usage = (struct weft_route_usage){0};
	if (family != WEFT_IP6)
		add_usage(usage, weft->router, false);
	if (family != WEFT_IP4)
		add_usage(usage, weft->router, true);
}
