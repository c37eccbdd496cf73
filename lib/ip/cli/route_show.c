/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Listing routes. A table may hold millions, and a client may be slow, so a listing is made from a
 * compact copy: the lock is held only to take it, and each route's JSON lives only to be written.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/addr.h"
#include "ip/cli/route.h"
#include "mirror/mirror.h"

/* All of a route but its prefix. Few differ, so routes share them. */
struct target {
	enum weft_route_type type;
	unsigned count;
	struct hop {
		struct weft_nexthop nexthop; /* without `dev` */
		char dev[WEFT_NAME_SIZE];
	} hops[WEFT_MAX_NEXTHOPS]; /* a shared copy ends after `count` */
};

struct snapshot {
	struct weft_call *call;
	enum weft_family family; /* or both */
	struct weft_prefix within;
	enum weft_route_type last_type;
	bool unmirrored; /* leave out what came from Linux */
	void *targets; /* a tsearch() tree */
	struct listed {
		struct weft_prefix prefix;
		const struct target *target;
	} * entries;
	size_t count, room;
};

static size_t target_size(const struct target *target)
{
	return offsetof(struct target, hops) + target->count * sizeof(struct hop);
}

static int compare_targets(const void *a, const void *b)
{
	const int longer = (int)target_size(a) - (int)target_size(b);

	return longer ?: memcmp(a, b, target_size(a));
}

static void make_target(struct target *target, const struct weft_route *route)
{
	target->type = route->type;
	target->count = route->nexthop_count;
	memset(target->hops, 0, target->count * sizeof(struct hop));
	for (unsigned i = 0; i < target->count; i++) {
		const struct weft_nexthop *from = &route->nexthops[i];
		struct hop *to = &target->hops[i];

		to->nexthop.via = from->via;
		to->nexthop.lladdr = from->lladdr;
		to->nexthop.weight = from->weight ?: 1;
		to->nexthop.dead = from->dead;
		strncpy(to->dev, from->dev ?: "", sizeof(to->dev) - 1);
	}
}

static const struct target *share_target(struct snapshot *snapshot, const struct target *target)
{
	struct target **found = tfind(target, &snapshot->targets, compare_targets);

	if (found)
		return *found;

	void *copy = malloc(target_size(target));
	if (copy &&
	    tsearch(memcpy(copy, target, target_size(target)), &snapshot->targets, compare_targets))
		return copy;
	free(copy);
	return NULL;
}

static bool is_wanted(const struct snapshot *snapshot, const struct weft_route *route)
{
	const struct weft_prefix *within = &snapshot->within;
	bool on_dev = !snapshot->call->only_dev;

	for (unsigned i = 0; i < route->nexthop_count; i++)
		on_dev |= weft_call_selects(snapshot->call, route->nexthops[i].dev ?: "");
	return on_dev && route->type <= snapshot->last_type &&
	       (!within->ip.family || (route->prefix.length >= within->length &&
				       weft_prefix_contains(within, &route->prefix.ip)));
}

static int copy_route(const struct weft_route *route, void *context)
{
	struct snapshot *snapshot = context;
	struct target target;

	if (!is_wanted(snapshot, route) ||
	    (snapshot->unmirrored &&
	     weft_mirror_has_route(snapshot->call->control, &route->prefix)))
		return 0;
	if (snapshot->count == snapshot->room) {
		const size_t room = snapshot->room * 2 ?: 256;
		struct listed *entries = reallocarray(snapshot->entries, room, sizeof(*entries));

		if (!entries)
			return -ENOMEM;
		snapshot->entries = entries;
		snapshot->room = room;
	}
	make_target(&target, route);

	const struct listed entry = {route->prefix, share_target(snapshot, &target)};
	snapshot->entries[snapshot->count++] = entry;
	return entry.target ? 0 : -ENOMEM;
}

static int list(struct snapshot *snapshot, int (*write)(struct weft_call *, const struct listed *))
{
	struct weft_call *call = snapshot->call;
	int status = weft_route_walk(call->weft, snapshot->family, copy_route, snapshot);

	if (status)
		status = weft_fail_memory(call->error, "a copy of the routes");
	for (size_t i = 0; i < snapshot->count && !status; i++)
		status = write(call, &snapshot->entries[i]);
	tdestroy(snapshot->targets, free);
	free(snapshot->entries);
	return status;
}

