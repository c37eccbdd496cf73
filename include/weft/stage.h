/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stages: functions that run over a whole batch of packets, attached to a hook.
 *
 * Each worker calls a stage with its own batch, at the same time as the others. A stage must not
 * block, and may call only the functions that take a batch, and those that need no engine. The
 * batch and its mbufs are the engine's, and lent for the call: weft_take() keeps a packet.
 */
#pragma once

#include <weft/error.h>

WEFT_BEGIN_API

#define WEFT_LANES 64

/* A set of packets: bit N is lane N. */
typedef uint64_t weft_lanes;

/* Declares `lane`, and runs it over a set in arrival order. */
#define weft_for_each_lane(lane, lanes)                                           \
	for (uint64_t lane##_left = (lanes), lane;                                \
	     lane##_left && ((lane) = (uint64_t)__builtin_ctzll(lane##_left), 1); \
	     lane##_left &= lane##_left - 1)

/*
 * Columns, one lane a packet. Lanes never move. Past the ingress hook a frame has no VLAN tag, and
 * an IP header at byte 14 has been checked. A frame is in one segment, unless it was made or put
 * together here and is too long for one; its headers are then in the first.
 */
struct weft_batch {
	struct rte_mbuf *mbuf[WEFT_LANES];
	uint8_t *frame[WEFT_LANES]; /* the Ethernet header */
	uint32_t length[WEFT_LANES]; /* of the frame, with any padding and without the FCS */
	uint8_t egress[WEFT_LANES]; /* at the egress hook: the index of the port to leave by */
	unsigned count; /* lanes in use */
	unsigned port; /* the index of the port that all came from, or WEFT_NO_PORT */
	unsigned worker; /* below WEFT_MAX_WORKERS: an index for a stage's per-worker state */
};

enum weft_hook {
	WEFT_HOOK_INGRESS, /* every frame received, unchecked */
	WEFT_HOOK_LOCAL, /* IP packets for the router itself */
	WEFT_HOOK_FORWARD, /* IP packets in transit: the route is chosen, the TTL lowered */
	WEFT_HOOK_EGRESS, /* routed frames, not yet tagged or fragmented; by their egress port */
	/* Checked unicast IP packets, before the route lookup. A stage may change their addresses.
	 */
	WEFT_HOOK_PREROUTING,
	/* Routed IP packets that will leave, just before the egress hook; by their egress
	 * interface. */
	WEFT_HOOK_POSTROUTING,
	/* Frames that are neither IPv4 nor IPv6, such as ARP and LLDP, whatever their MAC address.
	 */
	WEFT_HOOK_NON_IP,
};

enum weft_stage_flag {
	/*
	 * The stage changes addresses, ports, the protocol and the DSCP only through <weft/flow.h>,
	 * or calls weft_refresh() afterwards. The parsed headers then stay valid for later stages.
	 */
	WEFT_STAGE_KEEPS_HEADERS = 1 << 0,
};

/* Give `batch`, `packet` or `tap`. What is neither let on nor disposed of counts as dropped. */
struct weft_stage {
	const char *name;
	/* Returns the lanes that go on. */
	weft_lanes (*batch)(struct weft_batch *batch, weft_lanes lanes, void *context);
	/* Returns whether this lane goes on. */
	bool (*packet)(struct weft_batch *batch, unsigned lane, void *context);
	/* Only looks: every lane goes on. */
	void (*tap)(const struct weft_batch *batch, weft_lanes lanes, void *context);
	/* Optional: runs on each worker after each poll round. The batch is empty. */
	void (*tick)(struct weft_batch *batch, void *context);
	void *context;
	int priority; /* on one hook the lowest runs first, then the first attached */
	uint64_t flags; /* enum weft_stage_flag */
	uint64_t reserved[3];
};

/*
 * Attaches a stage to the interface named `dev`, or with NULL to all, present and future. A name is
 * attached to a hook and interface once. The stage may run before this returns.
 *
 * On the ingress, local, forward and egress hooks, a port's stage sees the packets of its VLANs
 * too. On the other hooks, a stage sees only those of the very interface. A VLAN's ingress stage
 * runs after the port's, and sees frames without their tag. A frame meets the ingress and egress
 * hooks again on each bond, bridge or tunnel that it crosses, where `egress` is WEFT_NO_PORT, and
 * bridged frames reach the egress hook unchecked. Where interfaces other than ports have
 * the same stage, equal in every member, one call serves them all. On the postrouting hook, that
 * holds for ports too.
 */
int weft_stage_attach(struct weft *weft, enum weft_hook hook, const char *dev,
		      const struct weft_stage *stage, struct weft_error *error);

/* When this returns, no worker is inside that attachment, and none will enter it again. */
int weft_stage_detach(struct weft *weft, enum weft_hook hook, const char *dev, const char *name,
		      struct weft_error *error);

/* Returns the number of the drop reason of this name, new or not, or a negative errno value. */
int weft_drop_reason(struct weft *weft, const char *name, const char *description,
		     struct weft_error *error);

/* Counts the lanes under `reason`. The engine frees them. */
void weft_drop(struct weft_batch *batch, weft_lanes lanes, unsigned reason);

/*
 * Counts the lanes as delivered. Their mbufs are now the caller's: any thread may free them, before
 * weft_stop(). Those that outlast the call count towards `kept_mbufs`.
 */
void weft_take(struct weft_batch *batch, weft_lanes lanes);

enum weft_rejection {
	WEFT_REJECT_PORT_UNREACHABLE,
	WEFT_REJECT_PROHIBITED, /* The ICMP error says "administratively prohibited". */
	WEFT_REJECT_TCP_RESET, /* Packets of other protocols get "port unreachable". */
};

/*
 * Drops lanes, and tells their senders. It is safe on any hook. There is no answer to a damaged
 * packet, a broadcast, an ICMP error, a reset or a packet of the router's own.
 */
void weft_reject(struct weft_batch *batch, weft_lanes lanes, unsigned reason,
		 enum weft_rejection answer);

/* Sends the lanes as they are, each to the port in its `egress`, past all further stages. */
void weft_redirect(struct weft_batch *batch, weft_lanes lanes);

/*
 * These return a column with the index of the interface that each lane came in by, or will leave
 * by. The first means nothing if the batch's port is WEFT_NO_PORT. The second is for the
 * postrouting and egress hooks. weft_interface_get() gives an interface's index.
 */
const uint16_t *weft_ingress_interfaces(const struct weft_batch *batch);
const uint16_t *weft_egress_interfaces(struct weft_batch *batch);

/* At the local and forward hooks: the id of the VLAN that a lane came in by, or 0. */
unsigned weft_vlan_of(const struct weft_batch *batch, unsigned lane);

#define WEFT_MAX_SCRATCH 16

/* One stage leaves notes here for a later stage of the same batch. */
struct weft_scratch {
	weft_lanes lanes; /* This is empty when a batch starts. Add the lanes whose word you set. */
	uint64_t words[WEFT_LANES];
};

/* Returns the number of a new scratch column, which lasts as long as the engine, or fails. */
int weft_scratch_add(struct weft *weft, struct weft_error *error);
/* A packet that had to wait for its neighbour goes on in another batch, without its notes. */
struct weft_scratch *weft_scratch(struct weft_batch *batch, unsigned number);

/* Reads `frame` and `length` again, after the caller has resized or replaced the lane's mbuf. */
void weft_refresh(struct weft_batch *batch, unsigned lane);

/* An empty mbuf that holds a frame of any port's MTU, or NULL. The caller's, as if taken. */
struct rte_mbuf *weft_alloc(struct weft_batch *batch);

enum weft_entry {
	WEFT_ENTRY_RECEIVE, /* a frame, as if `port` had received it */
	WEFT_ENTRY_ROUTE, /* our own IP packet, without Ethernet; `port` is a link-local scope */
	WEFT_ENTRY_TRANSMIT, /* a frame, to leave by `port` as it is */
};

/*
 * Queues a new packet, to run after this batch. Always takes the mbuf, which must come from
 * weft_alloc() or a batch and have no other reference. A loss is counted.
 */
void weft_inject(struct weft_batch *batch, enum weft_entry entry, unsigned port,
		 struct rte_mbuf *mbuf);

WEFT_END_API
