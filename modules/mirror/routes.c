/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * From the kernel's routes, of which a prefix may have many, to the engine's one.
 *
 * In IPv4 a route is added and removed whole. In IPv6 each gateway is a route of its own, and those
 * of one metric share the flows; a message may name any number of them.
 */
#include <linux/rtnetlink.h>
#include <stdlib.h>

#include "base/addr.h"
#include "mirror/state.h"

/* The local table is consulted first. */
static uint64_t rank_of(const struct weft_kernel_route *route)
{
	return (uint64_t)(route->table != RT_TABLE_LOCAL) << 32 | route->metric;
}

static bool is_wanted(const struct weft_mirror *mirror, const struct weft_kernel_message *message)
{
	const struct weft_ip *ip = &message->prefix.ip;

	if (message->route.table != mirror->settings.table &&
	    message->route.table != RT_TABLE_LOCAL)
		return false;
	/* The engine looks up neither link-local, loopback nor multicast addresses. */
	return !weft_ip_is_link_local(ip) &&
	       (weft_ip_is_unicast(ip) || weft_ip_is_zero(ip) || message->prefix.length < 8);
}

static bool is_same(const struct weft_linux_route *a, const struct weft_linux_route *b)
{
	bool same = a->rank == b->rank && a->origin == b->origin && a->type == b->type &&
		    a->shares == b->shares && a->unsupported == b->unsupported &&
		    a->path_count == b->path_count;

	/* An IPv6 gateway that is told of alone has no weight. */
	for (unsigned n = 0; same && n < a->path_count; n++)
		same = a->paths[n].link == b->paths[n].link &&
		       weft_ip_equal(&a->paths[n].via, &b->paths[n].via) &&
		       (a->shares || a->paths[n].weight == b->paths[n].weight);
	return same;
}

static void unlink_at(struct weft_linux_route **place)
{
	struct weft_linux_route *gone = *place;

	*place = gone->next;
	free(gone);
}

static struct weft_linux_route **first_from(struct weft_shadow_entry *entry, uint64_t rank)
{
	struct weft_linux_route **place = &entry->candidates;

	while (*place && (*place)->rank < rank)
		place = &(*place)->next;
	return place;
}

/* Removes what NLM_F_REPLACE does: the first of the rank and kind, or else of the rank. */
static struct weft_linux_route **make_way(struct weft_shadow_entry *entry, uint64_t rank,
					  bool shares)
{
	struct weft_linux_route **first = first_from(entry, rank), **place = first;

	while (*place && (*place)->rank == rank && (*place)->shares != shares)
		place = &(*place)->next;
	if (!*place || (*place)->rank != rank)
		place = first;
	if (!*place || (*place)->rank != rank)
		return place;

	const bool with_siblings = (*place)->shares;
	unlink_at(place);
	for (struct weft_linux_route **at = place; with_siblings && *at && (*at)->rank == rank;) {
		if ((*at)->shares)
			unlink_at(at);
		else
			at = &(*at)->next;
	}
	return place;
}

static struct weft_linux_route **place_of(struct weft_shadow_entry *entry,
					  const struct weft_linux_route *candidate)
{
	struct weft_linux_route **place = &entry->candidates;

	while (*place && !is_same(*place, candidate))
		place = &(*place)->next;
	return place;
}

/*
 * Takes over `new`. `flags` tell where among those of its rank it goes, or that it is alone there.
 * A notification may be older than the last dump, which then has it, or its successor, already.
 */
static void put(struct weft_shadow_entry *entry, struct weft_linux_route *new, uint16_t flags)
{
	struct weft_linux_route **place = first_from(entry, new->rank);

	while ((flags & NLM_F_EXCL) && *place && (*place)->rank == new->rank)
		unlink_at(place);
	place = place_of(entry, new);
	if (*place && !((flags & NLM_F_REPLACE) && new->shares))
		unlink_at(place);
	else if (flags & NLM_F_REPLACE)
		place = make_way(entry, new->rank, new->shares);
	else
		place = first_from(entry, new->rank + !!(flags & NLM_F_APPEND));
	new->next = *place;
	*place = new;
}

static bool note(struct weft_shadow_entry *entry, const struct weft_kernel_message *message,
		 bool dumped)
{
	const struct weft_kernel_route *route = &message->route;
	const bool is_ip6 = message->prefix.ip.family == WEFT_IP6;
	const bool shares = is_ip6 && route->type == WEFT_ROUTE_UNICAST && !route->solitary &&
			    route->path_count && route->paths[0].via.family;
	const unsigned paths = shares ? 1 : route->path_count;
	uint16_t flags = message->flags | (dumped || is_ip6 ? NLM_F_APPEND : 0);

	for (unsigned n = 0; n < (shares ? route->path_count : 1); n++) {
		struct weft_linux_route *new = malloc(sizeof(*new) + paths * sizeof(*new->paths));

		if (!new)
			return false;
		*new = (struct weft_linux_route){
			.rank = rank_of(route),
			.origin = route->origin,
			.type = route->type,
			.unsupported = route->unsupported,
			.shares = shares,
			.path_count = paths,
		};
		memcpy(new->paths, &route->paths[n], paths * sizeof(*new->paths));
		if (!message->gone) {
			put(entry, new, flags);
			flags &= ~(NLM_F_REPLACE | NLM_F_EXCL);
			continue;
		}

		struct weft_linux_route **place = place_of(entry, new);
		if (*place)
			unlink_at(place);
		free(new);
	}
	return true;
}

