/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One ethdev, set up from what it can do. A port goes open, start, stop (any number of times),
 * close. All but the queue functions belong to the control thread.
 */
#pragma once

#include <weft/port.h>

#include "base/counters.h"
#include "base/error.h"

struct weft_driver;
struct weft_pools;
struct weft_rxq;
struct weft_txq;

struct weft_port {
	/* The owner zeroes the struct and sets these. */
	struct weft_port_config config; /* `mtu` is never 0 */
	unsigned index;
	const struct weft_log *log;

	/* Set by weft_port_open(). */
	const struct weft_driver *driver;
	uint16_t ethdev;
	int node;
	struct weft_mac mac;
	unsigned useful_rx_queues; /* the most worth having unasked: 1 without RSS, or if virtual */

	/* The owner sets these before weft_pools_provide() and weft_port_start(). */
	unsigned rx_queues; /* always granted: software spreads what the device cannot */
	unsigned tx_queues; /* lowered to what the device has */

	/* Valid while started. */
	bool started;
	struct weft_rxq *rxq;
	struct weft_txq *txq;
	bool link_up;
	uint32_t speed_mbps; /* 0 unless the speed is real */
};

extern const struct weft_drop_name weft_port_drop_names[];

/* Checks the form of a DEVICE, without the EAL. */
int weft_port_check_device(const char *device, struct weft_error *error);

/* Probes the device unless the EAL has it. `drivers` ends with NULL; the first match wins. */
int weft_port_open(struct weft_port *port, const struct weft_driver *const *drivers,
		   struct weft_error *error);
void weft_port_close(struct weft_port *port);

/* Applies `config`, and the queue counts. */
int weft_port_start(struct weft_port *port, struct weft_pools *pools, struct weft_error *error);
/* No worker may be using its queues. Frames in software rings are dropped under `counters`. */
void weft_port_stop(struct weft_port *port, struct weft_counters *counters);

/* Takes `config` on a started port if that needs no restart; otherwise returns false. */
bool weft_port_adjust(struct weft_port *port, const struct weft_port_config *config);

/* Call it every few milliseconds while started. Returns whether `link_up` changed. */
bool weft_port_service(struct weft_port *port, uint64_t now_ms);

/* In any state. Counters run on across restarts, and stay after close. */
void weft_port_describe(struct weft_port *port, struct weft_port_info *info);
