/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An endpoint receives some of the traffic for the router's own addresses, as a socket would. Weft
 * checks and reassembles what it receives, and adds the headers and routes what it sends.
 */
#pragma once

#include <weft/engine.h>
#include <weft/sched.h>

WEFT_BEGIN_API

/*
 * Generic receive offload merges a TCP flow's segments within one batch, and never reorders them.
 */
enum weft_gro {
	WEFT_GRO_OFF,
	WEFT_GRO_STRICT, /* Segments merge only if GSO would give back exactly the same packets. */
	WEFT_GRO_LOOSE, /* Segments merge even if their IP IDs, TTLs or sizes differ. */
};

/* A packet goes to the most specific endpoint. A peer outranks a port, and a port an address. */
struct weft_endpoint {
	const char *name;
	uint8_t protocol; /* An ICMP endpoint gets the messages that Weft does not act on. */
	uint16_t port; /* This is a UDP or TCP port, or 0 for any. */
	struct weft_ip address; /* Without a family, it matches any address of the router. */
	struct weft_ip peer; /* With `peer_port`, `address` and `port`, it names one connection. */
	uint16_t peer_port;

	enum weft_gro gro;
	enum weft_policy policy; /* Matching flows get this, as with weft_flow_policy_add(). */

	/*
	 * Runs as a stage does, once a batch. The engine frees the lanes that it has neither taken
	 * nor dropped. A reassembled or merged packet may be in several segments.
	 */
	void (*receive)(struct weft_batch *batch, weft_lanes lanes, void *context);
	void *context;
	const char *vrf; /* It gets only the packets of this VRF. NULL means the default one. */
	uint64_t reserved[3];
};

int weft_endpoint_add(struct weft *weft, const struct weft_endpoint *endpoint,
		      struct weft_error *error);
/* When this returns, no worker is inside its `receive`, and none will enter it again. */
int weft_endpoint_del(struct weft *weft, const char *name, struct weft_error *error);

/*
 * Turns on strict GRO for the TCP that a port forwards, so that stages on the forward and egress
 * hooks see fewer, larger packets. They are segmented again on output. Different flows may be
 * reordered.
 */
int weft_forward_gro_set(struct weft *weft, const char *port, bool on, struct weft_error *error);

/* A datagram's data is what follows the UDP header or, for TCP and all others, the IP headers. */
struct weft_datagram {
	struct weft_ip source, destination;
	uint8_t protocol;
	uint16_t source_port, destination_port; /* Only UDP and TCP have these. */
	uint8_t traffic_class; /* It holds the DSCP and the ECN bits. */
	uint8_t ttl; /* When sending, 0 means 64. */
	bool dont_fragment;
	bool to_many; /* The received packet was a broadcast or a multicast. */
	/*
	 * This is the payload size of each TCP segment. On receipt it is set if segments were
	 * merged. When sending, a nonzero value makes Weft segment the data.
	 */
	uint16_t segment_size;
	/*
	 * This interface index is needed to answer a link-local peer. A port's is the port's index.
	 */
	uint16_t scope;
	uint32_t offset, length; /* On receipt, these locate the data in the lane's mbuf. */
	bool in_vrf; /* It is routed in the VRF of the interface `scope`, not in the default VRF. */
	uint8_t reserved[7];
} __attribute__((aligned(8)));

/* A worker calls the rest, with its own batch. */

/* Describes a lane that an endpoint is given. */
struct weft_datagram weft_datagram_of(const struct weft_batch *batch, unsigned lane);

/*
 * Returns the datagram for a reply: the ends are swapped, and the rest has its defaults. After a
 * broadcast or multicast, Weft chooses the source address.
 */
struct weft_datagram weft_datagram_answer(const struct weft_datagram *received);

/* Takes a lane, as weft_take() does, and returns its mbuf cut down to the data. */
struct rte_mbuf *weft_datagram_take(struct weft_batch *batch, unsigned lane);

/*
 * Sends the data in `mbuf`, which it always takes, on the terms of weft_inject(). The stack writes
 * the ports and checksums, and picks a source address if `source` has no family. A loss is counted.
 */
void weft_send(struct weft_batch *batch, const struct weft_datagram *datagram,
	       struct rte_mbuf *mbuf);

/* Returns an attached thread's empty batch, for weft_alloc() and weft_send() between its polls. */
struct weft_batch *weft_worker_batch(struct weft_worker *worker);

WEFT_END_API
