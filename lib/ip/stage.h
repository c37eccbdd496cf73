/* SPDX-License-Identifier: BSD-3-Clause */
/* What the protocols' stages share. Each one's context is the struct weft_net. */
#pragma once

#include "base/variant.h"
#include "iface/net.h"
#include "ip/drops.h"
#include "ip/headers.h"
#include "pipeline/runner.h"

/* In running order. */
enum {
	WEFT_NODE_ETH_INPUT = WEFT_NODE_FIRST,
	WEFT_NODE_VLAN_INPUT,
	WEFT_NODE_ARP,
	WEFT_NODE_IP4_INPUT,
	WEFT_NODE_IP4_CHECK,
	WEFT_NODE_IP4_LOOKUP,
	WEFT_NODE_IP6_INPUT,
	WEFT_NODE_IP6_CHECK,
	WEFT_NODE_IP6_LOOKUP,
	WEFT_NODE_RESOLVE,
	WEFT_NODE_LOCAL,
	WEFT_NODE_IP_LOCAL,
	WEFT_NODE_REASSEMBLY,
	WEFT_NODE_ICMP,
	WEFT_NODE_ND,
	WEFT_NODE_L4_DISPATCH,
	WEFT_NODE_IP_FORWARD,
	WEFT_NODE_FORWARD,
	WEFT_NODE_IP_OUTPUT,
	WEFT_NODE_REWRITE,
	WEFT_NODE_HOLD,
	WEFT_NODE_LINK_OUTPUT,
	WEFT_NODE_EGRESS,
	WEFT_NODE_VLAN_OUTPUT,
	WEFT_NODE_GSO,
	WEFT_NODE_FRAGMENT,
};

extern const struct weft_node WEFT_TWINS(weft_eth_input), WEFT_TWINS(weft_ip4_input),
	WEFT_TWINS(weft_ip4_lookup), WEFT_TWINS(weft_ip6_input), WEFT_TWINS(weft_ip6_lookup),
	WEFT_TWINS(weft_rewrite);
extern const struct weft_node weft_vlan_input, weft_arp, weft_ip4_check, weft_ip6_check,
	weft_resolve, weft_ip_local, weft_ip_forward, weft_icmp, weft_nd, weft_ip_output, weft_hold,
	weft_link_output, weft_vlan_output, weft_fragment, weft_reassembly, weft_l4_dispatch,
	weft_gso;

/* In `ol_flags`: ip-output is to write the payload's checksum, of whichever protocol. */
#define WEFT_UNSEALED RTE_MBUF_F_TX_L4_MASK

#define WEFT_SOLICITATIONS 3 /* before a neighbour has failed */

/* Packets that wait for their neighbours, oldest first. They hold keys, never table entries. */
struct weft_held {
	unsigned count;
	unsigned buffers; /* a packet made here may have several */
	uint32_t changes_seen; /* `neighbor_changes` before the last look */
	uint64_t next_look;
	struct weft_held_packet {
		struct weft_injected packet;
		uint64_t deadline;
		struct weft_ip neighbor;
		uint16_t iface;
	} packets[WEFT_HOLD_SIZE];
};

/* The protocols' own columns, each valid in the lanes and from the stage that its comment names. */
struct weft_net_worker {
	/* By `is_ip6`, from ip4-input and ip6-input. */
	uint32_t block[2][WEFT_LANES]; /* the destination's top 24 bits */
	weft_lanes plain[2]; /* passed the quick checks */
	weft_lanes to_age[2]; /* routed too: rewrite lowers their TTL, and empties the set */

	weft_lanes flooded; /* eth-input: sent to a group of stations */
	struct weft_payload payload[WEFT_LANES]; /* ip-local */
	uint16_t vlan[WEFT_LANES]; /* to vlan-output: the tag to add */
	uint16_t limit[WEFT_LANES]; /* to vlan-output and fragment: the longest untagged frame */

	uint32_t ids_used;
	struct rte_ip_frag_tbl *fragments;
	unsigned fragments_held;
	struct weft_held held;
} __rte_cache_aligned;

static inline struct weft_net_worker *weft_columns(const struct weft_net *net,
						   const struct weft_batch *batch)
{
	return &net->workers[batch->worker];
}

