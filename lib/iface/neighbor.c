/* SPDX-License-Identifier: BSD-3-Clause */
#include "iface/neighbor.h"

#include <rte_ether.h>
#include <rte_hash_crc.h>

#include "base/time.h"
#include "iface/group.h"

static uint32_t *bucket_of(const struct weft_net *net, unsigned iface, const struct weft_ip *ip)
{
	uint64_t words[2];

	memcpy(words, ip->bytes, sizeof(words));
	/* A keyed product, since hosts on the link choose these addresses. */
	const uint64_t key = UINT64_C(0x9e3779b97f4a7c15) + 2 * (uint64_t)net->hash_seed;
	const uint32_t hash = rte_hash_crc_8byte(words[1], (words[0] + iface) * key >> 32);

	return &net->neighbor_buckets[(hash * key >> 32) % WEFT_NEIGHBOR_BUCKETS];
}

uint32_t weft_neighbor_find(const struct weft_net *net, unsigned iface, const struct weft_ip *ip)
{
	uint32_t hop = weft_observe(*bucket_of(net, iface, ip));

	while (hop && (weft_neighbor_at(net, hop)->iface != iface ||
		       !weft_ip_equal(&weft_neighbor_at(net, hop)->ip, ip)))
		hop = weft_observe(weft_neighbor_at(net, hop)->next);
	return hop;
}

uint32_t weft_neighbor_next(const struct weft_net *net, uint32_t hop)
{
	for (hop = hop ? hop + 1 : WEFT_HOP_NEIGHBOR;
	     hop < WEFT_HOP_NEIGHBOR + net->neighbor_numbers.end; hop++)
		if (!weft_neighbor_at(net, hop)->removed)
			return hop;
	return WEFT_HOP_NONE;
}

/* Writes what forwarding reads. */
static void publish(struct weft_net *net, uint32_t hop)
{
	const struct weft_neighbor_entry *entry = weft_neighbor_at(net, hop);
	const struct weft_link_state *link = &weft_link_of(net, entry->iface)->state;
	const bool usable = link->up && weft_neighbor_is_resolved(entry);
	const struct weft_mac macs[2] = {entry->mac, link->mac};
	struct weft_hop now = {0};

	memcpy(&now, macs, sizeof(macs));
	now.rest.limit = usable ? link->mtu + RTE_ETHER_HDR_LEN : 0;
	now.rest.port = net->ifaces[entry->iface].port;

	const bool revived = usable && !net->hops[hop].rest.limit;
	net->groups_outdated |= entry->references && usable != weft_hop_is_alive(net, hop);
	weft_publish(net->neighbor_changes, net->neighbor_changes + revived);
	weft_publish(net->hops[hop].first_bytes, now.first_bytes);
	weft_publish(net->hops[hop].rest.word, now.rest.word);
	weft_publish(net->neighbor_changes, net->neighbor_changes + revived);
}

static void tally(struct weft_net *net, const struct weft_neighbor_entry *entry, int change)
{
	net->learnt_count += entry->state != WEFT_NEIGHBOR_PERMANENT ? change : 0;
	net->incomplete_count += entry->state == WEFT_NEIGHBOR_INCOMPLETE ? change : 0;
}

void weft_neighbor_enter(struct weft_net *net, uint32_t hop, enum weft_neighbor_state state)
{
	struct weft_neighbor_entry *entry = weft_neighbor_at(net, hop);

	tally(net, entry, -1);
	entry->state = state;
	tally(net, entry, +1);
	entry->solicitations = 0;
	entry->since_ms = weft_now_ms();
	entry->deadline_ms = net->next_deadline_ms = 0;
	__atomic_store_n(&entry->used, false, __ATOMIC_RELAXED);
	publish(net, hop);
}

int weft_neighbor_create(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
			 struct weft_error *error)
{
	const int number = weft_numbers_take(&net->neighbor_numbers, net->rcu);
	const uint32_t hop = WEFT_HOP_NEIGHBOR + number;
	uint32_t *bucket = bucket_of(net, iface, ip);

	if (number < 0)
		return weft_fail(error, ENOSPC,
				 "the limit of %d neighbours and gateways is reached",
				 WEFT_MAX_NEIGHBORS);
	*weft_neighbor_at(net, hop) =
		(struct weft_neighbor_entry){.ip = *ip, .iface = iface, .next = *bucket};
	weft_neighbor_enter(net, hop, WEFT_NEIGHBOR_INCOMPLETE);
	weft_publish(*bucket, hop);
	return hop;
}

