/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Included first in the ThreadSanitizer build. A producer of an rte_ring waits for the one before
 * it with a relaxed load, and x86 passes the order on to the consumer. The sanitizer needs it said.
 */
#pragma once

#define RTE_USE_C11_MEM_MODEL

#include <sched.h>

#include <rte_pause.h>

#define rte_wait_until_equal_32(address, expected, order)                \
	while (__atomic_load_n(address, __ATOMIC_ACQUIRE) != (expected)) \
	sched_yield()
