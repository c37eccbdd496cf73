/* SPDX-License-Identifier: BSD-3-Clause */
/* <weft/route.h> */
#include "ip/route.h"

#include "core/core.h"

struct visitor {
	const struct weft_net *net;
	int (*visit)(const struct weft_route *, void *context);
	void *context;
};

int weft_route_add(struct weft *weft, const struct weft_route *route, struct weft_error *error)
{
	WEFT_LOCKED(weft);

	return weft_routes_set(weft->net, route, false, error);
}

int weft_route_replace(struct weft *weft, const struct weft_route *route, struct weft_error *error)
{
	WEFT_LOCKED(weft);

	return weft_routes_set(weft->net, route, true, error);
}

int weft_route_del(struct weft *weft, const struct weft_prefix *prefix, struct weft_error *error)
{
	WEFT_LOCKED(weft);

	return weft_routes_del(weft->net, prefix, error);
}

int weft_route_load(struct weft *weft,
		    int (*next)(struct weft_route *, void *context, struct weft_error *),
		    void *context, struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);

	return weft_routes_load(weft->net, next, context, error);
}

static int visit_prefix(const struct weft_prefix *prefix, uint32_t hop, void *context)
{
	const struct visitor *visitor = context;
	struct weft_nexthop paths[WEFT_MAX_NEXTHOPS];
	struct weft_route route = {.prefix = *prefix};

	weft_hop_describe(visitor->net, hop, &route, paths);
	return visitor->visit(&route, visitor->context);
}

int weft_route_get(struct weft *weft, const struct weft_ip *ip,
		   int (*visit)(const struct weft_route *, void *context), void *context,
		   struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int status = weft_ip_check(ip, error);
	struct weft_prefix prefix;

	if (status)
		return status;

	const uint32_t hop = weft_fib_longest(weft_net_fib(weft->net, ip->family), ip, &prefix);
	if (!hop)
		return weft_fail(error, ENETUNREACH, "there is no route to %s", weft_ip_text(ip).s);
	return visit_prefix(&prefix, hop, &(struct visitor){weft->net, visit, context});
}

int weft_route_find(struct weft *weft, const struct weft_prefix *prefix,
		    int (*visit)(const struct weft_route *, void *context), void *context)
{
	WEFT_LOCKED(weft);

	if (weft_prefix_check(prefix, NULL) != 0)
		return 0;

	const struct weft_prefix network = weft_prefix_network(prefix);
	const uint32_t hop = weft_fib_exact(weft_net_fib(weft->net, network.ip.family), &network);
	return hop ? visit_prefix(&network, hop, &(struct visitor){weft->net, visit, context}) : 0;
}

int weft_route_walk(struct weft *weft, enum weft_family family,
		    int (*visit)(const struct weft_route *, void *context), void *context)
{
	WEFT_LOCKED_BULK(weft);
	struct visitor visitor = {weft->net, visit, context};
	int status = 0;

	if (family != WEFT_IP6)
		status = weft_fib_walk(weft_net_fib(weft->net, WEFT_IP4), visit_prefix, &visitor);
	if (family != WEFT_IP4 && !status)
		status = weft_fib_walk(weft_net_fib(weft->net, WEFT_IP6), visit_prefix, &visitor);
	return status;
}

static void add_usage(struct weft_route_usage *usage, const struct weft_fib *fib)
{
	usage->routes += weft_fib_count(fib);
	usage->bytes += weft_fib_bytes(fib);
}

void weft_route_usage_get(struct weft *weft, enum weft_family family,
			  struct weft_route_usage *usage)
{
	WEFT_LOCKED(weft);

	*usage = (struct weft_route_usage){0};
	if (family != WEFT_IP6)
		add_usage(usage, weft_net_fib(weft->net, WEFT_IP4));
	if (family != WEFT_IP4)
		add_usage(usage, weft_net_fib(weft->net, WEFT_IP6));
}
