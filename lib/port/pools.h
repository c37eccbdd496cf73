/* SPDX-License-Identifier: BSD-3-Clause */
/* Buffer pools are local to a NUMA node, and sized from everything that can hold an mbuf. */
#pragma once

#include "base/rcu.h"
#include "port/port.h"

struct rte_mempool;

/* This needs no EAL. */
struct weft_pools *weft_pools_create(bool per_port, bool ignore_numa, struct weft_error *error);
/* Call it after every port has closed. It frees all pools, but fails if buffers were missing. */
int weft_pools_destroy(struct weft_pools *pools, struct weft_error *error);

/*
 * Makes sure that there are buffers for all these open ports, for the caches of `workers`, and for
 * `held` mbufs outside the ports. Call it again before any of those grows. It does not disturb
 * started ports.
 */
int weft_pools_provide(struct weft_pools *pools, struct weft_port *const *ports, unsigned count,
		       unsigned workers, unsigned held, struct weft_error *error);
/*
 * Frees each pool that is neither general nor used by one of the open ports, if all its buffers
 * have come back. Call it again later for the others.
 */
void weft_pools_reclaim(struct weft_pools *pools, struct weft_port *const *ports, unsigned count,
			struct weft_rcu *rcu);

/*
 * Returns the pool for packets that are made on `node`, whose buffers fit the largest MTU. It is
 * NULL before the first port. A worker may use it until its next RCU quiescent state.
 */
struct rte_mempool *weft_pools_general(const struct weft_pools *pools, int node);
