/* SPDX-License-Identifier: BSD-3-Clause */
/* The frames of LACP (IEEE 802.1AX-2014 6.4.2) and of the marker protocol (6.5.3). */
#pragma once

#include <weft/addr.h>

#define WEFT_LACP_FRAME_SIZE 124 /* Both kinds have this size, without the FCS. */

extern const struct weft_mac weft_slow_protocols_group;

enum weft_lacp_state {
	WEFT_LACP_ACTIVE = 1 << 0,
	WEFT_LACP_SHORT_TIMEOUT = 1 << 1,
	WEFT_LACP_AGGREGATABLE = 1 << 2,
	WEFT_LACP_IN_SYNC = 1 << 3,
	WEFT_LACP_COLLECTING = 1 << 4,
	WEFT_LACP_DISTRIBUTING = 1 << 5,
	WEFT_LACP_DEFAULTED = 1 << 6,
	WEFT_LACP_EXPIRED = 1 << 7,
};

/* This describes one end of a link. */
struct weft_lacp_end {
	uint16_t system_priority;
	struct weft_mac system;
	uint16_t key, port_priority, port;
	uint8_t state;
};

struct weft_lacpdu {
	struct weft_lacp_end actor, partner;
};

enum weft_slow_frame {
	WEFT_SLOW_OTHER, /* It belongs to another slow protocol. */
	WEFT_SLOW_MALFORMED,
	WEFT_SLOW_LACP,
	WEFT_SLOW_MARKER,
};

/* Tells what a frame with the slow protocols' EtherType is. It is safe on any bytes. */
enum weft_slow_frame weft_slow_classify(const uint8_t *frame, size_t length);

/* The frame must be of the kind WEFT_SLOW_LACP. */
struct weft_lacpdu weft_lacpdu_read(const uint8_t *frame);
void weft_lacpdu_write(uint8_t *frame, const struct weft_mac *source,
		       const struct weft_lacpdu *pdu);
/* Turns a frame of the kind WEFT_SLOW_MARKER into its response. */
void weft_marker_answer(uint8_t *frame, const struct weft_mac *source);
