/* SPDX-License-Identifier: BSD-3-Clause */
/* Next hops: the values of the FIB. A number's range tells its kind, without a memory access. */
#pragma once

#include <string.h>

#include <weft/neighbor.h>
#include <weft/route.h>

#include "fib/fib.h"
#include "iface/iface.h"

enum {
	WEFT_HOP_NONE = WEFT_FIB_NONE,
	WEFT_HOP_BLACKHOLE = WEFT_ROUTE_BLACKHOLE,
	WEFT_HOP_UNREACHABLE = WEFT_ROUTE_UNREACHABLE,
	WEFT_HOP_PROHIBIT = WEFT_ROUTE_PROHIBIT,

	/* Each of these four has the interface's index added. */
	WEFT_HOP_IFACE_RANGE = 8192,
	WEFT_HOP_LOCAL = 1 * WEFT_HOP_IFACE_RANGE,
	WEFT_HOP_BROADCAST = 2 * WEFT_HOP_IFACE_RANGE,
	WEFT_HOP_CONNECTED = 3 * WEFT_HOP_IFACE_RANGE, /* the subnet of an address */
	WEFT_HOP_ON_LINK = 4 * WEFT_HOP_IFACE_RANGE, /* a route with `dev` alone */

	/* Local and broadcast routes that no address brought, and no interface has. */
	WEFT_HOP_ADDED_LOCAL = WEFT_HOP_LOCAL + WEFT_MAX_IFACES,
	WEFT_HOP_ADDED_BROADCAST = WEFT_HOP_BROADCAST + WEFT_MAX_IFACES,

	WEFT_HOP_GROUP = 5 * WEFT_HOP_IFACE_RANGE,
	WEFT_HOP_NEIGHBOR = WEFT_HOP_GROUP + WEFT_MAX_NEXTHOP_GROUPS,
	WEFT_HOPS = WEFT_HOP_NEIGHBOR + WEFT_MAX_NEIGHBORS,
};

_Static_assert(WEFT_MAX_IFACES < WEFT_HOP_IFACE_RANGE && WEFT_HOPS <= WEFT_FIB_MAX_VALUE,
	       "next hops must fit their ranges, and the FIB");

/* All that forwarding reads of a next hop. Each half changes in one store. Zeros but for
 * neighbours. */
struct weft_hop {
	uint64_t first_bytes; /* of the frame: the destination, and two bytes of the source */
	union weft_hop_rest {
		struct {
			uint32_t last_bytes; /* of the source */
			union {
				struct {
					uint16_t limit; /* the longest frame; 0 while unusable */
					uint8_t port;
				};
				uint32_t exit; /* both of those */
			};
		};
		uint64_t word;
	} rest;
};

/* For the four ranges above. */
static inline unsigned weft_hop_range(uint32_t hop)
{
	return hop & -(uint32_t)WEFT_HOP_IFACE_RANGE;
}

/* Whether the destination itself is the neighbour. */
static inline bool weft_hop_is_link(uint32_t hop)
{
	return hop >= WEFT_HOP_CONNECTED && hop < WEFT_HOP_GROUP;
}

static inline bool weft_hop_is_ours(uint32_t hop)
{
	return hop >= WEFT_HOP_LOCAL && hop < WEFT_HOP_CONNECTED;
}

static inline bool weft_hop_has_paths(uint32_t hop)
{
	return hop >= WEFT_HOP_LOCAL && hop != WEFT_HOP_ADDED_LOCAL &&
	       hop != WEFT_HOP_ADDED_BROADCAST;
}

static inline bool weft_hop_is_group(uint32_t hop)
{
	return hop >= WEFT_HOP_GROUP && hop < WEFT_HOP_NEIGHBOR;
}

/* Takes a reference to the next hop of a route, or of one of its paths. Returns it, or fails. */
int weft_hop_get(struct weft_net *net, const struct weft_route *route, struct weft_error *error);
void weft_hop_put(struct weft_net *net, uint32_t hop);

/* The next hop without the paths through an interface, as a new reference; or WEFT_HOP_NONE. */
uint32_t weft_hop_without(struct weft_net *net, uint32_t hop, unsigned iface);
bool weft_hop_uses(const struct weft_net *net, uint32_t hop, unsigned iface);

/* Of any next hop that has paths, but a group. Also for workers. */
unsigned weft_hop_iface(const struct weft_net *net, uint32_t hop);
bool weft_hop_is_alive(const struct weft_net *net, uint32_t hop);

/* Fills in a route's type and next hops, which go in `paths`. */
void weft_hop_describe(const struct weft_net *net, uint32_t hop, struct weft_route *route,
		       struct weft_nexthop paths[WEFT_MAX_NEXTHOPS]);