static json_t *hop_json(const struct hop *hop, bool weighted)
{
	const struct weft_nexthop *nexthop = &hop->nexthop;
	const bool has_mac = !weft_mac_is_zero(&nexthop->lladdr);

	return json_pack("{ss* ss* so so* so*}", "via",
			 nexthop->via.family ? weft_ip_text(&nexthop->via).s : NULL, "lladdr",
			 has_mac ? weft_mac_text(&nexthop->lladdr).s : NULL, "dev",
			 weft_json_text(hop->dev), "weight",
			 weighted ? json_integer(nexthop->weight) : NULL, "dead",
			 nexthop->dead ? json_true() : NULL);
}

static json_t *route_json(const struct listed *entry)
{
	const struct target *target = entry->target;
	json_t *route = json_pack("{ss ss* so*}", "prefix", weft_prefix_text(&entry->prefix).s,
				  "type", target->type ? weft_route_type_names[target->type] : NULL,
				  "nexthops", target->count > 1 ? json_array() : NULL);
	int failed = 0;

	if (target->count == 1)
		failed = json_object_update_new(route, hop_json(target->hops, false));
	for (unsigned i = 0; target->count > 1 && i < target->count; i++)
		failed |= json_array_append_new(json_object_get(route, "nexthops"),
						hop_json(&target->hops[i], true));
	if (failed)
		json_decref(route);
	return failed ? NULL : route;
}

static int show_entry(struct weft_call *call, const struct listed *entry)
{
	return weft_reply_item(call, route_json(entry));
}

int weft_route_run_show(struct weft_call *call, struct weft_args *args)
{
	struct snapshot snapshot = {.call = call, .last_type = WEFT_ROUTE_CONNECTED};

	while (weft_args_more(args)) {
		if (weft_keyword(args, "ip4"))
			snapshot.family = WEFT_IP4;
		else if (weft_keyword(args, "ip6"))
			snapshot.family = WEFT_IP6;
		else if (weft_keyword(args, "all"))
			snapshot.last_type = WEFT_ROUTE_BROADCAST;
		else if (!snapshot.within.ip.family && strpbrk(weft_args_peek(args), ".:"))
			snapshot.within = weft_arg_prefix(args);
		else if (!weft_call_select_dev(call, args))
			break;
	}
	return weft_args_end(args) ?: list(&snapshot, show_entry);
}

/* Its "dev" is always there: that of the first next hop that is alive, or null. */
static int reply_found(const struct weft_route *found, void *call)
{
	struct target target;
	json_t *dev = json_null();

	make_target(&target, found);
	for (unsigned i = 0; i < target.count && json_is_null(dev); i++)
		if (!target.hops[i].nexthop.dead || i + 1 == target.count)
			dev = weft_json_text(target.hops[i].dev);

	json_t *route = route_json(&(struct listed){found->prefix, &target});
	if (json_object_set_new(route, "dev", dev) == 0)
		return weft_reply(call, route);
	json_decref(route);
	return weft_reply(call, NULL);
}

int weft_route_run_get(struct weft_call *call, struct weft_args *args)
{
	const struct weft_ip ip = weft_arg_ip(args);

	return weft_args_end(args)
		       ?: weft_route_get(call->weft, &ip, reply_found, call, call->error);
}

static int config_entry(struct weft_call *call, const struct listed *entry)
{
	const struct target *target = entry->target;
	const enum weft_route_type type = target->type;
	char hops[WEFT_MAX_NEXTHOPS * 256], *end = hops;

	*end = 0;

	for (const struct hop *hop = target->hops; hop < target->hops + target->count; hop++) {
		if (target->count > 1)
			end = stpcpy(end, " nexthop");
		if (hop->nexthop.via.family)
			end += sprintf(end, " via %s", weft_ip_text(&hop->nexthop.via).s);
		if (!weft_mac_is_zero(&hop->nexthop.lladdr))
			end += sprintf(end, " lladdr %s", weft_mac_text(&hop->nexthop.lladdr).s);
		end += sprintf(end, " dev %s", weft_quote(hop->dev).s);
		if (hop->nexthop.weight > 1)
			end += sprintf(end, " weight %u", hop->nexthop.weight);
	}
	return weft_reply_line(call, "route add %s%s%s%s", type ? weft_route_type_names[type] : "",
			       type ? " " : "", weft_prefix_text(&entry->prefix).s, hops);
}

int weft_route_config(struct weft_call *call)
{
	return list(&(struct snapshot){.call = call,
				       .last_type = WEFT_ROUTE_PROHIBIT,
				       .unmirrored = true},
		    config_entry);
}
