/* SPDX-License-Identifier: BSD-3-Clause */
/* Two ports joined by a cable, and the test frames that cross it. One thread drives both. */
#pragma once

#include "port/driver.h"

enum {
	JUMBO_MTU = 9000,
	MOST_QUEUES = 4,
	MOST_FRAMES = 128, /* One exchange holds this many. */
	BURST = 64,
	FIRST_SOURCE_PORT = 49152,
	DISCARD_PORT = 9,
	PATIENCE_MS = 3000, /* A frame or an interrupt that takes longer is taken to be lost. */
	LINK_PATIENCE_MS = 15000, /* 10GBASE-T alone takes several seconds to negotiate. */
};

struct cable {
	struct weft_port ports[2];
	struct weft_pools *pools;
	struct weft_counters counters;
	struct weft_rcu rcu;
	struct weft_error jumbo_refusals[2]; /* The code is 0 if that port took the jumbo MTU. */
	uint16_t serial; /* It tells the frames of this exchange from those of earlier ones. */
};

/* One way across the cable. */
struct direction {
	struct cable *cable;
	struct weft_port *from, *to;
};

/* A UDP frame between the benchmarking addresses of RFC 2544 and RFC 5180. */
struct frame {
	struct weft_mac destination; /* Zeros mean the receiving port. */
	uint16_t tci; /* 0 means untagged. */
	uint16_t ip_length;
	uint16_t flow; /* It sets the source address and port. */
	bool ip6;

	/* The exchange sets these. */
	bool arrived, altered;
	unsigned queue;
};

int cable_open(struct cable *cable, char *const devices[2], const struct weft_log *log,
	       struct weft_error *error);
/* Restarts both ports with a router's defaults: no jumbo frames and no interrupts. */
int cable_restart(struct cable *cable, struct weft_error *error);
/* Fails if a buffer did not come back from the devices. */
int cable_close(struct cable *cable, struct weft_error *error);
void cable_service(struct cable *cable);

/* Returns NULL if the pool is empty. `index` is the frame's place in its exchange. */
struct rte_mbuf *frame_build(const struct direction *way, const struct frame *frame,
			     unsigned index);
/* Returns the index of a frame of the present exchange, or -1 for any other frame. */
int frame_index(const struct cable *cable, const struct rte_mbuf *mbuf);

void send_frame(const struct direction *way, const struct frame *frame, unsigned index);
/* Frees what has arrived on any queue. Returns how many were of the present exchange. */
unsigned drain(const struct direction *way);
/*
 * Sends frames until each has arrived, or none has for `patience_ms`. Returns how many arrived.
 * It repeats them, because a PF or a switch may take a moment to apply a filter.
 */
unsigned exchange(const struct direction *way, struct frame *frames, unsigned count,
		  unsigned patience_ms);
