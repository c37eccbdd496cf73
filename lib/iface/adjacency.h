/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An adjacency says what becomes of a routed packet: the header to write, and the port to leave by.
 * The FIB holds adjacency numbers. A number's range tells its kind, without a memory access.
 */
#pragma once

#include <weft/neighbor.h>
#include <weft/route.h>

#include "fib/fib.h"
#include "pipeline/runner.h"

enum {
	WEFT_ADJ_NONE = WEFT_FIB_NONE,
	WEFT_ADJ_BLACKHOLE = WEFT_ROUTE_BLACKHOLE,
	WEFT_ADJ_UNREACHABLE = WEFT_ROUTE_UNREACHABLE,
	WEFT_ADJ_PROHIBIT = WEFT_ROUTE_PROHIBIT,

	/* Each of the next four ranges has one number for each interface. */
	WEFT_ADJ_IFACE_RANGE = WEFT_MAX_INTERFACES + 1,
	WEFT_ADJ_LOCAL = 1 * WEFT_ADJ_IFACE_RANGE,
	WEFT_ADJ_BROADCAST = 2 * WEFT_ADJ_IFACE_RANGE,
	WEFT_ADJ_CONNECTED = 3 * WEFT_ADJ_IFACE_RANGE, /* The subnet of an address leads here. */
	WEFT_ADJ_ON_LINK = 4 * WEFT_ADJ_IFACE_RANGE, /* A route with `dev` alone leads here. */

	/* These serve local and broadcast routes that belong to no interface. */
	WEFT_ADJ_ADDED_LOCAL = WEFT_ADJ_LOCAL + WEFT_MAX_INTERFACES,
	WEFT_ADJ_ADDED_BROADCAST = WEFT_ADJ_BROADCAST + WEFT_MAX_INTERFACES,

	WEFT_ADJ_GROUP = 5 * WEFT_ADJ_IFACE_RANGE,
	WEFT_ADJ_NEIGHBOR = WEFT_ADJ_GROUP + WEFT_MAX_NEXTHOP_GROUPS,
	WEFT_ADJACENCIES = WEFT_ADJ_NEIGHBOR + WEFT_MAX_NEIGHBORS,
};

_Static_assert(WEFT_ADJACENCIES <= WEFT_FIB_MAX_VALUE, "adjacencies must fit in the FIB");

/* A packet with one of these flags needs more than its MAC addresses written. */
enum {
	WEFT_EGRESS_VIRTUAL = 1 << 0, /* The interface is not a port. */
	/* The neighbour is stale, and will expire unless it is used. */
	WEFT_EGRESS_NOTE_USE = 1 << 1,
};

/* Rewrite reads this word of every packet's adjacency, a vector at a time. */
union weft_egress {
	struct {
		uint16_t max_frame; /* This is the MTU plus 14, or 0 while packets cannot leave. */
		uint8_t port;
		uint8_t flags;
	};
	uint32_t word;
};

/*
 * The first 12 bytes are the frame's MAC addresses. Each of the two 64-bit words changes in one
 * store, and the second last, so a nonzero `max_frame` means that the addresses are valid.
 */
struct weft_adjacency {
	union {
		struct {
			struct weft_mac destination, source;
			union weft_egress egress;
		};
		uint64_t words[2];
	};
	union weft_output output;
} __rte_aligned(32);

/* Returns the start of the range of a number below WEFT_ADJ_GROUP. */
static inline unsigned weft_adjacency_range(uint32_t adjacency)
{
	return adjacency & -(uint32_t)WEFT_ADJ_IFACE_RANGE;
}

/* Returns whether the packet's destination is itself the neighbour. */
static inline bool weft_adjacency_is_link(uint32_t adjacency)
{
	return adjacency >= WEFT_ADJ_CONNECTED && adjacency < WEFT_ADJ_GROUP;
}

/* Returns whether the packet is for the router itself. */
static inline bool weft_adjacency_is_local(uint32_t adjacency)
{
	return adjacency >= WEFT_ADJ_LOCAL && adjacency < WEFT_ADJ_CONNECTED;
}

static inline bool weft_adjacency_is_group(uint32_t adjacency)
{
	return adjacency >= WEFT_ADJ_GROUP && adjacency < WEFT_ADJ_NEIGHBOR;
}

/* Returns whether it belongs to an interface, or is a group of adjacencies. */
static inline bool weft_adjacency_has_paths(uint32_t adjacency)
{
	return adjacency >= WEFT_ADJ_LOCAL && adjacency != WEFT_ADJ_ADDED_LOCAL &&
	       adjacency != WEFT_ADJ_ADDED_BROADCAST;
}

static inline struct weft_adjacency weft_adjacency_read(const struct weft_adjacency *adjacency)
{
	struct weft_adjacency copy = {.words[1] = weft_observe(adjacency->words[1])};

	copy.words[0] = weft_observe(adjacency->words[0]);
	copy.output.word = weft_observe(adjacency->output.word);
	return copy;
}

static inline void weft_adjacency_write(struct weft_adjacency *adjacency,
					const struct weft_adjacency *value)
{
	weft_publish(adjacency->output.word, value->output.word);
	weft_publish(adjacency->words[0], value->words[0]);
	weft_publish(adjacency->words[1], value->words[1]);
}
