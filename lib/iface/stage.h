/* SPDX-License-Identifier: BSD-3-Clause */
/* The Ethernet stages share these definitions. The context of each stage is the struct weft_net. */
#pragma once

#include "base/bytes.h"
#include "base/variant.h"
#include "iface/net.h"

enum {
	WEFT_ETH_TYPE = 2 * RTE_ETHER_ADDR_LEN,
	WEFT_L3 = RTE_ETHER_HDR_LEN,
	WEFT_MIN_FRAME = RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN,
};

/* clang-format off */
#define WEFT_LINK_DROPS(X) \
	X(RUNT, "runt", "too short for its Ethernet header or VLAN tag") \
	X(OTHER_MAC, "other-mac", "sent to another station's MAC address") \
	X(ETHERTYPE, "ethertype", "not IPv4, IPv6 or ARP") \
	X(UNKNOWN_VLAN, "unknown-vlan", "tagged for a VLAN that the port does not have") \
	X(IFACE_DOWN, "interface-down", "came in by an interface that is set down") \
	X(TOO_BIG, "too-big", "over the MTU, and may not be fragmented") \
	X(LINK_DOWN, "link-down", "the next hop's link is down") \
	X(NO_BUFFER, "no-buffer", "no mbuf or headroom for a fragment, a header or an answer") \
	X(SOURCE_MAC, "source-mac", "to be bridged, but from a group address or from zeros") \
	X(NO_MEMBER, "no-member", "a bridge had no member for it but the one that it came in by") \
	X(INACTIVE, "inactive-member", "came in by a member that its bond is not using") \
	X(SLOW_PROTOCOL, "slow-protocol", "a malformed LACP or marker frame, or one of too many") \
	X(TUNNEL_HEADER, "tunnel-header", "a malformed tunnel header, or no whole frame behind it") \
	X(NO_TUNNEL, "no-tunnel", "for a VNI that no tunnel has") \
	X(NO_REMOTE, "no-remote", "its tunnel knows no remote end to send it to") \
	X(TUNNEL_ECN, "tunnel-ecn", "marked as congested in a tunnel, but not ECN-capable inside")
/* clang-format on */

enum {
	WEFT_DROP_BEFORE_LINK = WEFT_DROPS_OF_LINK - 1,
#define WEFT_ENUMERATE(id, name, description) WEFT_DROP_##id,
	WEFT_LINK_DROPS(WEFT_ENUMERATE)
#undef WEFT_ENUMERATE
};

extern const struct weft_drop_name weft_link_drop_names[];

extern const struct weft_node WEFT_VARIANTS(weft_eth_input), WEFT_VARIANTS(weft_vlan_input),
	WEFT_VARIANTS(weft_vlan_output), WEFT_VARIANTS(weft_iface_receive),
	WEFT_VARIANTS(weft_iface_input),
	WEFT_VARIANTS(weft_iface_output), weft_eth_check, weft_link_output;

/* Passes on frames that are neither IPv4 nor IPv6. */
static inline void weft_pass_non_ip(struct weft_batch *batch, weft_lanes lanes)
{
	weft_offer(batch, lanes, WEFT_NODE_NON_IP);
	weft_pass(batch, lanes, WEFT_NODE_ETH_CHECK);
}

/* Passes finished frames to a node. Those that are too long go to GSO or fragmentation first. */
static inline void weft_pass_or_cut(struct weft_batch *batch, weft_lanes lanes, unsigned node)
{
	const struct weft_marks *marks = weft_marks(batch);

	weft_pass(batch, lanes & ~marks->to_cut, node);
	weft_divert(batch, lanes & marks->to_cut & marks->to_segment, WEFT_NODE_GSO);
	weft_divert(batch, lanes & marks->to_cut & ~marks->to_segment, WEFT_NODE_FRAGMENT);
}

static inline void weft_pass_to_port(struct weft_batch *batch, weft_lanes lanes)
{
	weft_pass_or_cut(batch, lanes, WEFT_NODE_TRANSMIT);
}

/* Returns the node that takes a lane's fragments or segments. */
static inline unsigned weft_node_after_cut(const struct weft_batch *batch, unsigned lane)
{
	return batch->egress[lane] == WEFT_NO_PORT ? WEFT_NODE_IFACE_OUTPUT : WEFT_NODE_TRANSMIT;
}

/* Passes on frames that have their MAC addresses and their egress interface. */
static inline void weft_pass_to_output(struct weft_batch *batch, weft_lanes lanes)
{
	const weft_lanes virtual = weft_marks(batch)->tx_virtual;

	weft_offer(batch, lanes, WEFT_NODE_EGRESS);
	weft_pass(batch, lanes & virtual, WEFT_NODE_VLAN_OUTPUT);
	weft_pass_to_port(batch, lanes & ~virtual);
}

/*
 * Returns the interface that routes a lane, and whose VRF it is in. At the hooks of a port or a
 * member, that may be a VLAN, a bond or a bridge that the frame has not reached yet.
 */
unsigned weft_ingress_iface_of(const struct weft_net *net, struct weft_batch *batch, unsigned lane);
/* Returns whether a lane is on its way out, and was routed or made here rather than bridged. */
bool weft_is_routed_out(const struct weft_net *net, struct weft_batch *batch, unsigned lane);

/* Queues a copy of a lane's frame. If that does not fit one buffer, the copy counts as dropped. */
void weft_queue_copy(struct weft_batch *batch, unsigned lane, struct weft_injected copy);

/* Cuts an mbuf of any number of segments to at most this length. */
void weft_shorten(struct rte_mbuf *mbuf, unsigned length);
/* Pads with zeros to Ethernet's minimum. The mbuf must have one segment, with room. */
void weft_pad(struct rte_mbuf *mbuf);
/* Cuts or pads a lane's frame to hold this many bytes. */
void weft_fit(struct weft_batch *batch, unsigned lane, unsigned length);
