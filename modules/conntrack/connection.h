/* SPDX-License-Identifier: BSD-3-Clause */
/* A connection is a flow whose timer is its state, and whose other data fit the same cache line. */
#pragma once

#include "flow_table/table.h"

/* A state for an answered connection directly follows the one for an unanswered connection. */
enum weft_connection_state {
	WEFT_UDP_UNANSWERED,
	WEFT_UDP_ANSWERED,
	WEFT_ICMP_UNANSWERED,
	WEFT_ICMP_ANSWERED,
	WEFT_OTHER_UNANSWERED,
	WEFT_OTHER_ANSWERED,
	WEFT_TCP_PICKED_UP, /* It was first seen in mid-stream, and has had no answer. */
	WEFT_TCP_ESTABLISHED,
	WEFT_TCP_SYN_SENT,
	WEFT_TCP_SYN_CROSSED, /* Both ends have sent a SYN. */
	WEFT_TCP_SYN_RECEIVED,
	WEFT_TCP_FIN_WAIT,
	WEFT_TCP_CLOSE_WAIT,
	WEFT_TCP_LAST_ACK,
	WEFT_TCP_TIME_WAIT,
	WEFT_TCP_CLOSED,
	WEFT_CONNECTION_STATES,
};

/*
 * This is what one end of a TCP connection has sent. After the handshake only that end's packets
 * write it, so the two directions need no lock even on different workers.
 */
struct weft_tcp_end {
	uint32_t next; /* It has sent all sequence numbers before this one. */
	uint32_t limit; /* It has allowed its peer to send up to this sequence number. */
	uint16_t max_window; /* It is not scaled. */
	uint8_t scale;
	uint8_t flags;
};

struct weft_connection {
	/* Only the NAT module gives these a meaning. Both are 0 without a translation. */
	uint32_t translation, binding;
	struct weft_tcp_end ends[2]; /* The end that began the connection is the first. */
};

_Static_assert(sizeof(struct weft_flow) + sizeof(struct weft_connection) == 64,
	       "a connection is one cache line");

static inline struct weft_connection *weft_connection(const struct weft_flow *flow)
{
	return weft_flow_state(flow);
}

static inline bool weft_state_is_answered(unsigned state)
{
	return state <= WEFT_TCP_ESTABLISHED ? state % 2 : state != WEFT_TCP_SYN_SENT;
}

enum weft_timeout_kind {
	WEFT_TIMEOUT_TCP_OPENING,
	WEFT_TIMEOUT_TCP_ESTABLISHED,
	WEFT_TIMEOUT_TCP_CLOSING,
	WEFT_TIMEOUT_UDP,
	WEFT_TIMEOUT_ICMP,
	WEFT_TIMEOUT_OTHER,
	WEFT_TIMEOUT_KINDS,
};

struct weft_state_info {
	const char *name;
	enum weft_timeout_kind timeout;
	bool evictable;
};

extern const struct weft_state_info weft_connection_states[WEFT_CONNECTION_STATES];

struct weft_endpoint_text {
	char s[64];
};

/* Writes one end of a key as ADDRESS:PORT. ICMP has its identifier there, at one end. */
struct weft_endpoint_text weft_endpoint_text(const struct weft_flow_key *key,
					     enum weft_flow_end end);
