/* SPDX-License-Identifier: BSD-3-Clause */
/* Each worker counts packets in its own set of counters, which any thread may read. */
#pragma once

#include <stdint.h>

#include "base/tsan.h"

/* Each layer numbers its drop reasons from here, and has a table of their names. */
enum {
	WEFT_DROPS_OF_PORT = 0,
	WEFT_DROPS_OF_QDISC = 16,
	WEFT_DROPS_OF_PIPELINE = 32,
	WEFT_DROPS_OF_LINK = 48,
	WEFT_DROPS_OF_IP = 64,
	WEFT_DROPS_ADDED = 128, /* weft_drop_reason() numbers its reasons from here. */
	WEFT_MAX_DROP_REASONS = 256,
};

/* A layer's table is indexed from its first reason, and ends with a NULL name. */
struct weft_drop_name {
	const char *name;
	const char *description;
};

/* struct weft_totals describes these counters. */
struct weft_counters {
	uint64_t received, generated, sent, delivered, merged;
	/* One worker may add and another subtract, so only the sum over all is meaningful. */
	uint64_t held;
	uint64_t drops[WEFT_MAX_DROP_REASONS];
	struct weft_drop_watcher *watcher; /* It is NULL unless packets are traced or captured. */
};

/* A counter has one writer, so a plain addition is enough. The atomic store prevents torn reads. */
static inline void weft_count(uint64_t *counter, uint64_t n)
{
	__atomic_store_n(counter, *counter + n, __ATOMIC_RELAXED);
}

/*
 * Adds one packet to a packet counter, and its length to the byte counter that follows it. One
 * aligned store writes both, so neither can tear. ThreadSanitizer needs separate stores.
 */
static inline void weft_count_packet(uint64_t *packets_and_bytes, uint64_t length)
{
#ifdef WEFT_TSAN
	weft_count(&packets_and_bytes[0], 1);
	weft_count(&packets_and_bytes[1], length);
#else
	typedef uint64_t pair __attribute__((vector_size(16)));

	*(pair *)packets_and_bytes += (pair){1, length};
#endif
}

static inline uint64_t weft_counter_read(const uint64_t *counter)
{
	return __atomic_load_n(counter, __ATOMIC_RELAXED);
}
