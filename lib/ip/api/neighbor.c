/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls of <weft/neighbor.h>. */
#include "core/core.h"
#include "iface/group.h"
#include "ip/reachability.h"

static int iface_of(struct weft *weft, const struct weft_neighbor *neighbor,
		    struct weft_error *error)
{
	return weft_ip_check(&neighbor->ip, error)
		       ?: weft_iface_find(weft->net, neighbor->dev, error);
}

static int configure(struct weft *weft, const struct weft_neighbor *neighbor, bool replace,
		     struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_net *net = weft->net;
	const int iface = iface_of(weft, neighbor, error);

	if (iface < 0)
		return iface;
	if (weft_mac_is_zero(&neighbor->mac))
		return weft_fail(error, EINVAL, "a MAC address of zeros; expected the neighbour's");

	const int adjacency = weft_neighbor_find_or_create(net, iface, &neighbor->ip, error);
	if (adjacency < 0)
		return adjacency;
	if (weft_neighbor_at(net, adjacency)->state == WEFT_NEIGHBOR_PERMANENT && !replace)
		return weft_fail(error, EEXIST, "neighbour %s exists on %s; use `neighbor replace`",
				 weft_ip_text(&neighbor->ip).s, neighbor->dev);
	weft_neighbor_at(net, adjacency)->mac = neighbor->mac;
	weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_PERMANENT);
	weft_groups_refresh(net);
	return 0;
}

int weft_neighbor_add(struct weft *weft, const struct weft_neighbor *neighbor,
		      struct weft_error *error)
{
	return configure(weft, neighbor, false, error);
}

int weft_neighbor_replace(struct weft *weft, const struct weft_neighbor *neighbor,
			  struct weft_error *error)
{
	return configure(weft, neighbor, true, error);
}

int weft_neighbor_learn(struct weft *weft, const struct weft_neighbor *neighbor,
			struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_ip *ip = &neighbor->ip;
	const int iface = iface_of(weft, neighbor, error);

	if (iface < 0)
		return iface;
	if (!weft_ip_is_unicast(ip) || !weft_mac_is_unicast(&neighbor->mac) ||
	    weft_iface_owns(&weft->net->ifaces[iface], ip))
		return weft_fail(
			error, EINVAL,
			"%s at %s cannot be a neighbour; expected another host's unicast addresses",
			weft_ip_text(ip).s, weft_mac_text(&neighbor->mac).s);
	weft_neighbor_update(weft->router,
			     &(struct weft_neighbor_report){
				     .ip = *ip,
				     .mac = neighbor->mac,
				     .iface = iface,
				     .create = true,
				     .confirmed = neighbor->state == WEFT_NEIGHBOR_REACHABLE,
				     .override = true,
			     });
	return 0;
}

int weft_neighbor_del(struct weft *weft, const struct weft_neighbor *neighbor,
		      struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_net *net = weft->net;
	const int iface = iface_of(weft, neighbor, error);

	if (iface < 0)
		return iface;

	const uint32_t adjacency = weft_neighbor_find(net, iface, &neighbor->ip);
	if (!adjacency)
		return weft_fail(error, ENOENT, "%s has no neighbour %s; see `neighbor show`",
				 neighbor->dev, weft_ip_text(&neighbor->ip).s);
	if (weft_neighbor_at(net, adjacency)->references)
		weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_INCOMPLETE);
	else
		weft_neighbor_remove(net, adjacency);
	weft_groups_refresh(net);
	return 0;
}

int weft_neighbor_walk(struct weft *weft, int (*visit)(const struct weft_neighbor *, void *context),
		       void *context)
{
	WEFT_LOCKED(weft);
	int status = 0;

	for (uint32_t adjacency = 0;
	     !status && (adjacency = weft_neighbor_next(weft->net, adjacency));) {
		const struct weft_neighbor_entry *entry = weft_neighbor_at(weft->net, adjacency);
		struct weft_neighbor neighbor = {weft->net->ifaces[entry->iface].name, entry->ip,
						 .state = entry->state};

		if (weft_neighbor_is_resolved(entry))
			neighbor.mac = entry->mac;
		if (entry->ip.family)
			status = visit(&neighbor, context);
	}
	return status;
}

void weft_neighbor_timers_set(struct weft *weft, const struct weft_neighbor_timers *timers)
{
	WEFT_LOCKED(weft);

	weft->router->timers.reachable_ms = timers->reachable_ms ?: 30000;
	weft->router->timers.stale_ms = timers->stale_ms ?: 60000;
	weft_publish(weft->router->timers.retransmit_ms, timers->retransmit_ms ?: 1000);
}

void weft_neighbor_timers_get(struct weft *weft, struct weft_neighbor_timers *timers)
{
	WEFT_LOCKED(weft);

	*timers = weft->router->timers;
}
