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

#define WEFT_MOST_WORKER_LCORES 3 /* with the main lcore, one for each generator and receiver */
#define WEFT_SECOND 1e9 /* on the rig's clock */

struct weft_rig_link {
	struct weft_mac mac;
	const char *pmd; /* DPDK's name for the port's driver, or NULL */
	bool up;
	bool shares_rings; /* Our TX ring is the device's RX ring, so a refused frame is its loss.
			    */
	uint32_t speed_mbps; /* 0 unless the speed is real */
	unsigned rx_ring;
	uint64_t rx_dropped, tx_dropped; /* by the tester's own port, as far as it counts them */
};

struct weft_rig {
	uint64_t (*now)(struct weft_rig *rig);
	/* Returns how many it took. Each side has one sending and one receiving thread. */
	unsigned (*send)(struct weft_rig *rig, unsigned side, struct rte_mbuf **mbufs,
			 unsigned count);
	unsigned (*receive)(struct weft_rig *rig, unsigned side, struct rte_mbuf **mbufs,
			    unsigned room);
	void (*inspect)(struct weft_rig *rig, unsigned side, struct weft_rig_link *link);

	struct rte_mempool *frames[WEFT_SIDES]; /* from weft_frame_pool_create() */
	unsigned workers; /* the lcores that may be used beside the main one */
};

static inline const char *weft_side_name(unsigned side)
{
	return side == WEFT_LEFT ? "left" : "right";
}

/* A rig of real ports. `settings` are complete, and outlive it. */
int weft_rig_open(const struct weft_rfc2544_config *settings, struct weft_rig **rig,
		  struct weft_error *error);
void weft_rig_close(struct weft_rig *rig);
