/* SPDX-License-Identifier: BSD-3-Clause */
/* Groups of next hops, for ECMP. Routes with the same paths share one. */
#pragma once

#include "iface/net.h"

#define WEFT_GROUP_SLOTS 256

struct weft_member {
	_Alignas(8) uint32_t hop; /* rte_hash_crc() reads members as 64-bit words */
	uint32_t weight;
};

struct weft_group {
	uint32_t slots[WEFT_GROUP_SLOTS]; /* next hops by flow hash; changed in place */
	uint64_t alive; /* the members that the slots were dealt to */
	uint32_t references;
	uint32_t next; /* in its hash bucket */
	unsigned count;
	struct weft_member members[];
};

static inline struct weft_group *weft_group_at(const struct weft_net *net, uint32_t hop)
{
	return net->groups[hop - WEFT_HOP_GROUP];
}

/* Returns a reference to the group's next hop, or fails. The caller keeps those to the members. */
int weft_group_get(struct weft_net *net, const struct weft_member *members, unsigned count,
		   struct weft_error *error);
void weft_group_put(struct weft_net *net, uint32_t hop);

/* If `groups_outdated`: moves flows off the members that died, and back to those that revived. */
void weft_groups_refresh(struct weft_net *net);
