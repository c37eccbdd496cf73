/* SPDX-License-Identifier: BSD-3-Clause */
/* FQ-CoDel (RFC 8290) serves hashed flows by deficit round robin, each under its own CoDel. */
#pragma once

#include "qdisc/discipline.h"

/* A pool has a slot for each queued packet. The qdiscs of a port's VLANs share one. */
struct weft_slot_pool;

/* Returns NULL when memory runs out. Release the pool with free(). */
struct weft_slot_pool *weft_slot_pool_create(unsigned slots);

/*
 * `config` has its defaults filled in. If `shared` is NULL the qdisc makes its own pool. Otherwise
 * the caller must never enqueue more packets than that pool has free slots.
 */
struct weft_discipline *weft_fq_codel_create(const struct weft_qdisc_config *config,
					     uint64_t ticks_per_second,
					     struct weft_slot_pool *shared);
