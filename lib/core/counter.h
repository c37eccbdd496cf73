/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory behind struct weft_counter. A counter's handle is the address of worker 0's share. */
#pragma once

#include <weft/module.h>

struct weft_counter_pool {
	struct weft_counter_memory {
		/* Each worker has a row, so no two write to one cache line. */
		uint64_t shares[WEFT_MAX_WORKERS][WEFT_MAX_COUNTERS];
		uint32_t freed[WEFT_MAX_COUNTERS]; /* a stack of indices to use again */
	} * memory; /* address space, which the first counter reserves */
	unsigned used, freed_count;
};

void weft_counter_pool_fini(struct weft_counter_pool *pool);
