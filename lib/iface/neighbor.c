/* SPDX-License-Identifier: BSD-3-Clause */
/* This is the table of ARP and IPv6 neighbours. Each is identified by its adjacency number. */
#include "iface/neighbor.h"

#include <rte_ether.h>
#include <rte_hash_crc.h>

#include "base/time.h"

static uint32_t *bucket_of(const struct weft_net *net, unsigned iface, const struct weft_ip *ip)
{
	uint64_t words[2];

	memcpy(words, ip->bytes, sizeof(words));
	/* The hash has a secret key, since hosts on the link choose these addresses. */
	const uint64_t key = UINT64_C(0x9e3779b97f4a7c15) + 2 * (uint64_t)net->hash_seed;
	const uint32_t hash = rte_hash_crc_8byte(words[1], (words[0] + iface) * key >> 32);

	return &net->neighbor_buckets[(hash * key >> 32) % WEFT_NEIGHBOR_BUCKETS];
}

uint32_t weft_neighbor_find(const struct weft_net *net, unsigned iface, const struct weft_ip *ip)
{
	uint32_t adjacency = weft_observe(*bucket_of(net, iface, ip));

	while (adjacency && (weft_neighbor_at(net, adjacency)->iface != iface ||
			     !weft_ip_equal(&weft_neighbor_at(net, adjacency)->ip, ip)))
		adjacency = weft_observe(weft_neighbor_at(net, adjacency)->next);
	return adjacency;
}

uint32_t weft_neighbor_next(const struct weft_net *net, uint32_t adjacency)
{
	for (adjacency = adjacency ? adjacency + 1 : WEFT_ADJ_NEIGHBOR;
	     adjacency < WEFT_ADJ_NEIGHBOR + net->neighbor_numbers.end; adjacency++)
		if (!weft_neighbor_at(net, adjacency)->removed)
			return adjacency;
	return WEFT_ADJ_NONE;
}

void weft_neighbor_publish(struct weft_net *net, uint32_t adjacency)
{
	const struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);
	const union weft_link_state link = net->ifaces[entry->iface].link;
	const bool usable = link.up && weft_neighbor_is_resolved(entry);
	const bool was_usable = weft_adjacency_max_frame(net, adjacency);
	const bool revived = usable && !was_usable;
	struct weft_adjacency fresh = weft_adjacency_for(net, entry->iface);

	fresh.destination = entry->mac;
	fresh.egress.max_frame = usable ? link.mtu + RTE_ETHER_HDR_LEN : 0;
	if (entry->state == WEFT_NEIGHBOR_STALE && !entry->references && !weft_observe(entry->used))
		fresh.egress.flags |= WEFT_EGRESS_NOTE_USE;
	net->groups_outdated |= entry->references && usable != was_usable;
	weft_publish(net->neighbor_changes, net->neighbor_changes + revived);
	weft_adjacency_write(&net->adjacencies[adjacency], &fresh);
	weft_publish(net->neighbor_changes, net->neighbor_changes + revived);
}

static void count_state(struct weft_net *net, const struct weft_neighbor_entry *entry, int change)
{
	const int learnt = entry->state != WEFT_NEIGHBOR_PERMANENT ? change : 0;
	const int incomplete = entry->state == WEFT_NEIGHBOR_INCOMPLETE ? change : 0;

	net->learnt_count += learnt;
	net->ifaces[entry->iface].learnt_count += learnt;
	net->incomplete_count += incomplete;
	net->ifaces[entry->iface].incomplete_count += incomplete;
}

static void link_first(struct weft_net *net, uint32_t adjacency)
{
	struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);
	struct weft_iface *iface = &net->ifaces[entry->iface];

	entry->previous_on_iface = WEFT_ADJ_NONE;
	entry->next_on_iface = iface->first_neighbor;
	if (iface->first_neighbor)
		weft_neighbor_at(net, iface->first_neighbor)->previous_on_iface = adjacency;
	else
		iface->last_neighbor = adjacency;
	iface->first_neighbor = adjacency;
}

static void unlink_from_iface(struct weft_net *net, const struct weft_neighbor_entry *entry)
{
	const uint32_t previous = entry->previous_on_iface, next = entry->next_on_iface;
	struct weft_iface *iface = &net->ifaces[entry->iface];

	*(previous ? &weft_neighbor_at(net, previous)->next_on_iface : &iface->first_neighbor) =
		next;
	*(next ? &weft_neighbor_at(net, next)->previous_on_iface : &iface->last_neighbor) =
		previous;
}

uint32_t weft_neighbors_rotate(struct weft_net *net, unsigned iface)
{
	const uint32_t oldest = net->ifaces[iface].last_neighbor;

	unlink_from_iface(net, weft_neighbor_at(net, oldest));
	link_first(net, oldest);
	return oldest;
}

