/* SPDX-License-Identifier: BSD-3-Clause */
#include "ip/route.h"

#include <stdlib.h>

struct change {
	struct weft_prefix prefix;
	uint32_t hop; /* the one to put in; once applied, the one that came out */
};

struct changes {
	struct change *list;
	size_t count, capacity;
	size_t ip6_count;
};

static bool comes_from_address(uint32_t hop)
{
	return (weft_hop_is_ours(hop) && weft_hop_has_paths(hop)) ||
	       weft_hop_range(hop) == WEFT_HOP_CONNECTED;
}

/* Returns the next hop that the prefix has now, if a user may change that; otherwise fails. */
static int current_hop(const struct weft_net *net, const struct weft_prefix *prefix,
		       struct weft_error *error)
{
	const int status = weft_prefix_check(prefix, error);

	if (status)
		return status;

	const struct weft_prefix network = weft_prefix_network(prefix);
	if (!weft_ip_equal(&network.ip, &prefix->ip))
		return weft_fail(error, EINVAL, "%s has bits set past its length; expected %s",
				 weft_prefix_text(prefix).s, weft_prefix_text(&network).s);

	const uint32_t hop = weft_fib_exact(weft_net_fib(net, prefix->ip.family), prefix);
	if (comes_from_address(hop))
		return weft_fail(error, EEXIST,
				 "the route to %s comes from an address of %s; change that instead",
				 weft_prefix_text(prefix).s,
				 net->ifaces[weft_hop_iface(net, hop)].name);
	return hop;
}

/* Applying a change a second time undoes it, and that cannot fail. */
static int apply(struct weft_net *net, struct change *change, struct weft_error *error)
{
	struct weft_fib *fib = weft_net_fib(net, change->prefix.ip.family);
	uint32_t old = WEFT_HOP_NONE;
	int status = 0;

	if (change->hop)
		status = weft_fib_set(fib, &change->prefix, change->hop, &old, error);
	else
		old = weft_fib_remove(fib, &change->prefix);
	if (!status)
		change->hop = old;
	return status;
}

/* Consumes the reference to `hop`. */
static int change_one(struct weft_net *net, const struct weft_prefix *prefix, uint32_t hop,
		      struct weft_error *error)
{
	struct change change = {*prefix, hop};
	const int status = apply(net, &change, error);

	weft_hop_put(net, change.hop);
	return status;
}

int weft_routes_set(struct weft_net *net, const struct weft_route *route, bool replace,
		    struct weft_error *error)
{
	const int old = current_hop(net, &route->prefix, error);

	if (old > 0 && !replace)
		return weft_fail(error, EEXIST, "there is a route to %s; use `route replace`",
				 weft_prefix_text(&route->prefix).s);

	const int hop = old < 0 ? old : weft_hop_get(net, route, error);
	return hop < 0 ? hop : change_one(net, &route->prefix, hop, error);
}

int weft_routes_del(struct weft_net *net, const struct weft_prefix *prefix,
		    struct weft_error *error)
{
	const int old = current_hop(net, prefix, error);

	if (!old)
		return weft_fail(error, ENOENT, "there is no route to %s; see `route show`",
				 weft_prefix_text(prefix).s);
	return old < 0 ? old : change_one(net, prefix, WEFT_HOP_NONE, error);
}

static int stage(struct weft_net *net, struct changes *changes, const struct weft_route *route,
		 struct weft_error *error)
{
	const bool ip6 = route->prefix.ip.family == WEFT_IP6;

	/* Now, or a source without end would take all memory before the table could refuse. */
	if ((ip6 ? changes->ip6_count : changes->count - changes->ip6_count) ==
	    WEFT_FIB_MAX_PREFIXES)
		return weft_fail(error, ENOSPC, "the limit of %u routes of one family is reached",
				 WEFT_FIB_MAX_PREFIXES);
	if (changes->count == changes->capacity) {
		const size_t capacity = changes->capacity * 2 + 1024;
		struct change *list = reallocarray(changes->list, capacity, sizeof(*list));

		if (!list)
			return weft_fail_memory(error, "the routes to load");
		changes->list = list;
		changes->capacity = capacity;
	}

	const int old = current_hop(net, &route->prefix, error);
	const int hop = old < 0 ? old : weft_hop_get(net, route, error);
	if (hop < 0)
		return hop;
	changes->list[changes->count++] = (struct change){route->prefix, hop};
	changes->ip6_count += ip6;
	return 0;
}

static int apply_all(struct weft_net *net, struct changes *changes, struct weft_error *error)
{
	for (size_t done = 0; done < changes->count; done++) {
		const int status = apply(net, &changes->list[done], error);

		if (!status)
			continue;
		while (done)
			apply(net, &changes->list[--done], NULL);
		return status;
	}
	return 0;
}

int weft_routes_load(struct weft_net *net,
		     int (*next)(struct weft_route *, void *context, struct weft_error *),
		     void *context, struct weft_error *error)
{
	struct changes changes = {0};
	int status;

	for (;;) {
		struct weft_route route = {0};

		status = next(&route, context, error);
		if (status <= 0)
			break;
		status = stage(net, &changes, &route, error);
		if (status)
			break;
	}
	if (!status)
		status = apply_all(net, &changes, error);
	for (size_t n = 0; n < changes.count; n++)
		weft_hop_put(net, changes.list[n].hop);
	free(changes.list);
	return status;
}

struct forgetting {
	struct weft_net *net;
	unsigned iface;
};

static int forget_in(const struct weft_prefix *prefix, uint32_t hop, void *context)
{
	const struct forgetting *gone = context;

	if (weft_hop_uses(gone->net, hop, gone->iface))
		change_one(gone->net, prefix, weft_hop_without(gone->net, hop, gone->iface), NULL);
	return 0;
}

void weft_routes_forget(struct weft_net *net, unsigned iface)
{
	weft_fib_walk(net->fib4, forget_in, &(struct forgetting){net, iface});
	weft_fib_walk(net->fib6, forget_in, &(struct forgetting){net, iface});
}
