/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A group of next hops is an array of adjacencies, indexed by the flow hash. Routes with the same
 * paths share a group, so repairing it takes no longer for many routes than for one.
 */
#pragma once

#include "iface/net.h"

#define WEFT_GROUP_SLOTS 256

struct weft_member {
	_Alignas(8) uint32_t adjacency; /* rte_hash_crc() reads members as 64-bit words. */
	uint32_t weight;
};

/*
 * The members of an ECMP group share the flows by weight. Those of a failover group have a weight
 * of 0: the first that is alive gets every flow, and it may itself be an ECMP group.
 */
struct weft_nexthop_group {
	uint64_t alive; /* The slots were last filled for these members. */
	uint32_t references;
	uint32_t next; /* This is the next group of the hash bucket. */
	unsigned count;
	struct weft_member members[];
};

/* A worker gets NULL if the group has just been freed. It may read `count` and `members`. */
static inline struct weft_nexthop_group *weft_group_at(const struct weft_net *net,
						       uint32_t adjacency)
{
	return weft_observe(net->groups[adjacency - WEFT_ADJ_GROUP]);
}

static inline uint32_t *weft_group_slots(const struct weft_net *net, uint32_t adjacency)
{
	return &net->slots[(size_t)(adjacency - WEFT_ADJ_GROUP) * WEFT_GROUP_SLOTS];
}

/* Returns the adjacency that a flow takes, which is never a group. Workers may call it. */
static inline uint32_t weft_adjacency_choose(const struct weft_net *net, uint32_t adjacency,
					     uint32_t hash)
{
	if (!weft_adjacency_is_group(adjacency))
		return adjacency;
	return weft_observe(weft_group_slots(net, adjacency)[hash % WEFT_GROUP_SLOTS]);
}

/* Returns a reference to the group's adjacency, or fails. The caller keeps those to the members. */
int weft_group_get(struct weft_net *net, const struct weft_member *members, unsigned count,
		   struct weft_error *error);
/* If any member has died or revived, this moves flows off it or back to it. */
void weft_groups_refresh(struct weft_net *net);

/* These take an adjacency of any kind. Only neighbours and groups count their references. */
void weft_adjacency_hold(struct weft_net *net, uint32_t adjacency);
void weft_adjacency_put(struct weft_net *net, uint32_t adjacency);
/* An adjacency is dead if its link is down, or if its gateway does not answer. */
bool weft_adjacency_is_alive(const struct weft_net *net, uint32_t adjacency);