void weft_neighbor_enter(struct weft_net *net, uint32_t adjacency, enum weft_neighbor_state state)
{
	struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);

	count_state(net, entry, -1);
	entry->state = state;
	count_state(net, entry, +1);
	entry->has_answered |= weft_neighbor_is_resolved(entry);
	entry->solicitations = 0;
	entry->since_ms = weft_now_ms();
	entry->deadline_ms = net->next_deadline_ms = 0;
	__atomic_store_n(&entry->used, false, __ATOMIC_RELAXED);
	weft_neighbor_publish(net, adjacency);
	if (!entry->announced && entry->ip.family && weft_neighbor_is_resolved(entry)) {
		entry->announced = true;
		net->on_neighbor(net, adjacency, true);
	}
}

static int create(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
		  struct weft_error *error)
{
	const int number = weft_numbers_take(&net->neighbor_numbers, net->rcu);
	const uint32_t adjacency = WEFT_ADJ_NEIGHBOR + number;
	uint32_t *bucket = bucket_of(net, iface, ip);

	if (number < 0)
		return weft_fail(error, ENOSPC,
				 "the limit of %d neighbours and gateways is reached",
				 WEFT_MAX_NEIGHBORS);
	*weft_neighbor_at(net, adjacency) =
		(struct weft_neighbor_entry){.ip = *ip, .iface = iface, .next = *bucket};
	link_first(net, adjacency);
	weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_INCOMPLETE);
	weft_publish(*bucket, adjacency);
	return adjacency;
}

void weft_neighbor_remove(struct weft_net *net, uint32_t adjacency)
{
	struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);
	uint32_t *link = bucket_of(net, entry->iface, &entry->ip);

	while (*link != adjacency)
		link = &weft_neighbor_at(net, *link)->next;
	weft_publish(*link, entry->next);
	unlink_from_iface(net, entry);
	if (entry->announced)
		net->on_neighbor(net, adjacency, false);
	count_state(net, entry, -1);
	entry->removed = true;
	weft_numbers_return(&net->neighbor_numbers, net->rcu, adjacency - WEFT_ADJ_NEIGHBOR);
}

int weft_neighbor_find_or_create(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
				 struct weft_error *error)
{
	const uint32_t adjacency = weft_neighbor_find(net, iface, ip);

	if (adjacency)
		return adjacency;
	if (net->ifaces[iface].loopback)
		return weft_fail(error, EINVAL, "%s has no neighbours; expected another interface",
				 net->ifaces[iface].name);
	if (ip->family && (!weft_ip_is_unicast(ip) || weft_iface_owns(&net->ifaces[iface], ip)))
		return weft_fail(
			error, EINVAL,
			"%s cannot be a neighbour; expected another host's unicast address",
			weft_ip_text(ip).s);
	return create(net, iface, ip, error);
}

int weft_neighbor_get_gateway(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
			      struct weft_error *error)
{
	const int adjacency = weft_neighbor_find_or_create(net, iface, ip, error);

	if (adjacency >= 0)
		weft_neighbor_at(net, adjacency)->references++;
	return adjacency;
}

int weft_neighbor_get_mac(struct weft_net *net, unsigned iface, const struct weft_mac *mac,
			  struct weft_error *error)
{
	struct weft_ip key = {0};

	memcpy(key.bytes, mac, sizeof(*mac));

	const int adjacency = weft_neighbor_get_gateway(net, iface, &key, error);
	if (adjacency >= 0 && weft_neighbor_at(net, adjacency)->state != WEFT_NEIGHBOR_PERMANENT) {
		weft_neighbor_at(net, adjacency)->mac = *mac;
		weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_PERMANENT);
	}
	return adjacency;
}

void weft_neighbor_put(struct weft_net *net, uint32_t adjacency)
{
	struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);

	if (--entry->references)
		return;
	if (!entry->ip.family || !weft_neighbor_is_resolved(entry))
		weft_neighbor_remove(net, adjacency);
	else
		weft_neighbor_publish(net, adjacency);
}

void weft_neighbors_forget(struct weft_net *net, unsigned iface)
{
	while (net->ifaces[iface].first_neighbor)
		weft_neighbor_remove(net, net->ifaces[iface].first_neighbor);
}

void weft_neighbors_follow_link(struct weft_net *net, unsigned iface)
{
	for (uint32_t adjacency = net->ifaces[iface].first_neighbor; adjacency;
	     adjacency = weft_neighbor_at(net, adjacency)->next_on_iface) {
		if (weft_neighbor_is_resolved(weft_neighbor_at(net, adjacency)))
			weft_neighbor_publish(net, adjacency);
		else
			weft_neighbor_enter(net, adjacency, WEFT_NEIGHBOR_INCOMPLETE);
	}
}
