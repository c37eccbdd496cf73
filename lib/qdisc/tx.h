/* SPDX-License-Identifier: BSD-3-Clause */
/* This is the transmit side of every port, as the control thread sees it. */
#pragma once

#include <weft/qdisc.h>

#include "base/rcu.h"
#include "port/port.h"

struct weft_tx;
struct weft_sender;

extern const struct weft_drop_name weft_qdisc_drop_names[];

/* Creating it needs no EAL. `counters` are the control thread's. */
struct weft_tx *weft_tx_create(struct weft_rcu *rcu, struct weft_counters *counters,
			       const struct weft_log *log, struct weft_error *error);
void weft_tx_destroy(struct weft_tx *tx);

/* Makes a sender for each worker. Call it once, before any port is attached. */
int weft_tx_start(struct weft_tx *tx, unsigned workers, struct weft_counters *const *counters,
		  struct weft_error *error);
/* The array is indexed by worker, and stays where it is for the life of `tx`. */
struct weft_sender **weft_tx_senders(struct weft_tx *tx);

static inline struct weft_sender *weft_tx_sender(struct weft_tx *tx, unsigned worker)
{
	return weft_tx_senders(tx)[worker];
}

/* Returns the most mbufs that can wait here for an open port, as it is configured. */
unsigned weft_tx_capacity(const struct weft_tx *tx, const struct weft_port *port);

/* Opens a started port to the senders. Until then, packets for it are dropped and counted. */
int weft_tx_attach(struct weft_tx *tx, struct weft_port *port, struct weft_error *error);
/* On return no worker uses the port's queues. Its backlog is dropped, but its settings stay. */
void weft_tx_detach(struct weft_tx *tx, struct weft_port *port);
/* Forgets the settings of a port that is being deleted. */
void weft_tx_forget(struct weft_tx *tx, struct weft_port *port);

/*
 * Turns byte queue limits on and lets urgent packets pass the backlog, for a port whose policy asks
 * for low latency. The port may be in any state, as weft_tx_capacity() already allows for this.
 */
void weft_tx_set_urgent(struct weft_tx *tx, struct weft_port *port, bool urgent);

/* Checks and records a port's qdisc. It counts in weft_tx_capacity(), but is not yet in use. */
int weft_tx_configure(struct weft_tx *tx, struct weft_port *port,
		      const struct weft_qdisc_config *config, struct weft_error *error);
/* Puts the recorded qdisc to use, if the port is attached. */
int weft_tx_apply(struct weft_tx *tx, struct weft_port *port, struct weft_error *error);

void weft_tx_describe(const struct weft_tx *tx, const struct weft_port *port, int worker,
		      struct weft_qdisc_info *info);

/* Shapes the frames that leave a port with this VLAN ID, or changes how they are shaped. */
int weft_tx_shape_vlan(struct weft_tx *tx, struct weft_port *port, unsigned vlan,
		       const struct weft_qdisc_config *config, struct weft_error *error);
/* Stops shaping a VLAN. Its backlog joins the port's, or with `discard` is dropped. */
void weft_tx_unshape_vlan(struct weft_tx *tx, struct weft_port *port, unsigned vlan, bool discard);
/* Returns false, and leaves `info` alone, if the VLAN is not shaped. */
bool weft_tx_describe_vlan(const struct weft_tx *tx, const struct weft_port *port, unsigned vlan,
			   struct weft_qdisc_info *info);
