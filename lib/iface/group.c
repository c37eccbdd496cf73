/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A group of next hops, for ECMP or failover, is an array of slots that the flow hash indexes. Each
 * slot holds the adjacency of one member.
 */
#include "iface/group.h"

#include <stdlib.h>

#include <rte_hash_crc.h>

#include "iface/neighbor.h"

/* With smooth weighted round robin, any run of picks is as near to the weights as it can be. */
static unsigned pick(const struct weft_nexthop_group *group, uint64_t among, int *credits)
{
	unsigned best = __builtin_ctzll(among);
	int total = 0;

	weft_for_each_bit(n, among) {
		credits[n] += group->members[n].weight;
		total += group->members[n].weight;
		if (credits[n] > credits[best])
			best = n;
	}
	credits[best] -= total;
	return best;
}

static bool is_failover(const struct weft_nexthop_group *group)
{
	return !group->members[0].weight;
}

/* Only the slots of dead members are given to others, so all other flows stay where they are. */
static void share_by_weight(const struct weft_nexthop_group *group, uint32_t *slots)
{
	int credits[WEFT_MAX_NEXTHOPS] = {0}, spare_credits[WEFT_MAX_NEXTHOPS] = {0};

	for (unsigned slot = 0; slot < WEFT_GROUP_SLOTS; slot++) {
		unsigned member = pick(group, weft_first_bits(group->count), credits);

		if (group->alive && !(group->alive & weft_bit(member)))
			member = pick(group, group->alive, spare_credits);
		weft_publish(slots[slot], group->members[member].adjacency);
	}
}

static void follow_first_alive(const struct weft_net *net, const struct weft_nexthop_group *group,
			       uint32_t *slots)
{
	const uint32_t first = group->members[__builtin_ctzll(group->alive ?: 1)].adjacency;

	for (unsigned slot = 0; slot < WEFT_GROUP_SLOTS; slot++)
		weft_publish(slots[slot], weft_adjacency_choose(net, first, slot));
}

/* Fills the slots if `always`, or if they are out of date. */
static void refresh(struct weft_net *net, uint32_t adjacency, bool always)
{
	struct weft_nexthop_group *group = weft_group_at(net, adjacency);
	uint64_t alive = 0;

	for (unsigned n = 0; n < group->count; n++)
		alive |= (uint64_t)weft_adjacency_is_alive(net, group->members[n].adjacency) << n;
	/* An ECMP group inside a failover group may have changed its slots, and stayed alive. */
	always |= weft_adjacency_is_group(group->members[__builtin_ctzll(alive ?: 1)].adjacency);
	if (!always && alive == group->alive)
		return;
	group->alive = alive;
	if (is_failover(group))
		follow_first_alive(net, group, weft_group_slots(net, adjacency));
	else
		share_by_weight(group, weft_group_slots(net, adjacency));
}

void weft_groups_refresh(struct weft_net *net)
{
	/* ECMP groups go first, since failover groups copy from them. */
	for (int failover = 0; net->groups_outdated && failover <= 1; failover++)
		for (unsigned number = 0; number < net->group_numbers.end; number++)
			if (net->groups[number] && is_failover(net->groups[number]) == failover)
				refresh(net, WEFT_ADJ_GROUP + number, false);
	net->groups_outdated = false;
}

/* Returns the link that holds the adjacency of the group with these members, or holds 0. */
static uint32_t *find(struct weft_net *net, const struct weft_member *members, unsigned count)
{
	const size_t size = count * sizeof(*members);
	uint32_t *link = &net->group_buckets[rte_hash_crc(members, size, 0) % WEFT_GROUP_BUCKETS];

	while (*link && (weft_group_at(net, *link)->count != count ||
			 memcmp(weft_group_at(net, *link)->members, members, size) != 0))
		link = &weft_group_at(net, *link)->next;
	return link;
}

int weft_group_get(struct weft_net *net, const struct weft_member *members, unsigned count,
		   struct weft_error *error)
{
	uint32_t *link = find(net, members, count);

	if (*link) {
		weft_group_at(net, *link)->references++;
		return *link;
	}

	struct weft_nexthop_group *group = calloc(1, sizeof(*group) + count * sizeof(*members));
	if (!group)
		return weft_fail_memory(error, "a group of next hops");

	const int number = weft_numbers_take(&net->group_numbers, net->rcu);
	if (number < 0) {
		free(group);
		return weft_fail(error, ENOSPC, "the limit of %d sets of next hops is reached",
				 WEFT_MAX_NEXTHOP_GROUPS);
	}
	for (; group->count < count; group->count++) {
		group->members[group->count] = members[group->count];
		weft_adjacency_hold(net, members[group->count].adjacency);
	}
	group->references = 1;
	weft_publish(net->groups[number], group);
	*link = WEFT_ADJ_GROUP + number;
	refresh(net, *link, true);
	return *link;
}

static void put_group(struct weft_net *net, uint32_t adjacency)
{
	struct weft_nexthop_group *group = weft_group_at(net, adjacency);

	if (--group->references)
		return;
	*find(net, group->members, group->count) = group->next;
	weft_publish(net->groups[adjacency - WEFT_ADJ_GROUP], NULL);
	for (unsigned n = 0; n < group->count; n++)
		weft_adjacency_put(net, group->members[n].adjacency);
	weft_rcu_free(net->rcu, group);
	weft_numbers_return(&net->group_numbers, net->rcu, adjacency - WEFT_ADJ_GROUP);
}

void weft_adjacency_hold(struct weft_net *net, uint32_t adjacency)
{
	if (adjacency >= WEFT_ADJ_NEIGHBOR)
		weft_neighbor_at(net, adjacency)->references++;
	else if (weft_adjacency_is_group(adjacency))
		weft_group_at(net, adjacency)->references++;
}

void weft_adjacency_put(struct weft_net *net, uint32_t adjacency)
{
	if (adjacency >= WEFT_ADJ_NEIGHBOR)
		weft_neighbor_put(net, adjacency);
	else if (weft_adjacency_is_group(adjacency))
		put_group(net, adjacency);
}

bool weft_adjacency_is_alive(const struct weft_net *net, uint32_t adjacency)
{
	if (adjacency >= WEFT_ADJ_NEIGHBOR)
		return weft_adjacency_max_frame(net, adjacency);
	if (weft_adjacency_is_group(adjacency))
		return weft_group_at(net, adjacency)->alive;
	return !weft_adjacency_is_link(adjacency) ||
	       net->ifaces[weft_adjacency_iface(net, adjacency)].link.up;
}
