/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Connection tracking, for the filter and NAT modules.
 *
 * A packet is tracked once, by the first stage that asks, and the result lasts through its batch.
 * Tracking updates an existing connection, but a new one is made only when the packet is confirmed,
 * after the filter has let it through. A connection's two keys are the packets of each direction as
 * they arrive, before any translation.
 */
#pragma once

#include <weft/filter.h>
#include <weft/module.h>

#include "base/parse.h"
#include "conntrack/connection.h"
#include "core/journal.h"
#include "pipeline/runner.h"

#define WEFT_DEFAULT_CONNECTIONS 262144
#define WEFT_MAX_CONNECTIONS 24000000
#define WEFT_MAX_DATAGRAMS 32768 /* This many fragmented datagrams are tracked at once. */
#define WEFT_MAX_WAITING_FRAGMENTS 128 /* on each worker */
#define WEFT_PACKET_STATES 4

/* These are the numbers of the bits in enum weft_packet_states. */
enum weft_packet_state {
	WEFT_NEW,
	WEFT_ESTABLISHED,
	WEFT_RELATED,
	WEFT_INVALID,
	WEFT_UNTRACKED,
};

extern const char *const weft_packet_state_names[WEFT_UNTRACKED + 1];

/* This is what is known of a batch. It is true only of the lanes that have been tracked. */
struct weft_tracking {
	weft_lanes states[WEFT_PACKET_STATES];
	weft_lanes connected; /* These have a connection in `flows`, even if they are invalid. */
	weft_lanes replies; /* These travel towards the end that began their connection. */
	weft_lanes errors; /* These are ICMP errors. Their connection is the quoted packet's. */
	weft_lanes created; /* These made their connection. */
	weft_lanes keyed; /* These are ICMP queries or later fragments, and have `ports`. */
	weft_lanes arrived_translated; /* These have had their destination translated. */
	weft_lanes leaving_translated; /* These have had their source translated. */
	weft_lanes leaked; /* These made `earlier` in another VRF, and were then tracked again. */
	struct weft_flows flows;
	struct weft_flow *earlier[WEFT_LANES];
	struct weft_l4_ports ports[WEFT_LANES];
	uint16_t zones[WEFT_LANES];
};

/* These later fragments came before the first one of their datagram. */
struct weft_waiting_fragments {
	unsigned count;
	uint64_t next_look;
	struct weft_waiting_fragment {
		struct weft_injected packet;
		struct weft_flow_key datagram;
		uint64_t deadline;
	} list[WEFT_MAX_WAITING_FRAGMENTS];
};

struct weft_conntrack_worker {
	struct weft_tracking tracking;
	struct weft_waiting_fragments waiting;
} __rte_cache_aligned;

/* The control thread tells the NAT module of these events. */
struct weft_conntrack_nat {
	int (*set_limit)(void *nat, uint32_t limit, struct weft_error *error);
	void (*release)(void *nat, struct weft_flow *flow); /* A translated connection has gone. */
	void (*drain)(void *nat); /* It must free what the released connections had, at once. */
};

struct weft_conntrack {
	/* These exist from the first rule that needs them. */
	struct weft_flow_table *connections, *datagrams;
	struct weft_conntrack_worker *workers;
	const struct weft_net *net;
	unsigned scratch; /* The lanes of this scratch column are those that have been tracked. */
	unsigned drop_full, drop_clash, drop_fragment; /* These are drop reasons. */
	bool has_vrfs; /* Until there has been a VRF, every zone is 0. */

	/* The rest belongs to the control thread. */
	struct weft *weft;
	uint32_t limit, timeouts[WEFT_TIMEOUT_KINDS];
	bool watched[WEFT_MAX_INTERFACES];
	const struct weft_conntrack_nat *nat; /* It is NULL until there has been a NAT rule. */
	void *nat_state;
	struct weft_table_watch connections_watch, datagrams_watch;
	uint64_t next_watch_ms;
};

extern const struct weft_module weft_conntrack_module;

