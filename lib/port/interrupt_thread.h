/* SPDX-License-Identifier: BSD-3-Clause */
/* Some PMDs handle their control sockets on the EAL's interrupt thread, without a lock. */
#pragma once

#include <stdbool.h>

#include <rte_interrupts.h>

/* Returns a handle with which to watch `fd` on that thread, or NULL. The caller frees it. */
struct rte_intr_handle *weft_interrupt_handle(int fd);

/* Runs a function on that thread, and waits for it. Returns false if the function did not run. */
bool weft_on_interrupt_thread(void (*run)(void *context), void *context);

/*
 * Waits until the interrupt thread has rebuilt its epoll set. A rebuild reads every registered
 * handle, and memif leaves some in DPDK's heap, so none may come after rte_eal_cleanup().
 */
void weft_interrupt_thread_settle(void);
