/* SPDX-License-Identifier: BSD-3-Clause */
/* The tracker's files share these functions, which handle one packet at a time. */
#pragma once

#include <rte_ip.h>

#include "conntrack/conntrack.h"
#include "ip/headers.h"

/* Returns whether an IP header has a wrong checksum, which only IPv4's can. */
static inline bool weft_header_is_damaged(const uint8_t *ip)
{
	return weft_is_ip4(ip) && rte_raw_cksum(ip, weft_ip4_header_size(ip)) != 0xffff;
}

static inline void weft_put_lane(weft_lanes *set, unsigned lane, bool member)
{
	*set = (*set & ~weft_bit(lane)) | (weft_lanes)member << lane;
}

static inline void weft_set_state(struct weft_tracking *tracking, unsigned lane,
				  enum weft_packet_state state)
{
	for (unsigned n = 0; n < WEFT_PACKET_STATES; n++)
		weft_put_lane(&tracking->states[n], lane, n == state);
}

static inline enum weft_packet_state weft_state_of(const struct weft_tracking *tracking,
						   unsigned lane)
{
	unsigned state = 0;

	while (state < WEFT_UNTRACKED && !(tracking->states[state] >> lane & 1))
		state++;
	return state;
}

/* packet.c */

/*
 * Tracks a packet that is not a later fragment. `flow` is what the batch's lookup found. With
 * `resumed`, the packet did not arrive in this batch, so it may have been translated already.
 */
void weft_track_packet(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane,
		       struct weft_flow *flow, bool reply, bool resumed);

/* fragments.c */

/* This is the state of a flow in the table of datagrams. */
struct weft_datagram_note {
	struct weft_l4_ports ports;
	uint8_t state; /* The later fragments get this enum weft_packet_state. */
	bool refused;
};

extern const struct weft_node weft_fragment_wait;

/*
 * Records the first fragments among the lanes, and then tracks the later ones or makes them wait.
 */
void weft_track_fragments(struct weft_conntrack *tracker, struct weft_batch *batch,
			  weft_lanes lanes, bool outbound);
/* Records that these first fragments were dropped. */
void weft_refuse_datagrams(struct weft_conntrack *tracker, struct weft_batch *batch,
			   weft_lanes lanes);
/* Drops those of these later fragments whose first one was dropped. */
void weft_drop_orphans(struct weft_conntrack *tracker, struct weft_batch *batch, weft_lanes lanes);
