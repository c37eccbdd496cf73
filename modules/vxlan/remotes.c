/* SPDX-License-Identifier: BSD-3-Clause */
/* This file keeps a tunnel's remote ends, and the stations behind them. */
#include <stdlib.h>

#include "vxlan/vxlan.h"

static bool change_state(struct weft_remote *remote, uint8_t from, uint8_t to)
{
	return __atomic_compare_exchange_n(&remote->state, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_RELAXED);
}

static unsigned find(const struct weft_tunnel *tunnel, const struct weft_ip *ip)
{
	for (unsigned n = 1, end = weft_observe(tunnel->remote_end); n < end; n++)
		if (weft_observe(tunnel->remotes[n].state) == WEFT_REMOTE_READY &&
		    weft_ip_equal(&tunnel->remotes[n].ip, ip))
			return n;
	return 0;
}

/* Returns the index, or 0 if all are taken. Two workers may each add an address, to no harm. */
static unsigned find_or_add(struct weft_tunnel *tunnel, const struct weft_ip *ip)
{
	const unsigned found = find(tunnel, ip);

	for (uint16_t n = 1; !found && n < WEFT_FDB_TARGETS; n++) {
		struct weft_remote *remote = &tunnel->remotes[n];
		uint16_t end = weft_observe(tunnel->remote_end);

		if (weft_observe(remote->state) != WEFT_REMOTE_FREE ||
		    !change_state(remote, WEFT_REMOTE_FREE, WEFT_REMOTE_CLAIMED))
			continue;
		remote->ip = *ip;
		weft_publish(remote->state, WEFT_REMOTE_READY);
		while (end <= n &&
		       !__atomic_compare_exchange_n(&tunnel->remote_end, &end, n + 1, false,
						    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
			;
		return n;
	}
	return found;
}

static bool is_usable(const struct weft_ip *ip)
{
	return weft_ip_is_unicast(ip) && !weft_ip_is_link_local(ip);
}

void weft_tunnel_learn(struct weft_tunnel *tunnel, uint64_t mac, const struct weft_ip *remote)
{
	if (!weft_fdb_is_unicast(mac) || !is_usable(remote))
		return;

	const uint64_t entry = weft_fdb_find(&tunnel->fdb, mac);
	const struct weft_remote *known = &tunnel->remotes[weft_fdb_target(entry)];

	if (entry & WEFT_FDB_STATIC)
		return;

	const unsigned index =
		weft_observe(known->state) == WEFT_REMOTE_READY && weft_ip_equal(&known->ip, remote)
			? weft_fdb_target(entry)
			: find_or_add(tunnel, remote);
	if (index) {
		weft_fdb_learn(&tunnel->fdb, mac, index);
		return;
	}
	__atomic_fetch_add(&tunnel->fdb.refusals, 1, __ATOMIC_RELAXED);
	__atomic_fetch_add(&tunnel->fdb.overflows, 1, __ATOMIC_RELAXED);
}

static bool is_in_use(const struct weft_tunnel *tunnel, unsigned index)
{
	return tunnel->remotes[index].floods || weft_observe(tunnel->fdb.counts[index]);
}

/* A worker may be about to learn a station on a remote end, so that is retired first. */
void weft_remotes_tidy(struct weft_tunnel *tunnel)
{
	const unsigned end = weft_observe(tunnel->remote_end);
	bool any = false;

	for (unsigned n = 1; n < end; n++)
		any |= !is_in_use(tunnel, n) &&
		       change_state(&tunnel->remotes[n], WEFT_REMOTE_READY, WEFT_REMOTE_RETIRED);
	if (!any)
		return;
	weft_rcu_synchronize(tunnel->fdb.rcu);
	for (unsigned n = 1; n < end; n++)
		change_state(&tunnel->remotes[n], WEFT_REMOTE_RETIRED,
			     is_in_use(tunnel, n) ? WEFT_REMOTE_READY : WEFT_REMOTE_FREE);
}

static void set_flooding(struct weft_tunnel *tunnel, unsigned index, bool floods)
{
	unsigned count = 0, last = 0;

	weft_publish(tunnel->remotes[index].floods, floods);
	for (unsigned n = 1; n < weft_observe(tunnel->remote_end); n++) {
		count += tunnel->remotes[n].floods;
		last = tunnel->remotes[n].floods ? n : last;
	}
	weft_publish(tunnel->only_flooded, count == 1 ? last : 0);
}

int weft_remote_check(const struct weft_ip *local, const struct weft_ip *remote,
		      struct weft_error *error)
{
	if (!is_usable(remote))
		return weft_fail(error, EINVAL,
				 "%s cannot end a tunnel; expected a unicast address that is not "
				 "link-local",
				 weft_ip_text(remote).s);
	if (local && remote->family != local->family)
		return weft_fail(error, EINVAL, "%s is not of the same family as the local %s",
				 weft_ip_text(remote).s, weft_ip_text(local).s);
	if (local && weft_ip_equal(local, remote))
		return weft_fail(error, EINVAL, "%s is the tunnel's own end; expected another",
				 weft_ip_text(remote).s);
	return 0;
}

static int add_station(struct weft_net *net, unsigned iface, const struct weft_station *station,
		       struct weft_error *error)
{
	struct weft_tunnel *tunnel = net->ifaces[iface].state;
	const int status = weft_remote_check(&tunnel->config.local, &station->remote, error);

	if (status)
		return status;

	const unsigned index = find_or_add(tunnel, &station->remote);
	if (!index)
		return weft_fail(error, ENOSPC,
				 "the limit of %d remote ends of a tunnel is reached",
				 WEFT_FDB_TARGETS - 1);
	if (!weft_mac_is_zero(&station->mac))
		return weft_fdb_add(&tunnel->fdb, weft_fdb_key_of(&station->mac), index, error);
	set_flooding(tunnel, index, true);
	return 0;
}

static int del_flooded(struct weft_tunnel *tunnel, const struct weft_ip *ip)
{
	int status = -ENOENT;

	for (unsigned n = 1; n < weft_observe(tunnel->remote_end); n++) {
		if (tunnel->remotes[n].floods && weft_ip_equal(&tunnel->remotes[n].ip, ip)) {
			set_flooding(tunnel, n, false);
			status = 0;
		}
	}
	if (weft_ip_equal(&tunnel->config.remote, ip))
		tunnel->config.remote = (struct weft_ip){0};
	return status;
}

static int del_station(struct weft_net *net, unsigned iface, const struct weft_station *station,
		       struct weft_error *error)
{
	struct weft_tunnel *tunnel = net->ifaces[iface].state;
	const uint64_t mac = weft_fdb_key_of(&station->mac);
	const unsigned index = weft_fdb_target(weft_fdb_find(&tunnel->fdb, mac));

	if (index && weft_ip_equal(&tunnel->remotes[index].ip, &station->remote))
		weft_fdb_del(&tunnel->fdb, mac);
	else if (mac || del_flooded(tunnel, &station->remote) != 0)
		return weft_fail(error, ENOENT, "%s has no entry for %s at %s; see `fdb show`",
				 net->ifaces[iface].name, weft_mac_text(&station->mac).s,
				 weft_ip_text(&station->remote).s);
	return 0;
}

static void flush_stations(struct weft_net *net, unsigned iface)
{
	struct weft_tunnel *tunnel = net->ifaces[iface].state;

	weft_fdb_flush(&tunnel->fdb, 0, false);
}

/* The `remote` of `vxlan add` is saved with that command, so `static_only` leaves it out. */
static int walk_stations(struct weft_net *net, unsigned iface, bool static_only,
			 int (*visit)(const struct weft_station *, void *context), void *context)
{
	const struct weft_tunnel *tunnel = net->ifaces[iface].state;
	uint64_t *list = weft_fdb_list(&tunnel->fdb, static_only);
	int status = list ? 0 : -ENOMEM;

	for (unsigned n = 1; !status && n < weft_observe(tunnel->remote_end); n++) {
		const struct weft_remote *remote = &tunnel->remotes[n];

		if (remote->floods &&
		    !(static_only && weft_ip_equal(&remote->ip, &tunnel->config.remote)))
			status = visit(&(struct weft_station){{{0}}, iface, remote->ip, true},
				       context);
	}
	for (const uint64_t *entry = list; !status && *entry; entry++) {
		const struct weft_remote *remote = &tunnel->remotes[weft_fdb_target(*entry)];

		/* A station may have aged out since the list was made, and its remote end too. */
		if (weft_fdb_target(weft_fdb_find(&tunnel->fdb, *entry & WEFT_FDB_MAC)) ==
		    weft_fdb_target(*entry))
			status = visit(&(struct weft_station){weft_fdb_mac(*entry), iface,
							      remote->ip, *entry & WEFT_FDB_STATIC},
				       context);
	}
	free(list);
	return status;
}

const struct weft_fdb_ops weft_tunnel_fdb_ops = {add_station, del_station, flush_stations,
						 walk_stations};
