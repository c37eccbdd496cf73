/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How a traced packet was routed. Workers see only adjacencies, since prefixes and names belong to
 * the control thread. So a worker notes what it has, and housekeeping adds the rest soon after.
 */
#pragma once

#include <weft/addr.h>
#include <weft/stage.h>

struct weft_router;

enum weft_trace_route_state {
	WEFT_TRACE_UNROUTED,
	WEFT_TRACE_LOOKING_UP,
	WEFT_TRACE_ROUTED, /* The worker's part is complete. */
	WEFT_TRACE_NAMED, /* The control thread's part is complete too. */
};

struct weft_trace_route {
	enum weft_trace_route_state state;
	bool held; /* The packet has had to wait for its neighbour. */
	uint16_t in; /* The packet came in by this interface. */
	uint32_t adjacency;
	struct weft_ip destination;
	struct weft_ip neighbor; /* It has no family unless the next hop has an IP address. */

	/* The control thread fills these. What does not apply stays zero. */
	struct weft_prefix prefix;
	char vrf[WEFT_NAME_SIZE], dev[WEFT_NAME_SIZE];
};

/* Takes note of a lane that is about to enter a node. Returns true if it now needs its names. */
bool weft_trace_route_follow(struct weft_trace_route *route, const struct weft_batch *batch,
			     unsigned lane, unsigned node);
/* The control thread calls this for a route in the state WEFT_TRACE_ROUTED. */
void weft_trace_route_name(struct weft_trace_route *route, const struct weft_router *router);
