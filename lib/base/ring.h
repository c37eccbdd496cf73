/* SPDX-License-Identifier: BSD-3-Clause */
/* This rte_ring is outside DPDK's heap, so it needs neither the EAL nor a unique name. */
#pragma once

#include <rte_ring.h>

#include "base/memory.h"

/*
 * Returns a ring for `size` - 1 elements, or NULL. `size` is a power of two. Free it with free().
 */
static inline struct rte_ring *weft_ring_create(size_t element_size, unsigned size)
{
	struct rte_ring *ring = weft_zalloc(rte_ring_get_memsize_elem(element_size, size));

	if (ring)
		rte_ring_init(ring, "weft", size, 0);
	return ring;
}
