/* SPDX-License-Identifier: BSD-3-Clause */
/* The rig is the tester's two ports and its clock. Unit tests put a simulated one in its place. */
#pragma once

#include <rte_mbuf.h>

#include <weft/rfc2544.h>

#include "base/error.h"

enum {
	WEFT_LEFT,
	WEFT_RIGHT,
	WEFT_SIDES,
};

/* With the main lcore, each generator and receiver has its own. */
#define WEFT_MOST_WORKER_LCORES 3
#define WEFT_SECOND 1e9 /* The rig's clock counts nanoseconds. */

struct weft_rig_link {
	struct weft_mac mac;
	const char *pmd; /* DPDK's name for the port's driver, or NULL */
	bool up;
	/* Our TX ring is the device's RX ring, so a refused frame is its loss. */
	bool shares_rings;
	uint32_t speed_mbps; /* It is 0 if the link is virtual, or its speed unknown. */
	unsigned rx_ring;
	/* The tester's own port dropped these, as far as it knows. */
	uint64_t rx_dropped, tx_dropped;
};

struct weft_rig {
	uint64_t (*now)(struct weft_rig *rig);
	/* Returns how many it took. Each side has one sending and one receiving thread. */
	unsigned (*send)(struct weft_rig *rig, unsigned side, struct rte_mbuf **mbufs,
			 unsigned count);
	unsigned (*receive)(struct weft_rig *rig, unsigned side, struct rte_mbuf **mbufs,
			    unsigned room);
	void (*inspect)(struct weft_rig *rig, unsigned side, struct weft_rig_link *link);

	struct rte_mempool *frames[WEFT_SIDES]; /* weft_frame_pool_create() makes these. */
	unsigned workers; /* This many lcores may be used besides the main one. */
};

static inline const char *weft_side_name(unsigned side)
{
	return side == WEFT_LEFT ? "left" : "right";
}

/* Opens a rig of real ports. `settings` must have their defaults filled in, and outlive it. */
int weft_rig_open(const struct weft_rfc2544_config *settings, struct weft_rig **rig,
		  struct weft_error *error);
void weft_rig_close(struct weft_rig *rig);
