/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A running port keeps its pool, so a limit that was raised later may exceed it. A backlog must
 * not take the last buffers then, or every port on that pool would stop receiving.
 */
#pragma once

#include <rte_mbuf.h>

/* Every pool has room for a backlog of this many packets. */
#define WEFT_DEFAULT_LIMIT 256
#define WEFT_SPARED_BUFFERS 512

/* Returns whether a backlog of this length must not grow by packets like this one. */
static inline bool weft_buffers_scarce(unsigned backlog, const struct rte_mbuf *mbuf)
{
	/* rte_mempool_avail_count() would also count what is in other cores' caches. */
	return backlog > WEFT_DEFAULT_LIMIT &&
	       rte_mempool_get_ops(mbuf->pool->ops_index)->get_count(mbuf->pool) <
		       WEFT_SPARED_BUFFERS;
}
