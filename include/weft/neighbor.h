/* SPDX-License-Identifier: BSD-3-Clause */
/* Neighbours: learnt by ARP and neighbour discovery, or given. */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_MAX_NEIGHBORS 131072 /* of which at most half are learnt from traffic */

/* As in RFC 4861 7.3.2, for both families. */
enum weft_neighbor_state {
	WEFT_NEIGHBOR_PERMANENT,
	WEFT_NEIGHBOR_INCOMPLETE,
	WEFT_NEIGHBOR_REACHABLE,
	WEFT_NEIGHBOR_STALE,
	WEFT_NEIGHBOR_PROBE,
	WEFT_NEIGHBOR_FAILED,
};

struct weft_neighbor {
	const char *dev;
	struct weft_ip ip;
	struct weft_mac mac;
	enum weft_neighbor_state state; /* in a walk, and for weft_neighbor_learn() */
	uint64_t reserved[2];
};

/* Both make a permanent entry, over a learnt one if need be. Only `replace` changes one. */
int weft_neighbor_add(struct weft *weft, const struct weft_neighbor *neighbor,
		      struct weft_error *error);
int weft_neighbor_replace(struct weft *weft, const struct weft_neighbor *neighbor,
			  struct weft_error *error);
/*
 * Takes the word of another stack on the link, as if the neighbour had been heard: the entry ages,
 * and never displaces a permanent one. Any `state` but REACHABLE counts as STALE.
 */
int weft_neighbor_learn(struct weft *weft, const struct weft_neighbor *neighbor,
			struct weft_error *error);
/* Needs `dev` and `ip`. A gateway that routes still use is resolved afresh. */
int weft_neighbor_del(struct weft *weft, const struct weft_neighbor *neighbor,
		      struct weft_error *error);
int weft_neighbor_walk(struct weft *weft, int (*visit)(const struct weft_neighbor *, void *context),
		       void *context);

struct weft_neighbor_timers {
	uint32_t reachable_ms; /* how long an answer is trusted; 0: 30,000 */
	uint32_t retransmit_ms; /* between the three solicitations; 0: 1,000 */
	uint32_t stale_ms; /* how long an unused entry is kept after that; 0: 60,000 */
	uint64_t reserved[2];
};

void weft_neighbor_timers_set(struct weft *weft, const struct weft_neighbor_timers *timers);
void weft_neighbor_timers_get(struct weft *weft, struct weft_neighbor_timers *timers);

WEFT_END_API
