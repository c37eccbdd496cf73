/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of endpoints. */
#pragma once

#include <weft/endpoint.h>

#include "base/rcu.h"

#define WEFT_ENDPOINT_BUCKETS (1u << 14)

/* What an endpoint names, as a number: the higher one wins. */
enum {
	WEFT_BY_ADDRESS = 1 << 0,
	WEFT_BY_PORT = 1 << 1,
	WEFT_BY_PEER = 1 << 2,
	WEFT_ENDPOINT_SHAPES = 1 << 3,
};

/* Zeros where an endpoint names nothing. */
struct weft_endpoint_key {
	uint16_t vrf;
	uint16_t port, peer_port;
	uint8_t protocol, shape;
	struct weft_ip address, peer;
};

struct weft_endpoint_entry {
	struct weft_endpoint_entry *next; /* in its hash bucket */
	struct weft_endpoint_key key;
	struct weft_endpoint endpoint;
	struct weft_endpoint_entry *next_by_name;
	char name[WEFT_NAME_SIZE];
};

struct weft_endpoints {
	unsigned counts[WEFT_ENDPOINT_SHAPES]; /* a lookup tries only the shapes in use */
	struct weft_endpoint_entry *buckets[WEFT_ENDPOINT_BUCKETS];
	struct weft_endpoint_entry *by_name[WEFT_ENDPOINT_BUCKETS];
};

int weft_endpoints_add(struct weft_endpoints *table, unsigned vrf,
		       const struct weft_endpoint *endpoint, struct weft_error *error);
/* Returns the entry, for the caller to free once readers have left it, or NULL. */
struct weft_endpoint_entry *weft_endpoints_remove(struct weft_endpoints *table, const char *name);
void weft_endpoints_clear(struct weft_endpoints *table);

/* For workers. NULL if none matches. */
const struct weft_endpoint *weft_endpoints_match(const struct weft_endpoints *table, unsigned vrf,
						 const struct weft_datagram *datagram);
