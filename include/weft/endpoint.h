/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Endpoints: an application's share of the traffic for the router's own addresses. The stack
 * checks and reassembles what they receive, and routes and finishes what they send.
 */
#pragma once

#include <weft/engine.h>
#include <weft/sched.h>

WEFT_BEGIN_API

/* Merging of a TCP flow's segments, within one batch. It never reorders a flow. */
enum weft_gro {
	WEFT_GRO_OFF,
	WEFT_GRO_STRICT, /* only where cutting the result gives back the very same packets */
	WEFT_GRO_LOOSE, /* also where IP IDs, TTLs or sizes differ */
};

/* A packet goes to the endpoint that names the most: a peer, then a port, then an address. */
struct weft_endpoint {
	const char *name;
	uint8_t protocol; /* an ICMP endpoint gets the messages that the stack does not act on */
	uint16_t port; /* of UDP or TCP; 0: any */
	struct weft_ip address; /* without a family: any of the router's, of either family */
	struct weft_ip peer; /* with `peer_port`, `address` and `port`: one connection */
	uint16_t peer_port;

	enum weft_gro gro;
	enum weft_policy policy; /* of the flows that match, as by weft_flow_policy_add() */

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
 * Strict GRO of the TCP that a port forwards, so that the stages of the forward and egress hooks
 * see fewer, larger packets. They are cut again on the way out. Flows may pass one another.
 */
int weft_forward_gro_set(struct weft *weft, const char *port, bool on, struct weft_error *error);

/* Data is what follows the UDP header; for other protocols, TCP included, the IP headers. */
struct weft_datagram {
	struct weft_ip source, destination;
	uint8_t protocol;
	uint16_t source_port, destination_port; /* of UDP or TCP */
	uint8_t traffic_class; /* DSCP and ECN */
	uint8_t ttl; /* to send, 0 means 64 */
	bool dont_fragment;
	bool to_many; /* when received: it was a broadcast or a multicast */
	/* TCP's payload bytes a segment: as they arrived, if merged; to send, 0 or where to cut. */
	uint16_t segment_size;
	uint16_t scope; /* the interface, for answering a link-local peer; a port's is its index */
	uint32_t offset, length; /* when received: of the data, in the lane's mbuf */
	bool in_vrf; /* It is routed in the VRF of the interface `scope`, and not the default one.
		      */
	uint8_t reserved[7];
} __attribute__((aligned(8)));

/* The rest are for a worker, with its batch. */

/* Describes a lane that an endpoint is given. */
struct weft_datagram weft_datagram_of(const struct weft_batch *batch, unsigned lane);

/* The same with its ends swapped, and defaults for the rest: after `to_many`, the source too. */
struct weft_datagram weft_datagram_answer(const struct weft_datagram *received);

/* Takes a lane, as weft_take() does, and returns its mbuf cut down to the data. */
struct rte_mbuf *weft_datagram_take(struct weft_batch *batch, unsigned lane);

/*
 * Sends the data in `mbuf`, which it always takes, on the terms of weft_inject(). The stack writes
 * the ports and checksums, and picks a source address if `source` has no family. A loss is counted.
 */
void weft_send(struct weft_batch *batch, const struct weft_datagram *datagram,
	       struct rte_mbuf *mbuf);

/* An attached thread's empty batch, for weft_alloc() and weft_send() between its polls. */
struct weft_batch *weft_worker_batch(struct weft_worker *worker);

WEFT_END_API
