/* SPDX-License-Identifier: BSD-3-Clause */
/* This memory is outside DPDK's heap, so that tables can be built before the EAL starts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns zeroed, cache-aligned memory, or NULL. Release it with free(). */
void *weft_zalloc(size_t size);

/*
 * Reserves zeroed address space for a table that must never move, or returns NULL. A page takes
 * memory only once it is written. With `huge`, it asks the kernel for transparent huge pages.
 */
void *weft_reserve(size_t size, bool huge);
void weft_unreserve(void *table, size_t size);
