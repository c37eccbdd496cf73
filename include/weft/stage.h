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

/* A lane is one packet's position in a batch. In this set of lanes, bit N stands for lane N. */
typedef uint64_t weft_lanes;

/* Declares `lane`, and runs it over a set in arrival order. */
#define weft_for_each_lane(lane, lanes)                                           \
	for (uint64_t lane##_left = (lanes), lane;                                \
	     lane##_left && ((lane) = (uint64_t)__builtin_ctzll(lane##_left), 1); \
	     lane##_left &= lane##_left - 1)

/*
 * A batch has columns: arrays with one element for each lane. Packets never change lanes. After the
 * ingress hook a frame has no VLAN tag, and an IP header at byte 14 has been checked. A frame is in
 * one segment, unless Weft built or reassembled it and it is too long for one; its headers are then
 * in the first.
 */
struct weft_batch {
	struct rte_mbuf *mbuf[WEFT_LANES];
	uint8_t *frame[WEFT_LANES]; /* This points at the Ethernet header. */
	uint32_t length[WEFT_LANES]; /* The frame's length includes any padding, but not the FCS. */
	/* At the egress hook, this is the index of the port to leave by. */
	uint8_t egress[WEFT_LANES];
	unsigned count; /* This many lanes are in use. */
	unsigned port; /* All lanes came in by the port with this index, or it is WEFT_NO_PORT. */
	unsigned worker; /* It is below WEFT_MAX_WORKERS, so it can index per-worker state. */
};

enum weft_hook {
	WEFT_HOOK_INGRESS, /* It sees every received frame, unchecked. */
	WEFT_HOOK_LOCAL, /* It sees the IP packets for the router itself. */
	/* It sees forwarded IP packets, after the lookup and the TTL decrement. */
	WEFT_HOOK_FORWARD,
	/* It sees routed frames by their egress port, before tagging and fragmentation. */
	WEFT_HOOK_EGRESS,
	/*
	 * It sees checked unicast IP packets before the lookup. A stage may change their addresses.
	 */
	WEFT_HOOK_PREROUTING,
	/* It sees routed IP packets by their egress interface, just before the egress hook. */
	WEFT_HOOK_POSTROUTING,
	/* It sees frames that are not IP, such as ARP and LLDP, whatever their MAC address. */
	WEFT_HOOK_NON_IP,
};

enum weft_stage_flag {
	/*
	 * The stage changes addresses, ports, the protocol and the DSCP only through <weft/flow.h>,
	 * or calls weft_refresh() afterwards. The parsed headers then stay valid for later stages.
	 */
	WEFT_STAGE_KEEPS_HEADERS = 1 << 0,
};

/*
 * Set one of `batch`, `packet` and `tap`. A lane that does not go on, and was not dropped, taken or
 * redirected, is counted as dropped by the stage.
 */
struct weft_stage {
	const char *name;
	/* Returns the lanes that go on. */
	weft_lanes (*batch)(struct weft_batch *batch, weft_lanes lanes, void *context);
	/* Returns whether this lane goes on. */
	bool (*packet)(struct weft_batch *batch, unsigned lane, void *context);
	/* It only observes, and every lane goes on. */
	void (*tap)(const struct weft_batch *batch, weft_lanes lanes, void *context);
	/* If set, it runs on each worker after each poll round, with an empty batch. */
	void (*tick)(struct weft_batch *batch, void *context);
	void *context;
	int priority; /* On one hook, the lowest runs first. Equals run in order of attachment. */
	uint64_t flags; /* This is a set of enum weft_stage_flag. */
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

/*
 * Returns the id of the VLAN that a lane came in by, or 0. Use it on the local and forward hooks.
 */
unsigned weft_vlan_of(const struct weft_batch *batch, unsigned lane);

#define WEFT_MAX_SCRATCH 16

/* One stage leaves notes here for a later stage of the same batch. */
struct weft_scratch_column {
	weft_lanes lanes; /* This is empty when a batch starts. Add the lanes whose word you set. */
	uint64_t words[WEFT_LANES];
};

/* Returns the number of a new scratch column, which lasts as long as the engine, or fails. */
int weft_scratch_add(struct weft *weft, struct weft_error *error);
/* A packet that had to wait for its neighbour goes on in another batch, without its notes. */
struct weft_scratch_column *weft_scratch(struct weft_batch *batch, unsigned number);

/* Reads `frame` and `length` again, after the caller has resized or replaced the lane's mbuf. */
void weft_refresh(struct weft_batch *batch, unsigned lane);

/*
 * Returns an empty mbuf with room for any port's MTU, or NULL. The caller owns it, as after
 * weft_take().
 */
struct rte_mbuf *weft_alloc(struct weft_batch *batch);

enum weft_entry {
	WEFT_ENTRY_RECEIVE, /* The frame is handled as if `port` had received it. */
	/*
	 * The IP packet has no Ethernet header, and is routed as the router's own. `port` gives its
	 * link-local scope.
	 */
	WEFT_ENTRY_ROUTE,
	WEFT_ENTRY_TRANSMIT, /* The frame leaves by `port` as it is. */
};

/*
 * Queues a new packet, to run after this batch. Always takes the mbuf, which must come from
 * weft_alloc() or a batch and have no other reference. A loss is counted.
 */
void weft_inject(struct weft_batch *batch, enum weft_entry entry, unsigned port,
		 struct rte_mbuf *mbuf);

WEFT_END_API