/* For the router's own IP packets. Workers count from different places. */
static inline uint32_t weft_next_id(const struct weft_net *net, const struct weft_batch *batch)
{
	return (net->hash_seed + batch->worker) * 0x9e3779b1 + weft_columns(net, batch)->ids_used++;
}

/* Passes lanes to the router itself. */
static inline void weft_pass_local(struct weft_batch *batch, weft_lanes lanes)
{
	weft_offer(batch, lanes, WEFT_NODE_LOCAL);
	weft_pass(batch, lanes, WEFT_NODE_IP_LOCAL);
}

/* Passes on routed lanes in transit. Plain ones skip ip-forward, unless its hook wants them. */
static inline void weft_pass_transit(struct weft_batch *batch, struct weft_net_worker *columns,
				     weft_lanes lanes, bool is_ip6)
{
	weft_lanes plain = lanes & columns->plain[is_ip6];

	if (unlikely(weft_runner(batch)->hooked & WEFT_TO(FORWARD)))
		plain = 0;
	columns->to_age[is_ip6] |= plain;
	weft_pass(batch, plain, WEFT_NODE_REWRITE);
	weft_divert(batch, lanes & ~plain, WEFT_NODE_IP_FORWARD);
}

static inline void weft_drop_or_pass(struct weft_batch *batch, unsigned lane,
				     enum weft_net_drop fault, unsigned node)
{
	if (fault)
		weft_drop(batch, weft_bit(lane), fault);
	else
		weft_pass(batch, weft_bit(lane), node);
}

/* Passes on lanes that are too long for one frame. */
static inline void weft_pass_to_cut(struct weft_batch *batch, weft_lanes lanes)
{
	weft_pass(batch, lanes & weft_runner(batch)->to_segment, WEFT_NODE_GSO);
	weft_pass(batch, lanes & ~weft_runner(batch)->to_segment, WEFT_NODE_FRAGMENT);
}

/* Of the Ethernet header, past vlan-output. */
static inline unsigned weft_link_size(const struct weft_net_worker *columns, unsigned lane)
{
	return WEFT_L3 + (columns->vlan[lane] ? RTE_VLAN_HLEN : 0);
}

/* Cuts an mbuf of any number of segments to at most this length. */
void weft_shorten(struct rte_mbuf *mbuf, unsigned length);
/* Pads with zeros to Ethernet's minimum. The mbuf has one segment, with room. */
void weft_pad(struct rte_mbuf *mbuf);
/* Cuts or pads a lane's frame to hold this many bytes. */
void weft_fit(struct weft_batch *batch, unsigned lane, unsigned length);

/* Makes an untagged frame's lane go on by its type. */
void weft_pass_by_type(struct weft_batch *batch, unsigned lane);

/* Makes a local packet's lane go on by its payload. */
void weft_pass_by_protocol(struct weft_net *net, struct weft_batch *batch, unsigned lane);

/* One worker's table, or NULL. */
struct rte_ip_frag_tbl *weft_reassembly_create(int node);

/* From a group or a link to a neighbour. A link stays if the destination has no entry yet. */
uint32_t weft_resolve_hop(const struct weft_net *net, const struct weft_batch *batch, unsigned lane,
			  uint32_t hop);

/* Its second half, for a link. */
uint32_t weft_resolve_link(const struct weft_net *net, uint32_t hop,
			   const struct weft_ip *destination);

/* Why a packet cannot leave by a next hop below WEFT_HOP_CONNECTED. */
enum weft_net_drop weft_hop_refusal(uint32_t hop);

/* Routes an IP packet that the router made. `iface` is the scope of a link-local destination. */
void weft_send_own(struct weft_batch *batch, struct rte_mbuf *mbuf, unsigned iface);

/* The lanes whose neighbours this worker is holding older packets for. */
weft_lanes weft_hold_followers(struct weft_net *net, struct weft_batch *batch, weft_lanes lanes);

/*
 * Answers a packet with the ICMP error that goes with a drop reason, if there is one and the rules
 * and the rate allow. `detail` is the MTU, or the offset of the fault in the IP packet.
 */
void weft_icmp_error(struct weft_net *net, struct weft_batch *batch, const struct rte_mbuf *mbuf,
		     unsigned iface, enum weft_net_drop reason, uint32_t detail);
/* The same for lanes, which it drops. */
void weft_reject(struct weft_net *net, struct weft_batch *batch, weft_lanes lanes,
		 enum weft_net_drop reason, uint32_t detail);
