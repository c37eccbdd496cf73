/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A TX path is a port's backlogs, and which worker uses which. A change of settings makes a new
 * path, and traffic does not pause for it: a worker that finds the new path first moves what it
 * has queued in the previous one there, and then goes on sending.
 */
#pragma once

#include <weft/common.h>

#include "qdisc/backlog.h"
#include "qdisc/settings.h"

struct weft_tx_path {
	/* No other path of the port is in use, so an exclusive TX queue needs no lock. */
	bool settled;
	bool urgent; /* The port's policy asks for low latency. */
	uint32_t serial;
	struct weft_tx_path *previous; /* This is set while the previous path may hold packets. */
	struct weft_dispatcher *dispatcher; /* A plain FIFO has none. */
	unsigned backlog_count;
	struct {
		struct weft_backlog *backlog;
		struct weft_txq *txq;
	} of_worker[WEFT_MAX_WORKERS];

	/* A plain FIFO keeps the previous path's packets here. A discipline adopts them. */
	struct weft_backlog inherited;
	struct weft_backlog backlogs[];
};

/* Returns the most mbufs that a path for this port would hold. */
unsigned weft_tx_path_capacity(const struct weft_port *port,
			       const struct weft_qdisc_settings *settings, unsigned workers);

/* Returns NULL when memory runs out. */
struct weft_tx_path *weft_tx_path_create(const struct weft_port *port,
					 const struct weft_qdisc_settings *settings,
					 unsigned workers);

/* Drops what is left. The path must be out of the workers' reach, or NULL. */
void weft_tx_path_destroy(struct weft_tx_path *path, const struct weft_tx_counters *counters);

/* Moves all that a worker has queued in `previous` to `path`. Any thread may call this. */
void weft_tx_path_inherit(struct weft_tx_path *path, struct weft_tx_path *previous, unsigned worker,
			  const struct weft_tx_counters *counters);

static inline bool weft_tx_path_shapes_vlans(const struct weft_tx_path *path)
{
	return path->dispatcher && path->dispatcher->classifier.by_vlan;
}

/*
 * Shapes a VLAN as `qdisc` says, or no longer if that is NULL, on a path that shapes VLANs. With
 * `discard` the VLAN's backlog is dropped. It returns false when memory runs out.
 */
bool weft_tx_path_set_vlan(struct weft_tx_path *path, unsigned vlan, struct weft_vlan_qdisc *qdisc,
			   bool discard, const struct weft_tx_counters *counters);

/* Fills in the mode, the backlog and the byte limit. */
void weft_tx_path_describe(const struct weft_tx_path *path, int worker,
			   struct weft_qdisc_info *info);
