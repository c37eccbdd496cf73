/* SPDX-License-Identifier: BSD-3-Clause */
#include "ip/reachability.h"

#include "ip/stage.h"

enum {
	MAX_LEARNT = WEFT_MAX_NEIGHBORS / 2,
	/* A scan of a subnet must not fill the table (RFC 6583). */
	MAX_INCOMPLETE = 4096,
	DELAY_IN_RETRANSMITS = 5,
	REPORTS_AT_ONCE = 32,
};

static uint32_t entry_for(struct weft_net *net, const struct weft_neighbor_report *report)
{
	const uint32_t adjacency = weft_neighbor_find(net, report->iface, &report->ip);

	if (adjacency || !report->create || net->learnt_count >= MAX_LEARNT ||
	    (weft_mac_is_zero(&report->mac) && net->incomplete_count >= MAX_INCOMPLETE))
		return adjacency;

	const int created = weft_neighbor_find_or_create(net, report->iface, &report->ip, NULL);
	return RTE_MAX(created, WEFT_ADJ_NONE);
}

void weft_neighbor_update(struct weft_net *net, const struct weft_neighbor_report *report)
{
	const uint32_t adjacency = entry_for(net, report);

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

void weft_neighbors_read_reports(struct weft_router *router)
{
	struct weft_neighbor_report reports[REPORTS_AT_ONCE];

	for (unsigned left = rte_ring_count(router->reports), count; left; left -= count) {
		count = rte_ring_sc_dequeue_burst_elem(router->reports, reports, sizeof(*reports),
						       RTE_MIN(left, RTE_DIM(reports)), NULL);
		for (unsigned n = 0; n < count; n++)
			if (reports[n].generation ==
			    weft_generation(router->net.pipeline, reports[n].iface))
				weft_neighbor_update(&router->net, &reports[n]);
	}
}

/* Returns false if it must be tried again: the workers have not kept up, or buffers are short. */
static bool solicit(struct weft_router *router, const struct weft_neighbor_entry *entry)
{
	struct weft_net *net = &router->net;
	const struct weft_mac *mac = entry->state == WEFT_NEIGHBOR_PROBE ? &entry->mac : NULL;
	struct weft_injected packet = {
		.iface = entry->iface, .port = WEFT_NO_PORT, .node = WEFT_NODE_LINK_OUTPUT};

	if (!net->ifaces[entry->iface].link.up)
		return true;
	if (!rte_ring_full(net->pipeline->posted) && net->pipeline->pools[0])
		packet.mbuf = rte_pktmbuf_alloc(net->pipeline->pools[0]);
	if (!packet.mbuf)
		return false;
	if (entry->ip.family == WEFT_IP4)
		weft_arp_solicit(router, packet.mbuf, entry->iface, &entry->ip, mac);
	else
		weft_nd_solicit(router, packet.mbuf, entry->iface, &entry->ip, mac);
	weft_pipeline_post(net->pipeline, packet);
	return true;
}

/* A gateway is never given up: it stays FAILED, and is asked on. */
static uint64_t step_soliciting(struct weft_router *router, uint32_t adjacency, uint64_t now_ms)
{
	struct weft_net *net = &router->net;
	struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);

	if (entry->solicitations >= WEFT_SOLICITATIONS && !entry->references) {
		weft_neighbor_remove(net, adjacency);
		return UINT64_MAX;
	}
	if (entry->solicitations >= WEFT_SOLICITATIONS)
		weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_FAILED);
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

void weft_neighbors_age(struct weft_router *router, uint64_t now_ms)
{
	struct weft_net *net = &router->net;
	uint64_t earliest = UINT64_MAX;

	if (now_ms < net->next_deadline_ms)
		return;
	for (uint32_t adjacency = 0; (adjacency = weft_neighbor_next(net, adjacency));) {
		struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);

		if (entry->deadline_ms <= now_ms)
			entry->deadline_ms = step(router, adjacency, now_ms);
		earliest = RTE_MIN(earliest, entry->deadline_ms);
	}
	net->next_deadline_ms = earliest;
}
