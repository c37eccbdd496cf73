/* SPDX-License-Identifier: BSD-3-Clause */
/* Every drop goes through these functions, so that a trace or a capture sees them all. */
#pragma once

#include <rte_mbuf.h>

#include <weft/common.h>

#include "base/counters.h"

struct weft_drop_watcher {
	/* It runs on the dropping thread, before the mbuf is freed. `port` may be WEFT_NO_PORT. */
	void (*dropped)(struct weft_drop_watcher *watcher, struct rte_mbuf *mbuf, unsigned port,
			unsigned reason);
};

/* Counts a drop. The caller frees the mbuf. */
static inline void weft_count_drop(struct weft_counters *counters, struct rte_mbuf *mbuf,
				   unsigned port, unsigned reason)
{
	struct weft_drop_watcher *watcher = __atomic_load_n(&counters->watcher, __ATOMIC_ACQUIRE);

	if (unlikely(watcher))
		watcher->dropped(watcher, mbuf, port, reason);
	weft_count(&counters->drops[reason], 1);
}

static inline void weft_drop_mbufs(struct weft_counters *counters, struct rte_mbuf **mbufs,
				   unsigned count, unsigned port, unsigned reason)
{
	for (unsigned n = 0; n < count; n++)
		weft_count_drop(counters, mbufs[n], port, reason);
	rte_pktmbuf_free_bulk(mbufs, count);
}
