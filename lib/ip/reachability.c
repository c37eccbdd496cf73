/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread learns, solicits and ages neighbours (RFC 4861 7.2 and 7.3), for ARP too. */
#include "ip/reachability.h"

#include "base/time.h"
#include "core/journal.h"
#include "ip/post.h"
#include "ip/stage.h"

enum {
	/* A scan of a subnet must not fill the table (RFC 6583). */
	MAX_INCOMPLETE = 4096,
	DELAY_IN_RETRANSMITS = 5,
	EVICTION_TRIES = 64,
	LOG_INTERVAL_MS = 60000,
	GATEWAY_LOG_INTERVAL_MS = 1000,
	GATEWAY_LOG_BURST = 20,
};

static unsigned share_of(const struct weft_iface *iface, bool incomplete)
{
	return incomplete ? iface->incomplete_count : iface->learnt_count;
}

/*
 * Returns the interface with the most learnt or incomplete neighbours. The search runs at most once
 * a millisecond, because during a flood every report calls this.
 */
static unsigned largest_user(struct weft_router *router, bool incomplete, uint64_t now_ms)
{
	const struct weft_net *net = &router->net;
	struct weft_largest_user *largest = &router->largest_users[incomplete];

	for (unsigned index = 0; now_ms != largest->found_ms && index < net->iface_end; index++)
		if (share_of(&net->ifaces[index], incomplete) >
		    share_of(&net->ifaces[largest->iface], incomplete))
			largest->iface = index;
	largest->found_ms = now_ms;
	return largest->iface;
}

/*
 * Evicts an old entry of the interface that has the most. An entry that is in use is evicted only
 * for an interface that has fewer, and a gateway or a permanent neighbour never is.
 */
static bool evict(struct weft_router *router, unsigned for_iface, bool incomplete, uint64_t now_ms)
{
	struct weft_net *net = &router->net;
	const unsigned iface = largest_user(router, incomplete, now_ms);
	const bool fairer = share_of(&net->ifaces[iface], incomplete) >
			    share_of(&net->ifaces[for_iface], incomplete) + 1;
	uint32_t victim = WEFT_ADJ_NONE;

	for (unsigned tries = 0; tries < EVICTION_TRIES && net->ifaces[iface].first_neighbor;
	     tries++) {
		const uint32_t oldest = weft_neighbors_rotate(net, iface);
		const struct weft_neighbor_entry *entry = weft_neighbor_at(net, oldest);
		const bool idle = incomplete || (entry->state == WEFT_NEIGHBOR_STALE &&
						 !weft_observe(entry->used));

		if (entry->references || entry->state == WEFT_NEIGHBOR_PERMANENT ||
		    (incomplete && entry->state != WEFT_NEIGHBOR_INCOMPLETE) || !(idle || fairer))
			continue;
		victim = oldest;
		if (idle)
			break;
	}
	if (victim)
		weft_neighbor_remove(net, victim);
	return victim;
}

/* Returns whether a new entry fits, after evicting another if necessary. */
static bool make_room(struct weft_router *router, const struct weft_neighbor_report *report)
{
	const struct weft_net *net = &router->net;
	const bool incomplete =
		weft_mac_is_zero(&report->mac) && net->incomplete_count >= MAX_INCOMPLETE;

	if (!incomplete && net->learnt_count < WEFT_MAX_LEARNT)
		return true;

	const uint64_t now_ms = weft_now_ms();
	const bool evicted = evict(router, report->iface, incomplete, now_ms);

	router->neighbors_evicted += evicted;
	router->neighbors_refused += !evicted;
	if (now_ms >= router->quiet_until_ms) {
		router->quiet_until_ms = now_ms + LOG_INTERVAL_MS;
		weft_journal_add(
			net->weft,
			&(struct weft_journal_event){WEFT_JOURNAL_TABLE, WEFT_LOG_WARNING, "full",
						     "neighbors"},
			"the limit of %d %s neighbours is reached; old ones give way on %s, which has the most",
			incomplete ? MAX_INCOMPLETE : WEFT_MAX_LEARNT,
			incomplete ? "unanswered" : "learnt",
			net->ifaces[router->largest_users[incomplete].iface].name);
	}
	return evicted;
}

static uint32_t entry_for(struct weft_router *router, const struct weft_neighbor_report *report)
{
	const uint32_t known = weft_neighbor_find(&router->net, report->iface, &report->ip);

	if (known || !report->create || !make_room(router, report))
		return known;

	const int created =
		weft_neighbor_find_or_create(&router->net, report->iface, &report->ip, NULL);
	return RTE_MAX(created, WEFT_ADJ_NONE);
}

void weft_neighbor_update(struct weft_router *router, const struct weft_neighbor_report *report)
{
	struct weft_net *net = &router->net;
	const uint32_t adjacency = entry_for(router, report);

	if (!adjacency || weft_neighbor_at(net, adjacency)->state == WEFT_NEIGHBOR_PERMANENT)
		return;

	struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);
	const bool unresolved = !weft_neighbor_is_resolved(entry);
	const bool news = !weft_mac_is_zero(&report->mac) &&
			  (unresolved || !weft_mac_equal(&report->mac, &entry->mac));

	if (news && (unresolved || report->override)) {
		entry->mac = report->mac;
		weft_neighbor_enter(net, adjacency,
				    report->confirmed ? WEFT_NEIGHBOR_REACHABLE
						      : WEFT_NEIGHBOR_STALE);
	} else if (news && entry->state == WEFT_NEIGHBOR_REACHABLE) {
		weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_STALE);
	} else if (!news && !unresolved && report->confirmed) {
		weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_REACHABLE);
	}
}

