/* SPDX-License-Identifier: BSD-3-Clause */
/* The transmit side of every port, as the control thread sees it. */
#pragma once

#include <weft/qdisc.h>

#include "base/rcu.h"
#include "port/port.h"

struct weft_tx;
struct weft_sender;

extern const struct weft_drop_name weft_qdisc_drop_names[];

/* Needs no EAL. `counters` are the control thread's. */
struct weft_tx *weft_tx_create(struct weft_rcu *rcu, struct weft_counters *counters,
			       const struct weft_log *log, struct weft_error *error);
void weft_tx_destroy(struct weft_tx *tx);

/* Makes a sender for each worker, once, before any port is attached. */
int weft_tx_start(struct weft_tx *tx, unsigned workers, struct weft_counters *const *counters,
		  struct weft_error *error);
/* By worker. The array stays where it is for the life of `tx`. */
struct weft_sender **weft_tx_senders(struct weft_tx *tx);

static inline struct weft_sender *weft_tx_sender(struct weft_tx *tx, unsigned worker)
{
	return weft_tx_senders(tx)[worker];
}

/* The most mbufs that can wait here for an open port, as it is configured. */
unsigned weft_tx_capacity(const struct weft_tx *tx, const struct weft_port *port);

/* Opens a started port to the senders. Until then, packets for it are dropped and counted. */
int weft_tx_attach(struct weft_tx *tx, struct weft_port *port, struct weft_error *error);
/* On return no worker uses its queues. The backlog is dropped. Settings stay. */
void weft_tx_detach(struct weft_tx *tx, struct weft_port *port);
/* Forgets the settings of a port that is being deleted. */
void weft_tx_forget(struct weft_tx *tx, struct weft_port *port);

/*
 * For a port whose policy asks for low latency: turns byte queue limits on, and lets urgent packets
 * pass the backlog. In any state of the port; weft_tx_capacity() allows for it already.
 */
void weft_tx_set_urgent(struct weft_tx *tx, struct weft_port *port, bool urgent);

/* Checks and records a port's qdisc. It counts in weft_tx_capacity(), but is not yet in use. */
int weft_tx_configure(struct weft_tx *tx, struct weft_port *port,
		      const struct weft_qdisc_config *config, struct weft_error *error);
/* Puts the recorded qdisc to use, if the port is attached. */
int weft_tx_apply(struct weft_tx *tx, struct weft_port *port, struct weft_error *error);

void weft_tx_describe(const struct weft_tx *tx, const struct weft_port *port, int worker,
		      struct weft_qdisc_info *info);
