/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These are the interface, neighbour and adjacency tables. Workers read them under RCU, and only
 * the control thread writes.
 */
#pragma once

#include "base/numbers.h"
#include "iface/adjacency.h"
#include "iface/iface.h"

#define WEFT_NEIGHBOR_BUCKETS (1u << 16)
#define WEFT_GROUP_BUCKETS (1u << 12)
#define WEFT_NAME_BUCKETS (1u << 12)

struct weft_net {
	struct weft_adjacency *adjacencies;
	uint32_t *slots; /* Each group of next hops has WEFT_GROUP_SLOTS adjacencies here. */
	uint32_t neighbor_changes; /* It is odd while a neighbour is becoming usable. */
	uint32_t hash_seed;
	struct weft_neighbor_entry *neighbors;
	uint32_t *neighbor_buckets;
	struct weft_iface *ifaces;

	/* The rest belongs to the control thread. */
	struct weft *weft __rte_cache_aligned;
	struct weft_rcu *rcu;
	struct weft_pipeline *pipeline;
	/* The IP layer learns here that a neighbour was first resolved, or is being removed. */
	void (*on_neighbor)(struct weft_net *net, uint32_t adjacency, bool present);
	/* The IP layer removes an interface's routes here, and on deletion its addresses too. */
	void (*on_detach)(struct weft_net *net, unsigned iface);
	/* The IP layer puts back the routes of an interface's addresses here. */
	int (*on_attach)(struct weft_net *net, unsigned iface, struct weft_error *error);
	struct weft_numbers neighbor_numbers, group_numbers;
	unsigned learnt_count, incomplete_count;
	uint64_t next_deadline_ms;
	struct weft_nexthop_group **groups;
	bool groups_outdated;
	bool holds_input; /* See weft_ifaces_hold_input(). */
	bool links_unlogged; /* Some link may have changed since its last line in the log. */
	uint32_t group_buckets[WEFT_GROUP_BUCKETS];
	unsigned iface_end; /* No interface from this index on is in use. */
	unsigned first_free_iface; /* No index after the loopback's and below this one is free. */
	unsigned vlan_count;
	uint32_t address_changes; /* It grows whenever an interface gains or loses an address. */
	/* Each link of a hash chain holds an index plus 1, or 0 at the end. */
	uint16_t name_buckets[WEFT_NAME_BUCKETS];
};

/* Makes the tables and `lo`, and adds the Ethernet stages to the pipeline. It needs no EAL. */
int weft_net_init(struct weft_net *net, struct weft *weft, struct weft_pipeline *pipeline,
		  bool avx2, struct weft_error *error);
/* This is safe after a failed weft_net_init(). */
void weft_net_fini(struct weft_net *net);

/*
 * Returns the interface whose IP stack owns a frame on the link of interface `index`: that one, or
 * a VLAN, bond or bridge above it. A NULL frame stands for an untagged one.
 */
unsigned weft_routing_iface(const struct weft_net *net, unsigned index, const uint8_t *frame);

/*
 * Returns the set of ports that carry an interface's frames: the port itself, or those in its bond
 * or bridge. A VLAN has those of its parent. The index need not be in use.
 */
uint64_t weft_iface_ports(const struct weft_net *net, unsigned index);

/* A kind of interface that only holds addresses has this as its `set`. */
int weft_loopback_set(struct weft_net *net, unsigned index, bool down, unsigned mtu,
		      struct weft_error *error);

/* The adjacency must have paths, and not be a group. */
static inline unsigned weft_adjacency_iface(const struct weft_net *net, uint32_t adjacency)
{
	if (adjacency < WEFT_ADJ_NEIGHBOR)
		return adjacency - weft_adjacency_range(adjacency);
	return weft_adjacency_read(&net->adjacencies[adjacency]).output.iface;
}

/* Returns the longest untagged frame that may leave by an adjacency, or 0 if none may. */
static inline unsigned weft_adjacency_max_frame(const struct weft_net *net, uint32_t adjacency)
{
	return weft_adjacency_read(&net->adjacencies[adjacency]).egress.max_frame;
}

/* Returns an adjacency that leads out of an interface, but has no neighbour yet. */
static inline struct weft_adjacency weft_adjacency_for(const struct weft_net *net, unsigned index)
{
	const struct weft_iface *iface = &net->ifaces[index];

	return (struct weft_adjacency){
		.source = iface->link.mac,
		.egress.port = iface->port,
		.egress.flags = index < WEFT_MAX_PORTS ? 0 : WEFT_EGRESS_VIRTUAL,
		.output = {{index, iface->vlan}},
	};
}
