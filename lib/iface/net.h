/* SPDX-License-Identifier: BSD-3-Clause */
/* The router's tables. Workers read them under RCU; only the control thread writes. */
#pragma once

#include <weft/neighbor.h>

#include "base/addr.h"
#include "base/numbers.h"
#include "base/token_bucket.h"
#include "fib/fib.h"
#include "iface/adjacency.h"
#include "iface/iface.h"
#include "ip/endpoint.h"
#include "pipeline/pipeline.h"

#define WEFT_NEIGHBOR_BUCKETS (1u << 16)
#define WEFT_GROUP_BUCKETS (1u << 12)
#define WEFT_HOLD_SIZE 256 /* packets that one worker keeps for unresolved neighbours */
#define WEFT_REASSEMBLY_SIZE 256 /* and fragments */
#define WEFT_NET_HOLDS (WEFT_HOLD_SIZE + WEFT_REASSEMBLY_SIZE)

struct weft_net {
	struct weft_fib *fib4, *fib6;
	struct weft_hop *hops;
	struct weft_net_worker *workers;
	unsigned vlan_count;
	uint32_t neighbor_changes; /* odd while a neighbour is becoming usable */
	uint32_t hash_seed;
	struct weft_link links[WEFT_MAX_PORTS];

	struct weft_neighbor_entry *neighbors;
	uint32_t *neighbor_buckets;
	struct weft_group **groups;
	struct rte_ring *reports; /* of struct weft_neighbor_report, from the workers */
	struct weft_neighbor_timers timers;
	uint16_t lender4, lender6; /* interfaces whose address those without one may use */
	uint32_t icmp_rate;
	struct weft_token_bucket icmp_bucket __rte_cache_aligned;

	/* The rest is the control thread's alone, but for the last two. */
	struct weft_rcu *rcu __rte_cache_aligned;
	struct weft_pipeline *pipeline;
	struct weft_numbers neighbor_numbers, group_numbers;
	unsigned learnt_count, incomplete_count;
	uint64_t next_deadline_ms;
	bool groups_outdated;
	uint32_t group_buckets[WEFT_GROUP_BUCKETS];
	unsigned iface_end; /* none is in use from here on */
	struct weft_iface ifaces[WEFT_MAX_IFACES];
	struct weft_endpoints endpoints;
};

extern const struct weft_drop_name weft_net_drop_names[];

/* Adds the protocols' stages and hooks to the pipeline. Needs no EAL. */
struct weft_net *weft_net_create(struct weft_pipeline *pipeline, bool avx2,
				 struct weft_error *error);
void weft_net_destroy(struct weft_net *net);

/* With the EAL up, before the worker runs. weft_net_stop() undoes it for all, after a discard. */
int weft_net_start_worker(struct weft_net *net, unsigned worker, int node,
			  struct weft_error *error);
void weft_net_stop(struct weft_net *net);

/* Call it every few milliseconds while the workers run. */
void weft_net_service(struct weft_net *net, uint64_t now_ms);

static inline struct weft_fib *weft_net_fib(const struct weft_net *net, unsigned family)
{
	return family == WEFT_IP4 ? net->fib4 : net->fib6;
}

static inline const struct weft_link *weft_link_of(const struct weft_net *net, unsigned iface)
{
	return &net->links[net->ifaces[iface].port];
}