/* Returns false if it must be tried again: the workers have not kept up, or buffers are short. */
static bool solicit(struct weft_router *router, const struct weft_neighbor_entry *entry)
{
	struct weft_net *net = &router->net;
	const struct weft_mac *mac = entry->state == WEFT_NEIGHBOR_PROBE ? &entry->mac : NULL;

	if (!net->ifaces[entry->iface].link.up)
		return true;

	struct rte_mbuf *mbuf = weft_post_alloc(net, true);
	if (!mbuf)
		return false;
	if (entry->ip.family == WEFT_IP4)
		weft_arp_solicit(router, mbuf, entry->iface, &entry->ip, mac);
	else
		weft_nd_solicit(router, mbuf, entry->iface, &entry->ip, mac);
	weft_post(net, entry->iface, mbuf);
	return true;
}

/* A gateway that does not answer is never removed. It stays FAILED, and is still solicited. */
static uint64_t step_soliciting(struct weft_router *router, uint32_t adjacency, uint64_t now_ms)
{
	struct weft_net *net = &router->net;
	struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);

	if (entry->solicitations >= WEFT_SOLICITATIONS && !entry->references) {
		weft_neighbor_remove(net, adjacency);
		return UINT64_MAX;
	}
	if (entry->solicitations >= WEFT_SOLICITATIONS) {
		entry->flaps += entry->has_answered;
		entry->has_answered = false;
		weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_FAILED);
	}
	if (!solicit(router, entry))
		return now_ms;
	entry->solicitations++;
	return now_ms + router->timers.retransmit_ms;
}

/* Workers do not note the use of a gateway, so a gateway is always probed. */
static uint64_t step_stale(struct weft_router *router, uint32_t adjacency, uint64_t now_ms)
{
	struct weft_net *net = &router->net;
	const struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);
	const uint64_t delay_ms = (uint64_t)DELAY_IN_RETRANSMITS * router->timers.retransmit_ms;
	const bool in_use = entry->references || __atomic_load_n(&entry->used, __ATOMIC_RELAXED);

	if (in_use && now_ms >= entry->since_ms + delay_ms) {
		weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_PROBE);
		return now_ms;
	}
	if (!in_use && now_ms >= entry->since_ms + router->timers.stale_ms) {
		weft_neighbor_remove(net, adjacency);
		return UINT64_MAX;
	}
	/* Once a use is noted, packets need not report it any more. */
	if (in_use)
		weft_neighbor_publish(net, adjacency);
	return now_ms + router->timers.retransmit_ms;
}

/* Returns when the entry's next step is due. */
static uint64_t step(struct weft_router *router, uint32_t adjacency, uint64_t now_ms)
{
	struct weft_net *net = &router->net;
	const struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);
	const uint64_t trusted_until = entry->since_ms + router->timers.reachable_ms;

	switch (entry->state) {
	case WEFT_NEIGHBOR_PERMANENT:
		return UINT64_MAX;
	case WEFT_NEIGHBOR_REACHABLE:
		/* The wait is cut into seconds, so that a change of the timers takes effect. */
		if (now_ms < trusted_until)
			return RTE_MIN(trusted_until, now_ms + 1000);
		weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_STALE);
		return now_ms;
	case WEFT_NEIGHBOR_STALE:
		return step_stale(router, adjacency, now_ms);
	default:
		return step_soliciting(router, adjacency, now_ms);
	}
}

/* A change that exceeds the rate is logged at a later visit, if it still holds then. */
static void log_gateway(struct weft_router *router, struct weft_neighbor_entry *entry,
			uint64_t now_ms)
{
	const struct weft_iface *iface = &router->net.ifaces[entry->iface];
	const bool dead = entry->state == WEFT_NEIGHBOR_FAILED;

	/* The line about a link that is down speaks for all its gateways. */
	if (!entry->references || entry->state == WEFT_NEIGHBOR_INCOMPLETE ||
	    dead == entry->logged_dead || !iface->link.up ||
	    router->gateway_log_ms >=
		    now_ms + (uint64_t)GATEWAY_LOG_BURST * GATEWAY_LOG_INTERVAL_MS)
		return;
	router->gateway_log_ms = RTE_MAX(router->gateway_log_ms, now_ms) + GATEWAY_LOG_INTERVAL_MS;
	entry->logged_dead = dead;

	const struct weft_addr_text address = weft_ip_text(&entry->ip);
	const struct weft_journal_event event = {WEFT_JOURNAL_GATEWAY,
						 dead ? WEFT_LOG_WARNING : WEFT_LOG_INFO,
						 dead ? "down" : "up", address.s, iface->name};

	weft_journal_add(router->net.weft, &event, "gateway %s on %s %s", address.s, iface->name,
			 dead ? "does not answer" : "is reachable again");
}

void weft_neighbors_age(struct weft_router *router, uint64_t now_ms)
{
	struct weft_net *net = &router->net;
	uint64_t earliest = UINT64_MAX;

	if (now_ms < net->next_deadline_ms)
		return;
	for (uint32_t adjacency = 0; (adjacency = weft_neighbor_next(net, adjacency));) {
		struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);

		log_gateway(router, entry, now_ms);
		if (entry->deadline_ms <= now_ms)
			entry->deadline_ms = step(router, adjacency, now_ms);
		earliest = RTE_MIN(earliest, entry->deadline_ms);
	}
	net->next_deadline_ms = earliest;
}
