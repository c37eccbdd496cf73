/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <string.h>

#include <weft/weft.h>

#define MAX_BACKENDS 256 /* This counts the backends of all services together. */
#define SLOTS 1024

/* A service is a virtual address and a TCP port. It exists while it has backends. */
struct backend {
	struct weft_ip service, address;
	uint16_t port;
	struct weft_counter *packets;
};

/* Workers read a table without a lock, so a command makes a new one and never changes the old. */
struct table {
	unsigned count;
	struct backend backends[MAX_BACKENDS];
	/* Rule N of each matcher is that of backend N, so a request finds its service's first one.
	 */
	struct weft_matcher *requests, *replies;
	uint8_t slots[MAX_BACKENDS][SLOTS]; /* The first backend of a service has its slots. */
};

struct balancer {
	struct table *table;
};

static inline bool is_same_service(const struct backend *a, const struct backend *b)
{
	return a->port == b->port && memcmp(&a->service, &b->service, sizeof(a->service)) == 0;
}

/* Fills in the matchers and the slots of a table that has its backends. */
int table_compile(struct table *table, struct weft_error *error);
void table_free(void *memory);

/* These two stages take the struct balancer as their context. */
weft_lanes steer_requests(struct weft_batch *batch, weft_lanes lanes, void *context);
weft_lanes restore_replies(struct weft_batch *batch, weft_lanes lanes, void *context);
