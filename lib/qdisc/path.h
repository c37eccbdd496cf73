/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A port's backlogs, and which worker feeds which. A change of settings makes a new path, which
 * is published paused, and inherits what waits in the old one once no worker can be there.
 */
#pragma once

#include <weft/common.h>

#include "qdisc/backlog.h"
#include "qdisc/settings.h"

enum weft_tx_path_state {
	WEFT_PATH_PAUSED, /* the TX queues may still be the old path's: enqueue only */
	WEFT_PATH_INHERITING, /* `inherited` goes first, and any worker may drain it */
	WEFT_PATH_OPEN,
};

struct weft_tx_path {
	enum weft_tx_path_state state;
	uint32_t serial;
	unsigned backlog_count;
	struct weft_backlog *of_worker[WEFT_MAX_WORKERS];
	struct weft_backlog inherited; /* a discipline inherits for itself instead */
	struct weft_backlog backlogs[];
};

/* The most mbufs that a path for this port would hold. */
unsigned weft_tx_path_capacity(const struct weft_port *port,
			       const struct weft_qdisc_settings *settings, unsigned workers);

/* Paused, or NULL for want of memory. */
struct weft_tx_path *weft_tx_path_create(const struct weft_port *port,
					 const struct weft_qdisc_settings *settings,
					 unsigned workers);

/* Lets workers send. First takes the packets of `old`, which is NULL or out of their reach. */
void weft_tx_path_open(struct weft_tx_path *path, struct weft_tx_path *old,
		       const struct weft_tx_counters *counters);

/* Drops what is left. It must be out of the workers' reach. NULL is allowed. */
void weft_tx_path_destroy(struct weft_tx_path *path, const struct weft_tx_counters *counters);

/* Fills in the mode, the backlog and the byte limit. */
void weft_tx_path_describe(const struct weft_tx_path *path, int worker,
			   struct weft_qdisc_info *info);
