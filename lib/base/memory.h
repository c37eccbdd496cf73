/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory outside DPDK's heap, so that tables can be built before the EAL starts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroed and cache-aligned, or NULL. Release it with free(). */
void *weft_zalloc(size_t size);

/*
 * Zeroed address space for a table that must never move, or NULL. A page costs memory only once
 * it is written. With `huge` the pages are transparent huge ones where the kernel allows.
 */
void *weft_reserve(size_t size, bool huge);
void weft_unreserve(void *table, size_t size);
