/* SPDX-License-Identifier: BSD-3-Clause */
/* Neighbours are learnt by ARP and neighbour discovery, or are configured. */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_MAX_NEIGHBORS 131072 /* At most half of them are learnt from traffic. */

/* IPv4 and IPv6 neighbours both use these states from RFC 4861 7.3.2. */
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
	enum weft_neighbor_state state; /* A walk reports it, and weft_neighbor_learn() reads it. */
	uint64_t reserved[2];
};

/*
 * Both make a permanent entry, in place of any learnt one. Only `replace` changes a permanent one.
 */
int weft_neighbor_add(struct weft *weft, const struct weft_neighbor *neighbor,
		      struct weft_error *error);
int weft_neighbor_replace(struct weft *weft, const struct weft_neighbor *neighbor,
			  struct weft_error *error);
/*
 * Adds a neighbour that another stack on the link has learnt, as if Weft had heard it. The entry
 * ages, and never displaces a permanent one. Any `state` but REACHABLE counts as STALE.
 */
int weft_neighbor_learn(struct weft *weft, const struct weft_neighbor *neighbor,
			struct weft_error *error);
/* Needs `dev` and `ip`. A gateway that routes still use is resolved afresh. */
int weft_neighbor_del(struct weft *weft, const struct weft_neighbor *neighbor,
		      struct weft_error *error);
int weft_neighbor_walk(struct weft *weft, int (*visit)(const struct weft_neighbor *, void *context),
		       void *context);

struct weft_neighbor_timers {
	uint32_t reachable_ms; /* An answer is trusted this long. 0 means 30,000. */
	uint32_t retransmit_ms; /* The three solicitations are this far apart. 0 means 1,000. */
	uint32_t stale_ms; /* An unused stale entry is kept this long. 0 means 60,000. */
	uint64_t reserved[2];
};

void weft_neighbor_timers_set(struct weft *weft, const struct weft_neighbor_timers *timers);
void weft_neighbor_timers_get(struct weft *weft, struct weft_neighbor_timers *timers);

WEFT_END_API