struct choice {
	struct weft_route route;
	struct weft_nexthop nexthops[WEFT_MAX_NEXTHOPS];
};

static void take_paths(struct weft_mirror *mirror, struct choice *choice,
		       const struct weft_linux_route *candidate)
{
	for (unsigned n = 0; n < candidate->path_count && !candidate->unsupported; n++) {
		const struct weft_kernel_path *path = &candidate->paths[n];
		const struct weft_twin *twin = weft_twin_of_link(mirror, path->link);

		if (twin && !path->dead && choice->route.nexthop_count < WEFT_MAX_NEXTHOPS)
			choice->nexthops[choice->route.nexthop_count++] =
				(struct weft_nexthop){twin->dev, path->via, .weight = path->weight};
	}
}

static int compare_nexthops(const void *left, const void *right)
{
	const struct weft_nexthop *a = left, *b = right;

	return strcmp(a->dev, b->dev) ?: memcmp(&a->via, &b->via, sizeof(a->via));
}

/* The best route that the engine can follow: by its living paths through twins. */
static bool choose(struct weft_mirror *mirror, const struct weft_shadow_entry *entry,
		   struct choice *choice)
{
	struct weft_route *route = &choice->route;

	*route = (struct weft_route){entry->prefix, .nexthops = choice->nexthops};
	for (const struct weft_linux_route *best = entry->candidates; best; best = best->next) {
		route->type = best->type;
		if (best->type != WEFT_ROUTE_UNICAST)
			return true;
		take_paths(mirror, choice, best);
		for (const struct weft_linux_route *other = best->next;
		     best->shares && other && other->rank == best->rank; other = other->next)
			if (other->shares)
				take_paths(mirror, choice, other);
		if (route->nexthop_count) {
			/* In one order however they came, so that flows keep their path. */
			qsort(choice->nexthops, route->nexthop_count, sizeof(*choice->nexthops),
			      compare_nexthops);
			return true;
		}
	}
	return false;
}

static void refuse(struct weft_mirror *mirror, const struct weft_prefix *prefix,
		   struct weft_error *error)
{
	weft_error_prefix(error, "Linux's route to %s is left out", weft_prefix_text(prefix).s);
	weft_mirror_refuse(mirror, error);
}

/* A route that the engine was given by other means stays. */
static void install(struct weft_mirror *mirror, struct weft_shadow_entry *entry)
{
	struct weft_error error;
	struct choice choice;
	bool installed = choose(mirror, entry, &choice);

	if (installed && (entry->installed ? weft_route_replace : weft_route_add)(
				 mirror->weft, &choice.route, &error) != 0) {
		if (error.code == -EEXIST)
			weft_fail(&error, EEXIST,
				  "Weft has one of its own; delete that, then sync");
		refuse(mirror, &entry->prefix, &error);
		installed = false;
	}
	if (entry->installed && !installed)
		weft_route_del(mirror->weft, &entry->prefix, NULL);
	weft_shadow_mark(&mirror->routes, entry, installed);
	if (!entry->candidates)
		weft_shadow_remove(&mirror->routes, entry);
}

static void renew(const struct weft_mirror *mirror, struct weft_shadow_entry *entry)
{
	if (entry->generation != mirror->generation)
		weft_shadow_drop_candidates(entry);
	entry->generation = mirror->generation;
}

void weft_mirror_hear_route(struct weft_mirror *mirror, const struct weft_kernel_message *message,
			    bool dumped)
{
	struct weft_error error;

	if (!is_wanted(mirror, message))
		return;
	if (!message->gone && (message->route.selective || message->route.unsupported)) {
		weft_fail(&error, ENOTSUP,
			  "expected no source, TOS or encapsulation, and nexthop_compat_mode 1");
		refuse(mirror, &message->prefix, &error);
	}
	if (message->route.selective)
		return;

	struct weft_shadow_entry *entry = weft_shadow_get(&mirror->routes, 0, &message->prefix);
	if (entry)
		renew(mirror, entry);
	if (!entry || !note(entry, message, dumped)) {
		weft_fail_memory(&error, "a copy of it");
		refuse(mirror, &message->prefix, &error);
	}
	if (entry && !dumped)
		install(mirror, entry);
}

void weft_mirror_sweep_route(struct weft_shadow_entry *entry, void *mirror)
{
	renew(mirror, entry);
	install(mirror, entry);
}

bool weft_mirror_has_route(struct weft_mirror *mirror, const struct weft_prefix *prefix)
{
	const struct weft_shadow_entry *entry =
		mirror ? weft_shadow_find(&mirror->routes, 0, prefix) : NULL;

	return entry && entry->installed;
}
