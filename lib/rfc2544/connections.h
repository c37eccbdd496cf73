/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These are the connections through a stateful device (RFC 9693). The left port is the initiator,
 * and the right one the responder. A four-tuple is kept as it lies in a packet from the initiator:
 * the source and destination address, and then the source and destination port.
 */
#pragma once

#include <stdint.h>

#include <weft/rfc2544.h>

#include "base/error.h"

#define WEFT_MAX_CONNECTIONS 100000000

enum weft_trial_phase {
	WEFT_TRIAL_TRAFFIC, /* This is a stateless trial, or phase 2 on open connections. */
	WEFT_TRIAL_OPEN, /* In phase 1 the initiator sends one frame for each new connection. */
	WEFT_TRIAL_VALIDATE, /* The responder answers each connection once. */
};

struct weft_connections {
	unsigned count, room;
	unsigned tuple_size;
	uint8_t *inside; /* The initiator sends these four-tuples. */
	/* This is the responder's state table. An entry is all zeros until its frame arrives. */
	uint8_t *outside;
	uint64_t random;
};

static inline unsigned weft_tuple_size(bool ipv6)
{
	return 2 * (ipv6 ? 16 : 4) + 2 * sizeof(uint16_t);
}

/* Returns how many connections fit in half of this machine's memory, up to the limit. */
unsigned weft_connections_most(bool ipv6);
/* Forgets all connections, and makes room for `room`. */
int weft_connections_clear(struct weft_connections *connections, bool ipv6, unsigned room,
			   struct weft_error *error);
/* Adds a four-tuple that differs from all the others, at a pseudorandom place among them. */
void weft_connections_add(struct weft_connections *connections,
			  const struct weft_rfc2544_config *settings);
/* Forgets the connections whose frame did not reach the responder. */
void weft_connections_prune(struct weft_connections *connections);
/* Returns whether the device changed an address or a port of any connection. */
bool weft_connections_translated(const struct weft_connections *connections);
void weft_connections_fini(struct weft_connections *connections);
