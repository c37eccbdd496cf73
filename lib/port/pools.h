/* SPDX-License-Identifier: BSD-3-Clause */
/* Buffer pools: NUMA-local, and sized from everything that can hold an mbuf. */
#pragma once

#include "port/port.h"

struct rte_mempool;

/* Needs no EAL. */
struct weft_pools *weft_pools_create(bool per_port, bool ignore_numa, struct weft_error *error);
/* After every port has closed. Frees them all, but fails if one was not full. */
int weft_pools_destroy(struct weft_pools *pools, struct weft_error *error);

/*
 * Makes sure of buffers for all these open ports, started or about to be, for the caches of
 * `workers`, and for `held` mbufs outside the ports. Call it again before any of that grows:
 * started ports are not disturbed.
 */
int weft_pools_provide(struct weft_pools *pools, struct weft_port *const *ports, unsigned count,
		       unsigned workers, unsigned held, struct weft_error *error);

/* For packets made on `node`: its buffers fit the largest MTU. NULL before the first port. */
struct rte_mempool *weft_pools_general(const struct weft_pools *pools, int node);
