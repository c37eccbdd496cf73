/* SPDX-License-Identifier: BSD-3-Clause */
/* <weft/neighbor.h> */
#include "iface/neighbor.h"

#include "core/core.h"

int weft_neighbor_add(struct weft *weft, const struct weft_neighbor *neighbor,
		      struct weft_error *error)
{
	WEFT_LOCKED(weft);

	return weft_ip_check(&neighbor->ip, error)
		       ?: weft_neighbor_configure(weft->net, neighbor, false, error);
}

int weft_neighbor_replace(struct weft *weft, const struct weft_neighbor *neighbor,
			  struct weft_error *error)
{
	WEFT_LOCKED(weft);

	return weft_ip_check(&neighbor->ip, error)
		       ?: weft_neighbor_configure(weft->net, neighbor, true, error);
}

int weft_neighbor_learn(struct weft *weft, const struct weft_neighbor *neighbor,
			struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_ip *ip = &neighbor->ip;
	const int iface =
		weft_ip_check(ip, error) ?: weft_iface_find(weft->net, neighbor->dev, error);

	if (iface < 0)
		return iface;
	if (!weft_ip_is_unicast(ip) || !weft_mac_is_unicast(&neighbor->mac) ||
	    weft_iface_owns(weft->net, iface, ip))
		return weft_fail(
			error, EINVAL,
			"%s at %s cannot be a neighbour; expected another host's unicast addresses",
			weft_ip_text(ip).s, weft_mac_text(&neighbor->mac).s);
	weft_neighbor_believe(weft->net,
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

	return weft_ip_check(&neighbor->ip, error)
		       ?: weft_neighbor_unconfigure(weft->net, neighbor, error);
}

int weft_neighbor_walk(struct weft *weft, int (*visit)(const struct weft_neighbor *, void *context),
		       void *context)
{
	WEFT_LOCKED(weft);
	int status = 0;

	for (uint32_t hop = 0; !status && (hop = weft_neighbor_next(weft->net, hop));) {
		const struct weft_neighbor_entry *entry = weft_neighbor_at(weft->net, hop);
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

	weft->net->timers.reachable_ms = timers->reachable_ms ?: 30000;
	weft->net->timers.stale_ms = timers->stale_ms ?: 60000;
	weft_publish(weft->net->timers.retransmit_ms, timers->retransmit_ms ?: 1000);
}

void weft_neighbor_timers_get(struct weft *weft, struct weft_neighbor_timers *timers)
{
	WEFT_LOCKED(weft);

	*timers = weft->net->timers;
}
