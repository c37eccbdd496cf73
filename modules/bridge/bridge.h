/* SPDX-License-Identifier: BSD-3-Clause */
/* A learning bridge, as Linux's is without spanning tree or VLAN filtering. */
#pragma once

#include <weft/module.h>

#include "iface/fdb.h"
#include "iface/stage.h"

#define WEFT_MAX_BRIDGES 4096

/* This is how a frame leaves by a member. It is one word, so that it changes atomically. */
union weft_bridge_exit {
	struct {
		union weft_egress egress; /* Its `max_frame` is 0 while the member is down. */
		union weft_output output;
	};
	uint64_t word;
};

struct weft_bridge_member {
	struct weft_bridge *bridge; /* It is NULL while the number is not in use. */
	uint16_t iface;
	uint16_t number; /* The forwarding database knows the member by this. */
};

struct weft_bridge {
	uint16_t iface;
	uint16_t member_end; /* No member has this number, or a higher one. */
	struct weft_mac own_mac; /* If it is all zeros, the bridge has its lowest member's. */
	uint64_t flooded; /* Workers add to it atomically. */
	uint64_t next_warning_ms;
	struct weft_bridge *next;
	struct weft_fdb fdb;
	union weft_bridge_exit exits[WEFT_FDB_TARGETS];
	struct weft_bridge_member members[WEFT_FDB_TARGETS];
};

/* This is the module's state, and the context of its stages. */
struct weft_bridges {
	struct weft_net *net;
	struct weft_bridge *first;
	unsigned count;
};

extern const struct weft_iface_kind weft_bridge_kind;
extern const struct weft_noun weft_bridge_noun;
extern const struct weft_node WEFT_VARIANTS(weft_bridge_input), WEFT_VARIANTS(weft_bridge_output),
	WEFT_VARIANTS(weft_bridge_flood);

int weft_bridge_add(struct weft_bridges *bridges, const char *name, unsigned ageing,
		    const struct weft_mac *mac, struct weft_error *error);
int weft_bridge_del(struct weft_bridges *bridges, const char *name, struct weft_error *error);
