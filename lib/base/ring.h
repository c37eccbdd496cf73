/* SPDX-License-Identifier: BSD-3-Clause */
/* An rte_ring outside DPDK's heap: it needs neither the EAL nor a unique name. */
#pragma once

#include <rte_ring.h>

#include "base/memory.h"

/* `size` is a power of two, and it holds one less. NULL without memory; release it with free(). */
static inline struct rte_ring *weft_ring_create(size_t element_size, unsigned size)
{
	struct rte_ring *ring = weft_zalloc(rte_ring_get_memsize_elem(element_size, size));

	if (ring)
		rte_ring_init(ring, "weft", size, 0);
	return ring;
}
