/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine: the parts of the core, which this layer knows only by name, and the modules. */
#pragma once

#include <weft/weft.h>

#include "base/counters.h"
#include "base/rcu.h"
#include "core/counter.h"
#include "core/lock.h"
#include "core/module.h"

enum weft_phase {
	WEFT_CONFIGURING,
	WEFT_RUNNING,
	WEFT_STOPPED,
};

struct weft {
	struct weft_config config;
	struct weft_locks locks;
	enum weft_phase phase;
	bool avx2;
	unsigned workers; /* 0 until started */

	struct weft_rcu rcu;
	struct weft_counters counters; /* the control thread's */
	struct weft_pipeline *pipeline;
	struct weft_router *router;
	struct weft_net *net; /* This is a part of the router. */
	struct weft_pools *pools;
	struct weft_tx *tx;
	struct weft_sched *sched;
	struct weft_port *ports[WEFT_MAX_PORTS];

	struct weft_modules modules;
	struct weft_counter_pool counter_pool;
	struct weft_control *control; /* the one that has opened the modules, or NULL */
	/* If it is set, this tells `config show` which neighbours a module has learnt. */
	bool (*is_learnt_neighbor)(const struct weft *weft, const struct weft_neighbor *neighbor);

	unsigned extra_mbufs; /* the mbufs that stages and the application may hold */
	unsigned worker_mbufs; /* Modules may hold this many on each worker. */
	struct weft_drop_name reasons[WEFT_MAX_DROP_REASONS - WEFT_DROPS_ADDED];
	unsigned added_reasons;

	uint64_t replug_ms; /* when next to look for devices that the system took back */

	pthread_t housekeeper;
	bool housekeeping;
};

static inline bool weft_is_learnt_neighbor(const struct weft *weft,
					   const struct weft_neighbor *neighbor)
{
	return weft->is_learnt_neighbor && weft->is_learnt_neighbor(weft, neighbor);
}

#define weft_for_each_port(port, engine)                                \
	for (struct weft_port **port##_at = (engine)->ports, *(port);   \
	     port##_at < (engine)->ports + WEFT_MAX_PORTS; port##_at++) \
		if (((port) = *port##_at))
