/* SPDX-License-Identifier: BSD-3-Clause */
/* Packet accounting. Each worker writes a set of its own; any thread may read it. */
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
	WEFT_DROPS_ADDED = 128, /* by weft_drop_reason() */
	WEFT_MAX_DROP_REASONS = 256,
};

/* A layer's table is indexed from its first reason, and ends with a NULL name. */
struct weft_drop_name {
	const char *name;
	const char *description;
};

/* The fields of struct weft_totals. */
struct weft_counters {
	uint64_t received, generated, sent, delivered, merged;
	uint64_t held; /* one worker may add and another subtract, so only the sum means anything */
	uint64_t drops[WEFT_MAX_DROP_REASONS];
	struct weft_drop_watcher *watcher; /* NULL unless packets are traced or captured */
};

/* A plain add: there is one writer, and the relaxed store only keeps readers from tearing. */
static inline void weft_count(uint64_t *counter, uint64_t n)
{
	__atomic_store_n(counter, *counter + n, __ATOMIC_RELAXED);
}

/*
 * Counts one packet in a counter of packets, and its length in the counter of bytes that follows.
 * One aligned store writes both, so neither can tear. ThreadSanitizer needs them written one by
 * one.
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