void weft_neighbor_remove(struct weft_net *net, uint32_t hop)
{
	struct weft_neighbor_entry *entry = weft_neighbor_at(net, hop);
	uint32_t *link = bucket_of(net, entry->iface, &entry->ip);

	while (*link != hop)
		link = &weft_neighbor_at(net, *link)->next;
	weft_publish(*link, entry->next);
	tally(net, entry, -1);
	entry->removed = true;
	weft_numbers_return(&net->neighbor_numbers, net->rcu, hop - WEFT_HOP_NEIGHBOR);
}

static int find_or_create(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
			  struct weft_error *error)
{
	const uint32_t hop = weft_neighbor_find(net, iface, ip);

	if (hop)
		return hop;
	if (ip->family && (!weft_ip_is_unicast(ip) || weft_iface_owns(net, iface, ip)))
		return weft_fail(
			error, EINVAL,
			"%s cannot be a neighbour; expected another host's unicast address",
			weft_ip_text(ip).s);
	return weft_neighbor_create(net, iface, ip, error);
}

int weft_neighbor_get_gateway(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
			      struct weft_error *error)
{
	const int hop = find_or_create(net, iface, ip, error);

	if (hop >= 0)
		weft_neighbor_hold(net, hop);
	return hop;
}

int weft_neighbor_get_mac(struct weft_net *net, unsigned iface, const struct weft_mac *mac,
			  struct weft_error *error)
{
	struct weft_ip key = {0};

	memcpy(key.bytes, mac, sizeof(*mac));

	const int hop = weft_neighbor_get_gateway(net, iface, &key, error);
	if (hop >= 0 && weft_neighbor_at(net, hop)->state != WEFT_NEIGHBOR_PERMANENT) {
		weft_neighbor_at(net, hop)->mac = *mac;
		weft_neighbor_enter(net, hop, WEFT_NEIGHBOR_PERMANENT);
	}
	return hop;
}

void weft_neighbor_hold(struct weft_net *net, uint32_t hop)
{
	if (hop >= WEFT_HOP_NEIGHBOR)
		weft_neighbor_at(net, hop)->references++;
}

void weft_neighbor_put(struct weft_net *net, uint32_t hop)
{
	struct weft_neighbor_entry *entry = weft_neighbor_at(net, hop);

	if (!--entry->references && (!entry->ip.family || !weft_neighbor_is_resolved(entry)))
		weft_neighbor_remove(net, hop);
}

int weft_neighbor_configure(struct weft_net *net, const struct weft_neighbor *neighbor,
			    bool replace, struct weft_error *error)
{
	const int iface = weft_iface_find(net, neighbor->dev, error);

	if (iface < 0)
		return iface;
	if (weft_mac_is_zero(&neighbor->mac))
		return weft_fail(error, EINVAL, "a MAC address of zeros; expected the neighbour's");

	const int hop = find_or_create(net, iface, &neighbor->ip, error);
	if (hop < 0)
		return hop;
	if (weft_neighbor_at(net, hop)->state == WEFT_NEIGHBOR_PERMANENT && !replace)
		return weft_fail(error, EEXIST, "neighbour %s exists on %s; use `neighbor replace`",
				 weft_ip_text(&neighbor->ip).s, neighbor->dev);
	weft_neighbor_at(net, hop)->mac = neighbor->mac;
	weft_neighbor_enter(net, hop, WEFT_NEIGHBOR_PERMANENT);
	weft_groups_refresh(net);
	return 0;
}

int weft_neighbor_unconfigure(struct weft_net *net, const struct weft_neighbor *neighbor,
			      struct weft_error *error)
{
	const int iface = weft_iface_find(net, neighbor->dev, error);

	if (iface < 0)
		return iface;

	const uint32_t hop = weft_neighbor_find(net, iface, &neighbor->ip);
	if (!hop)
		return weft_fail(error, ENOENT, "%s has no neighbour %s; see `neighbor show`",
				 neighbor->dev, weft_ip_text(&neighbor->ip).s);
	if (weft_neighbor_at(net, hop)->references)
		weft_neighbor_enter(net, hop, WEFT_NEIGHBOR_INCOMPLETE);
	else
		weft_neighbor_remove(net, hop);
	weft_groups_refresh(net);
	return 0;
}

void weft_neighbors_forget(struct weft_net *net, unsigned iface)
{
	for (uint32_t hop = 0; (hop = weft_neighbor_next(net, hop));)
		if (weft_neighbor_at(net, hop)->iface == iface)
			weft_neighbor_remove(net, hop);
}

void weft_neighbors_follow_link(struct weft_net *net, unsigned port)
{
	for (uint32_t hop = 0; (hop = weft_neighbor_next(net, hop));) {
		const struct weft_neighbor_entry *entry = weft_neighbor_at(net, hop);

		if (net->ifaces[entry->iface].port != port)
			continue;
		if (!weft_neighbor_is_resolved(entry))
			weft_neighbor_enter(net, hop, WEFT_NEIGHBOR_INCOMPLETE);
		else
			publish(net, hop);
	}
}
