/* SPDX-License-Identifier: BSD-3-Clause */
/* The IP layer's tables. Workers read them under RCU, and only the control thread writes. */
#pragma once

#include "base/token_bucket.h"
#include "ip/endpoint.h"
#include "ip/rib.h"

/* A worker holds at most this many packets for unresolved neighbours. */
#define WEFT_HOLD_SIZE 256
#define WEFT_REASSEMBLY_SIZE 256 /* A worker holds at most this many fragments. */
#define WEFT_ROUTER_HOLDS (WEFT_HOLD_SIZE + WEFT_REASSEMBLY_SIZE)

/* Arrays of two are indexed by whether the family is IPv6. */
struct weft_vrf_tables {
	struct weft_rib ribs[2];
	/* An interface without an address sends from an address of this one. */
	uint16_t unnumbered_source[2];
	uint16_t iface; /* This interface stands for the VRF. The default VRF has `lo`. */
	uint32_t table; /* This is the number of the VRF's table in Linux, or 0. */
	unsigned endpoints;
	/* Reassembly mixes this secret into its keys, so that fragments of two VRFs never meet. */
	uint64_t salt;
};

struct weft_router {
	struct weft_net net;
	struct weft_ip_worker *workers;
	struct weft_vrf_tables default_vrf;
	struct weft_vrf_tables *vrfs[WEFT_MAX_VRFS + 1]; /* The first is the default VRF. */
	struct rte_ring *reports; /* Workers put struct weft_neighbor_report here. */
	struct weft_neighbor_timers timers;
	uint32_t icmp_rate;
	/*
	 * "Too big" errors have the second bucket, so that others cannot break path MTU discovery.
	 */
	struct weft_token_bucket icmp_buckets[2] __rte_cache_aligned;
	struct weft_endpoints endpoints __rte_cache_aligned;

	/* The rest belongs to the control thread. */
	struct weft_arena arenas[2];
	struct weft_route_sets route_sets;
	/* These interfaces have the most learnt neighbours, and the most incomplete ones. */
	struct weft_largest_user {
		unsigned iface;
		uint64_t found_ms;
	} largest_users[2];
	uint64_t neighbors_evicted, neighbors_refused;
	uint64_t quiet_until_ms; /* A full neighbour table is not logged again before this. */
	uint64_t gateway_log_ms; /* Each line about a gateway moves this time on, to bound their
				    rate. */
	struct weft_announcer *announcer;
};

extern const struct weft_drop_name weft_ip_drop_names[];

/* Adds the protocols' stages and hooks to the pipeline. It needs no EAL. */
struct weft_router *weft_router_create(struct weft *weft, struct weft_pipeline *pipeline, bool avx2,
				       struct weft_error *error);
void weft_router_destroy(struct weft_router *router);

/* Call it with the EAL up, before the worker runs. weft_router_stop() undoes it for all workers. */
int weft_router_start_worker(struct weft_router *router, unsigned worker, int node,
			     struct weft_error *error);
void weft_router_stop(struct weft_router *router);

/* Handles the reports that workers have queued about neighbours, duplicates and MLD queries. */
void weft_router_read_reports(struct weft_router *router);
/* Call it every few milliseconds while the workers run. */
void weft_router_service(struct weft_router *router, uint64_t now_ms);

/* Packets without an interface belong to the default VRF. */
static inline struct weft_vrf_tables *weft_vrf_of(const struct weft_router *router, unsigned iface)
{
	const unsigned vrf =
		iface < WEFT_MAX_INTERFACES ? weft_observe(router->net.ifaces[iface].vrf) : 0;

	return weft_observe(router->vrfs[vrf]);
}

static inline struct weft_rib *weft_rib_of(const struct weft_router *router, unsigned iface,
					   unsigned family)
{
	return &weft_vrf_of(router, iface)->ribs[family == WEFT_IP6];
}

/* Looks one address up in the VRF of an interface. Workers may call it. */
static inline uint32_t weft_route_lookup_one(const struct weft_router *router, unsigned iface,
					     const struct weft_ip *ip)
{
	return weft_fib_lookup(&weft_rib_of(router, iface, ip->family)->fib, ip);
}
