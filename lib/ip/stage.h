/* SPDX-License-Identifier: BSD-3-Clause */
/* The IP stages share these definitions. The context of each stage is the struct weft_router. */
#pragma once

#include "ip/headers.h"
#include "ip/router.h"
#include "pipeline/hook.h"

extern const struct weft_node WEFT_VARIANTS(weft_ip4_input), WEFT_VARIANTS(weft_ip4_lookup),
	WEFT_VARIANTS(weft_ip6_input), WEFT_VARIANTS(weft_ip6_lookup), WEFT_VARIANTS(weft_ecmp),
	WEFT_VARIANTS(weft_rewrite);
extern const struct weft_node weft_arp, weft_ip4_check, weft_ip6_check, weft_resolve, weft_ip_local,
	weft_ip_forward, weft_icmp, weft_nd, weft_ip_output, weft_hold, weft_fragment,
	weft_reassembly, weft_l4_dispatch, weft_gso;

/* With this in `ol_flags`, ip-output writes the payload's checksum, of whichever protocol. */
#define WEFT_NEEDS_CHECKSUM RTE_MBUF_F_TX_L4_MASK

/*
 * These packets wait for their neighbours, oldest first. Each holds its neighbour's address rather
 * than a table entry, which might be freed meanwhile.
 */
struct weft_held {
	unsigned count;
	unsigned buffers; /* A packet that was made here may have several. */
	uint32_t changes_seen; /* This was the value of `neighbor_changes` before the last check. */
	unsigned asked; /* This many neighbours were requested since the last periodic check. */
	uint64_t next_check;
	struct weft_held_packet {
		struct weft_injected packet;
		uint64_t deadline;
		struct weft_ip neighbor;
		uint16_t iface; /* The packet is to leave by this interface. */
		uint32_t generation; /* That interface had this generation. */
	} packets[WEFT_HOLD_SIZE];
};

/* This is one worker's state, with the columns that only the IP stages use. */
struct weft_ip_worker {
	/* ip4-input and ip6-input store the top 24 bits of each destination here. */
	uint32_t slash24[2][WEFT_LANES];
	union weft_egress egress[WEFT_LANES]; /* rewrite copies this from each lane's adjacency. */
	struct weft_payload payload[WEFT_LANES]; /* ip-local fills this column. */

	uint32_t ids_used;
	struct rte_ip_frag_tbl *fragments;
	unsigned fragments_held;
	uint64_t fragments_refused; /* These found the table of datagrams full. */
	struct weft_held held;
} __rte_cache_aligned;

static inline struct weft_ip_worker *weft_ip_worker(const struct weft_router *router,
						    const struct weft_batch *batch)
{
	return &router->workers[batch->worker];
}

/* Public calls find the router through their batch. */
static inline struct weft_router *weft_router_of(const struct weft_batch *batch)
{
	return ((const struct weft_runner *)batch)->pipeline->slots[WEFT_NODE_REWRITE].context;
}

/*
 * Returns the IP identification for a packet of the router's own. Each worker counts from a
 * different starting value.
 */
static inline uint32_t weft_next_id(const struct weft_router *router,
				    const struct weft_batch *batch)
{
	return (router->net.hash_seed + batch->worker) * 0x9e3779b1 +
	       weft_ip_worker(router, batch)->ids_used++;
}

/* Passes on checked unicast packets. */
static inline void weft_pass_to_lookup(struct weft_batch *batch, weft_lanes lanes, bool is_ip6)
{
	weft_offer(batch, lanes, WEFT_NODE_PREROUTING);
	weft_pass(batch, lanes, is_ip6 ? WEFT_NODE_IP6_LOOKUP : WEFT_NODE_IP4_LOOKUP);
}

/* Passes lanes to the router itself. */
static inline void weft_pass_local(struct weft_batch *batch, weft_lanes lanes)
{
	weft_offer(batch, lanes, WEFT_NODE_LOCAL);
	weft_pass(batch, lanes, WEFT_NODE_IP_LOCAL);
}

/*
 * Passes on routed lanes. Those on the fast path skip ip-forward, unless a stage on the forward
 * hook wants them.
 */