/* These are for the control thread. */

/* Makes the tables, unless they exist. */
int weft_conntrack_open(struct weft_conntrack *tracker, struct weft_error *error);
/* Starts or stops tracking all that crosses an interface. Stopping cannot fail. */
int weft_conntrack_watch(struct weft_conntrack *tracker, unsigned iface, bool watched,
			 struct weft_error *error);

/* These are for stages. */

static inline struct weft_tracking *weft_tracking(const struct weft_conntrack *tracker,
						  const struct weft_batch *batch)
{
	return &tracker->workers[batch->worker].tracking;
}

/* Returns those of the lanes that have been tracked. It is safe before the tables exist. */
static inline weft_lanes weft_conntrack_tracked(const struct weft_conntrack *tracker,
						struct weft_batch *batch, weft_lanes lanes)
{
	return lanes & weft_scratch(batch, tracker->scratch)->lanes;
}

/* Returns the lanes that some stage is still working on. */
static inline weft_lanes weft_still_here(struct weft_batch *batch, weft_lanes lanes)
{
	return lanes & ~(weft_marks(batch)->dropped | weft_marks(batch)->taken);
}

/*
 * Tracks the lanes that have not been, in the VRF of the interface that they come in by, or leave
 * by. Returns those that are IP, less the fragments that must wait for their first one.
 */
weft_lanes weft_conntrack_track(struct weft_conntrack *tracker, struct weft_batch *batch,
				weft_lanes lanes, bool outbound);
/*
 * Does the same for an interface's firewall. A lane that leaves by another VRF than it was tracked
 * in is tracked again, so that each VRF sees both directions of its connection.
 */
weft_lanes weft_conntrack_track_at(struct weft_conntrack *tracker, struct weft_batch *batch,
				   weft_lanes lanes, bool outbound);
/* Does the same in one zone, and also for lanes that have been tracked. They count as inbound. */
weft_lanes weft_conntrack_track_again(struct weft_conntrack *tracker, struct weft_batch *batch,
				      weft_lanes lanes, uint16_t zone);

/* Makes the connections of the new lanes among these, and drops those that cannot have one. */
void weft_conntrack_confirm(struct weft_conntrack *tracker, struct weft_batch *batch,
			    weft_lanes lanes);
/* Takes back what these lanes have begun, because they are about to be dropped. */
void weft_conntrack_refuse(struct weft_conntrack *tracker, struct weft_batch *batch,
			   weft_lanes lanes);

/* Returns the key that a tracked lane has now. */
static inline struct weft_flow_key weft_conntrack_key(const struct weft_tracking *tracking,
						      const struct weft_headers *headers,
						      unsigned lane, uint16_t zone)
{
	struct weft_flow_key key = weft_flow_key_of(headers, lane, zone);

	if (tracking->keyed >> lane & 1)
		key.ports = tracking->ports[lane];
	return key;
}

/* Moves a tracked lane to a connection, or with NULL to none, and judges it again. */
void weft_conntrack_follow(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane,
			   struct weft_flow *flow, bool reply);

/* Moves an ICMP error to the connection that it quotes in a zone, if there is one. Returns it. */
struct weft_flow *weft_conntrack_follow_error(struct weft_conntrack *tracker,
					      struct weft_batch *batch, unsigned lane,
					      uint16_t zone);

/*
 * Makes a connection that begins with a lane, and moves the lane to it. `connection` has its
 * translation, and zeros. Fails as weft_flow_insert() does, and with -EPROTO if no connection can
 * begin with this packet.
 */
int weft_conntrack_create(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane,
			  const struct weft_flow_key *key, const struct weft_flow_key *reply,
			  struct weft_connection connection, struct weft_flow **flow);

/*
 * Takes a lane out of its batch, and returns it ready for weft_release(). It will be routed again
 * in the VRF of `iface`, with its TTL as it is.
 */
struct weft_injected weft_conntrack_reroute(struct weft_batch *batch, unsigned lane,
					    unsigned iface);
