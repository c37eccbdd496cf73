/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * TCP's states and windows, as a router between the two ends sees them. The window checks are those
 * of G. van Rooij, "Real Stateful TCP Packet Filtering in IP Filter", 2001.
 */
#pragma once

#include "conntrack/connection.h"

enum weft_tcp_verdict {
	WEFT_TCP_VALID,
	WEFT_TCP_IGNORED, /* It may be genuine, so it passes, but it changes nothing. */
	WEFT_TCP_INVALID,
	WEFT_TCP_REOPENS, /* The old connection has been removed, and this SYN begins another. */
};

/*
 * `size` is the length of the segment according to the IP header, and the first `readable` bytes of
 * it, at least 20, are there.
 */
struct weft_tcp_packet {
	const uint8_t *header;
	unsigned size, readable;
	bool fragment;
};

/* Returns the state of a connection that begins with this packet, or -1 if none can. */
int weft_tcp_begin(struct weft_connection *connection, const struct weft_tcp_packet *packet);

enum weft_tcp_verdict weft_tcp_follow(struct weft_flow_table *table, struct weft_flow *flow,
				      bool reply, const struct weft_tcp_packet *packet);

/*
 * Does the same for the ordinary segments of established connections, but restarts no timer.
 * Returns the lanes that were such segments and valid.
 */
weft_lanes weft_tcp_follow_established(const struct weft_headers *headers,
				       const struct weft_flows *flows, weft_lanes lanes);
