/* SPDX-License-Identifier: BSD-3-Clause */
#include "iface/group.h"

#include <stdlib.h>

#include <rte_hash_crc.h>

#include "iface/neighbor.h"

/* Smooth weighted round robin: any run of picks is as near to the weights as can be. */
static unsigned pick(const struct weft_group *group, uint64_t among, int *credits)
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

/* Only the slots of dead members are dealt again, so the other flows stay where they are. */
static void deal(struct weft_group *group, uint64_t alive)
{
	int credits[WEFT_MAX_NEXTHOPS] = {0}, spare_credits[WEFT_MAX_NEXTHOPS] = {0};

	for (unsigned slot = 0; slot < WEFT_GROUP_SLOTS; slot++) {
		unsigned member = pick(group, weft_first_bits(group->count), credits);

		if (alive && !(alive & weft_bit(member)))
			member = pick(group, alive, spare_credits);
		weft_publish(group->slots[slot], group->members[member].hop);
	}
	group->alive = alive;
}

static uint64_t living_members(const struct weft_net *net, const struct weft_group *group)
{
	uint64_t alive = 0;

	for (unsigned n = 0; n < group->count; n++)
		alive |= (uint64_t)weft_hop_is_alive(net, group->members[n].hop) << n;
	return alive;
}

void weft_groups_refresh(struct weft_net *net)
{
	for (unsigned bucket = 0; net->groups_outdated && bucket < WEFT_GROUP_BUCKETS; bucket++) {
		for (uint32_t hop = net->group_buckets[bucket]; hop;) {
			struct weft_group *group = weft_group_at(net, hop);
			const uint64_t alive = living_members(net, group);

			if (alive != group->alive)
				deal(group, alive);
			hop = group->next;
		}
	}
	net->groups_outdated = false;
}

/* The link that holds the next hop of the group with these members, or 0. */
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

	struct weft_group *group = calloc(1, sizeof(*group) + count * sizeof(*members));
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
		weft_neighbor_hold(net, members[group->count].hop);
	}
	group->references = 1;
	deal(group, living_members(net, group));
	net->groups[number] = group;
	*link = WEFT_HOP_GROUP + number;
	return *link;
}

void weft_group_put(struct weft_net *net, uint32_t hop)
{
	struct weft_group *group = weft_group_at(net, hop);

	if (--group->references)
		return;
	*find(net, group->members, group->count) = group->next;
	for (unsigned n = 0; n < group->count; n++)
		weft_hop_put(net, group->members[n].hop);
	weft_rcu_free(net->rcu, group);
	weft_numbers_return(&net->group_numbers, net->rcu, hop - WEFT_HOP_GROUP);
}
