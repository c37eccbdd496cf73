/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These are the nodes of the graph. The lowest-numbered node that has lanes waiting runs next.
 * Where interfaces are stacked, the nodes before NON_IP may pass lanes back to each other, and so
 * may those from EGRESS on. The IP nodes overwrite whole columns, so the only way back to them is
 * through RECIRCULATE.
 *
 * Modules supply the nodes of bonds (AGGREGATE), bridges (SWITCH) and tunnels, which may therefore
 * be missing.
 */
#pragma once

#include <stdint.h>

enum weft_node_number {
	WEFT_NODE_INGRESS,
	WEFT_NODE_ETH_INPUT,
	WEFT_NODE_VLAN_INPUT,
	WEFT_NODE_IFACE_RECEIVE,
	WEFT_NODE_IFACE_INGRESS,
	WEFT_NODE_IFACE_INPUT,
	WEFT_NODE_AGGREGATE_INPUT,
	WEFT_NODE_SWITCH_INPUT,
	WEFT_NODE_NON_IP,
	WEFT_NODE_ETH_CHECK,
	WEFT_NODE_ARP,
	WEFT_NODE_IP4_INPUT,
	WEFT_NODE_IP4_CHECK,
	WEFT_NODE_IP6_INPUT,
	WEFT_NODE_IP6_CHECK,
	WEFT_NODE_PREROUTING,
	WEFT_NODE_IP4_LOOKUP,
	WEFT_NODE_IP6_LOOKUP,
	WEFT_NODE_ECMP,
	WEFT_NODE_TUNNEL_INPUT,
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
	WEFT_NODE_POSTROUTING,
	WEFT_NODE_LINK_OUTPUT,
	WEFT_NODE_EGRESS,
	WEFT_NODE_VLAN_OUTPUT,
	WEFT_NODE_GSO,
	WEFT_NODE_FRAGMENT,
	WEFT_NODE_IFACE_OUTPUT,
	WEFT_NODE_SWITCH_OUTPUT,
	WEFT_NODE_SWITCH_FLOOD,
	WEFT_NODE_AGGREGATE_OUTPUT,
	WEFT_NODE_TUNNEL_OUTPUT,
	WEFT_NODE_TRANSMIT,
	WEFT_NODE_RECIRCULATE,
	WEFT_NODE_FRAGMENT_WAIT, /* It has only a tick. */
	WEFT_MAX_NODES,
};

_Static_assert(WEFT_MAX_NODES <= 64, "a set of nodes is one word");

#define WEFT_TO(node) (UINT64_C(1) << WEFT_NODE_##node)
