/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps the shadow of Linux's routes. A prefix may have many, even of one metric.
 *
 * In IPv4 a route is added and removed whole. In IPv6 each gateway is a route of its own, and those
 * of one metric share the flows; a message may name any number of them.
 */
#include <linux/rtnetlink.h>
#include <stdlib.h>

#include "base/addr.h"
#include "mirror/state.h"

/* The engine looks up neither link-local, loopback nor multicast addresses. */
static bool is_wanted(const struct weft_prefix *prefix)
{
	const struct weft_ip *ip = &prefix->ip;

	return !weft_ip_is_link_local(ip) &&
	       (weft_ip_is_unicast(ip) || weft_ip_is_zero(ip) || prefix->length < 8);
}

static bool is_same(const struct weft_linux_route *a, const struct weft_linux_route *b)
{
	bool same = weft_linux_rank(a) == weft_linux_rank(b) && a->origin == b->origin &&
		    a->nexthop_id == b->nexthop_id && a->type == b->type &&
		    a->shares == b->shares && a->unsupported == b->unsupported &&
		    a->path_count == b->path_count;

	/* An IPv6 gateway that is reported alone has no weight. */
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

	while (*place && weft_linux_rank(*place) < rank)
		place = &(*place)->next;
	return place;
}

/* NLM_F_REPLACE removes the first route of the same rank and kind, or else of the same rank. */
static struct weft_linux_route **make_way(struct weft_shadow_entry *entry, uint64_t rank,
					  bool shares)
{
	struct weft_linux_route **first = first_from(entry, rank), **place = first;

	while (*place && weft_linux_rank(*place) == rank && (*place)->shares != shares)
		place = &(*place)->next;
	if (!*place || weft_linux_rank(*place) != rank)
		place = first;
	if (!*place || weft_linux_rank(*place) != rank)
		return place;

	const bool with_siblings = (*place)->shares;
	unlink_at(place);
	for (struct weft_linux_route **at = place;
	     with_siblings && *at && weft_linux_rank(*at) == rank;) {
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
 * Links `new` into the list. `flags` say where among the routes of its rank it goes, or that it is
 * alone there. A notification may be older than the last dump, so the list may have it already.
 */
static void put(struct weft_shadow_entry *entry, struct weft_linux_route *new, uint16_t flags)
{
	const uint64_t rank = weft_linux_rank(new);
	struct weft_linux_route **place = first_from(entry, rank);

	while ((flags & NLM_F_EXCL) && *place && weft_linux_rank(*place) == rank)
		unlink_at(place);
	place = place_of(entry, new);
	if (*place && !((flags & NLM_F_REPLACE) && new->shares))
		unlink_at(place);
	else if (flags & NLM_F_REPLACE)
		place = make_way(entry, rank, new->shares);
	else
		place = first_from(entry, rank + !!(flags & NLM_F_APPEND));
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
			.metric = route->metric,
			.nexthop_id = route->nexthop_id,
			.is_local = route->table == RT_TABLE_LOCAL,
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

static void count_nexthop_users(struct weft_mirror *mirror, const struct weft_shadow_entry *entry,
				int step)
{
	for (const struct weft_linux_route *route = entry->candidates; route; route = route->next)
		if (route->nexthop_id)
			mirror->nexthop_users[route->nexthop_id % WEFT_NEXTHOP_COUNTERS] += step;
}

static void drop_candidates(struct weft_mirror *mirror, struct weft_shadow_entry *entry)
{
	count_nexthop_users(mirror, entry, -1);
	weft_shadow_free_candidates(entry, NULL);
}

static void remove_entry(struct weft_mirror *mirror, struct weft_shadow_entry *entry)
{
	drop_candidates(mirror, entry);
	mirror->prefixes[entry->scope]--;
	weft_shadow_remove(&mirror->routes, entry);
}

static void renew(struct weft_mirror *mirror, struct weft_shadow_entry *entry)
{
	if (entry->generation != mirror->generation)
		drop_candidates(mirror, entry);
	entry->generation = mirror->generation;
}

static void install(struct weft_mirror *mirror, struct weft_shadow_entry *entry)
{
	weft_mirror_install(mirror, entry);
	if (!entry->candidates)
		remove_entry(mirror, entry);
}

static void hear_in_vrf(struct weft_mirror *mirror, unsigned vrf,
			const struct weft_kernel_message *message, bool dumped)
{
	const size_t known = mirror->routes.count;
	struct weft_error error;
	bool noted = false;

	if (!message->gone && (message->route.selective || message->route.unsupported)) {
		weft_fail(&error, ENOTSUP,
			  "expected no source, TOS or encapsulation, and nexthop_compat_mode 1");
		weft_mirror_refuse_route(mirror, &message->prefix, &error);
	}
	if (message->route.selective)
		return;

	struct weft_shadow_entry *entry = weft_shadow_get(&mirror->routes, vrf, &message->prefix);
	if (entry) {
		mirror->prefixes[vrf] += mirror->routes.count - known;
		renew(mirror, entry);
		count_nexthop_users(mirror, entry, -1);
		noted = note(entry, message, dumped);
		count_nexthop_users(mirror, entry, 1);
	}
	if (!noted) {
		weft_fail_memory(&error, "a copy of it");
		weft_mirror_refuse_route(mirror, &message->prefix, &error);
	}
	if (entry && !dumped)
		install(mirror, entry);
}

/* If Linux does not know a twin's VRF, it puts the routes of its addresses in the wrong table. */
static unsigned hidden_vrf_of(struct weft_mirror *mirror, const struct weft_kernel_route *route)
{
	const struct weft_twin *twin = route->from_address && route->path_count == 1
					       ? weft_twin_under(mirror, route->paths[0].link)
					       : NULL;

	return twin ? weft_twin_hidden_vrf(mirror, twin) : 0;
}

void weft_mirror_hear_route(struct weft_mirror *mirror, const struct weft_kernel_message *message,
			    bool dumped)
{
	const uint32_t table = message->route.table;

	if (!is_wanted(&message->prefix))
		return;

	const unsigned hidden = hidden_vrf_of(mirror, &message->route);
	const unsigned vrf = hidden ?: weft_mirror_vrf_of_table(mirror, table);

	if (vrf)
		hear_in_vrf(mirror, vrf, message, dumped);
	if (!hidden && (table == mirror->settings.table || table == RT_TABLE_LOCAL))
		hear_in_vrf(mirror, 0, message, dumped);
}

void weft_mirror_sweep_route(struct weft_shadow_entry *entry, void *context)
{
	struct weft_mirror *mirror = context;

	renew(mirror, entry);
	install(mirror, entry);
	weft_yield(mirror->weft, NULL);
}

struct vrf_purge {
	struct weft_mirror *mirror;
	unsigned vrf;
};

static void purge_one(struct weft_shadow_entry *entry, void *context)
{
	const struct vrf_purge *purge = context;

	if (entry->scope == purge->vrf)
		remove_entry(purge->mirror, entry);
	weft_yield(purge->mirror->weft, NULL);
}

void weft_mirror_forget_routes(struct weft_mirror *mirror, unsigned vrf)
{
	if (mirror->prefixes[vrf])
		weft_shadow_walk(&mirror->routes, 0, SIZE_MAX, purge_one,
				 &(struct vrf_purge){mirror, vrf});
}