static inline void weft_pass_transit(struct weft_batch *batch, weft_lanes lanes)
{
	const struct weft_runner *runner = weft_runner(batch);
	weft_lanes fast = lanes & (runner->marks.fast[false] | runner->marks.fast[true]);

	if (unlikely(runner->hooked & WEFT_TO(FORWARD)))
		fast &= ~weft_hook_wants(runner, WEFT_HOOK_FORWARD, fast);
	weft_pass(batch, fast, WEFT_NODE_REWRITE);
	weft_divert(batch, lanes & ~fast, WEFT_NODE_IP_FORWARD);
}

static inline void weft_drop_or_pass(struct weft_batch *batch, unsigned lane, unsigned fault,
				     unsigned node)
{
	if (fault)
		weft_drop(batch, weft_bit(lane), fault);
	else
		weft_pass(batch, weft_bit(lane), node);
}

/* Passes a local packet to reassembly, ICMP or l4-dispatch, according to its payload. */
void weft_pass_by_protocol(struct weft_router *router, struct weft_batch *batch, unsigned lane);

/* Creates one worker's reassembly table on a NUMA node, or returns NULL. */
struct rte_ip_frag_tbl *weft_reassembly_create(int node);

/* Turns a link's adjacency into that of the destination, if that neighbour is known. */
uint32_t weft_resolve_link(const struct weft_net *net, uint32_t adjacency,
			   const struct weft_ip *destination);

/* Returns why a packet cannot leave by an adjacency below WEFT_ADJ_CONNECTED. */
unsigned weft_adjacency_refusal(uint32_t adjacency);

/* Routes an IP packet that the router made. `iface` gives its VRF and its link-local scope. */
void weft_send_own(struct weft_batch *batch, struct rte_mbuf *mbuf, unsigned iface);

/* Returns whether a neighbour has answered since this worker last looked at its held packets. */
static inline bool weft_hold_is_stale(const struct weft_router *router,
				      const struct weft_held *held)
{
	return held->count && held->changes_seen != weft_observe(router->net.neighbor_changes);
}

/* Returns the lanes for whose neighbours this worker is holding older packets. */
weft_lanes weft_hold_followers(struct weft_router *router, struct weft_batch *batch,
			       weft_lanes lanes);

/* This fills an empty mbuf with a probe for duplicates of an address (RFC 4862 5.4.2). */
void weft_nd_probe(const struct weft_iface *iface, struct rte_mbuf *mbuf,
		   const struct weft_ip *own);
/* Each fills an empty mbuf with a message that tells all hosts where an address of ours is. */
void weft_arp_announce(const struct weft_iface *iface, struct rte_mbuf *mbuf,
		       const struct weft_ip *own);
void weft_nd_announce(const struct weft_iface *iface, struct rte_mbuf *mbuf,
		      const struct weft_ip *own);
/* Each fills an empty mbuf with a solicitation, for `mac` or, if that is NULL, for all. */
void weft_arp_solicit(const struct weft_router *router, struct rte_mbuf *mbuf, unsigned iface,
		      const struct weft_ip *target, const struct weft_mac *mac);
void weft_nd_solicit(const struct weft_router *router, struct rte_mbuf *mbuf, unsigned iface,
		     const struct weft_ip *target, const struct weft_mac *mac);

/*
 * Answers a packet with the ICMP error that goes with a drop reason, if there is one and the rules
 * and the rate allow. `detail` is the MTU, or the offset of the fault in the IP packet.
 */
void weft_icmp_error_about(struct weft_router *router, struct weft_batch *batch,
			   const struct rte_mbuf *mbuf, const uint8_t *cause, unsigned iface,
			   unsigned reason, uint32_t detail);

/* Does the same for an untagged frame. */
static inline void weft_icmp_error(struct weft_router *router, struct weft_batch *batch,
				   const struct rte_mbuf *mbuf, unsigned iface, unsigned reason,
				   uint32_t detail)
{
	weft_icmp_error_about(router, batch, mbuf,
			      rte_pktmbuf_mtod_offset(mbuf, const uint8_t *, WEFT_L3), iface,
			      reason, detail);
}

/* Answers lanes in the same way, and drops them. */
void weft_drop_with_error(struct weft_router *router, struct weft_batch *batch, weft_lanes lanes,
			  unsigned reason, uint32_t detail);
/* Returns whether the kind of packet allows an ICMP error in answer to it. */
bool weft_icmp_may_answer(const uint8_t *ip, unsigned readable);
/* Returns whether `icmp rate` allows one more error about a packet that is dropped for `reason`. */
bool weft_icmp_take_token(struct weft_router *router, unsigned reason);
