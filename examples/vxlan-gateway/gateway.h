/* SPDX-License-Identifier: BSD-3-Clause */
/* A VXLAN tunnel endpoint (RFC 7348) that joins one port to one segment, by flood and learn. */
#pragma once

#include <stdatomic.h>

#include <weft/weft.h>

#define MAX_VNI 0xffffff
#define MAX_PEERS 8 /* a full batch, flooded to all, still fits the queue of new packets */
#define STATIONS 65536

struct gateway {
	uint32_t vni;
	struct weft_ip peers[MAX_PEERS];
	unsigned peer_count;

	/* The rest is the gateway's own, and starts as zeros. */
	unsigned access_port;
	int malformed, foreign, no_copy; /* drop reasons */
	/*
	 * A MAC address in the high 48 bits, and one more than the peer that it is behind in the
	 * low 16. One word, so workers share it without a lock. A collision only causes flooding.
	 */
	_Atomic uint64_t stations[STATIONS];
};

/* `gateway` must outlive the engine. */
int gateway_attach(struct gateway *gateway, struct weft *weft, const char *access_port,
		   struct weft_error *error);
