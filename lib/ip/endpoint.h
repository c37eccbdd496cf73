/* SPDX-License-Identifier: BSD-3-Clause */
/* This hash table finds the endpoint that receives a local packet. */
#pragma once

#include <weft/endpoint.h>

#include "base/rcu.h"

#define WEFT_ENDPOINT_BUCKETS (1u << 14)

/* An endpoint's shape is the set of fields that it matches on. The highest shape wins. */
enum {
	WEFT_BY_ADDRESS = 1 << 0,
	WEFT_BY_PORT = 1 << 1,
	WEFT_BY_PEER = 1 << 2,
	WEFT_ENDPOINT_SHAPES = 1 << 3,
};

/* The fields that an endpoint does not match on are zero. */
struct weft_endpoint_key {
	uint16_t vrf;
	uint16_t port, peer_port;
	uint8_t protocol, shape;
	struct weft_ip address, peer;
};

struct weft_endpoint_entry {
	struct weft_endpoint_entry *next; /* This is the next entry of the hash bucket. */
	struct weft_endpoint_key key;
	struct weft_endpoint endpoint;
	struct weft_endpoint_entry *next_by_name;
	char name[WEFT_NAME_SIZE];
};

struct weft_endpoints {
	/* A lookup tries only the shapes whose count here is not 0. */
	unsigned counts[WEFT_ENDPOINT_SHAPES];
	struct weft_endpoint_entry *buckets[WEFT_ENDPOINT_BUCKETS];
	struct weft_endpoint_entry *by_name[WEFT_ENDPOINT_BUCKETS];
};

int weft_endpoints_add(struct weft_endpoints *table, unsigned vrf,
		       const struct weft_endpoint *endpoint, struct weft_error *error);
/* Returns the entry, for the caller to free once readers have left it, or NULL. */
struct weft_endpoint_entry *weft_endpoints_remove(struct weft_endpoints *table, const char *name);
void weft_endpoints_clear(struct weft_endpoints *table);

/* Returns the most specific endpoint that matches, or NULL. Workers call it. */
const struct weft_endpoint *weft_endpoints_match(const struct weft_endpoints *table, unsigned vrf,
						 const struct weft_datagram *datagram);
