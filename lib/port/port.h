/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One ethdev, set up from what it can do. A port goes open, start, stop (any number of times),
 * close. All but the queue functions belong to the control thread.
 */
#pragma once

#include <weft/port.h>

#include "base/counters.h"
#include "base/error.h"
#include "port/rx_filter.h"

struct weft_device;
struct weft_driver;
struct weft_pools;
struct weft_rxq;
struct weft_txq;

/* What a port's policy asks of its device. */
enum weft_tuning {
	WEFT_TUNE_BULK,
	WEFT_TUNE_CPU, /* long RX rings, and interrupts */
	WEFT_TUNE_LATENCY, /* short TX rings */
};

struct weft_port_counts {
	uint64_t rx_packets, tx_packets;
	uint64_t rx_bytes, tx_bytes, rx_missed, rx_errors, rx_no_buffer, tx_errors;
};

struct weft_port {
	/* The owner zeroes the struct and sets these. */
	struct weft_port_config config; /* `mtu` is never 0 */
	unsigned index;
	const struct weft_log *log;
	enum weft_tuning tuning; /* read by open and by start; any value forwards correctly */
	bool interrupts; /* ask for RX interrupts under any tuning; read by start */

	/* Set by weft_port_open(). */
	const struct weft_driver *driver;
	struct weft_device *device; /* NULL unless open */
	uint16_t ethdev;
	int node;
	struct weft_mac mac;
	unsigned useful_rx_queues; /* the most worth having unasked: 1 without RSS, or if virtual */

	/* The owner sets these before weft_pools_provide() and weft_port_start(). */
	unsigned rx_queues; /* always granted: software spreads what the device cannot; may be 0 */
	unsigned tx_queues; /* lowered to what the device has */

	/* A vdev that the EAL was given is probed again with these, if it is lost. */
	char eal_devargs[2 * WEFT_DEVICE_SIZE];
	bool recovery_failed; /* The owner has logged why the device does not come back. */

	/* Valid while started. */
	bool started;
	struct weft_rxq *rxq;
	struct weft_txq *txq;
	bool link_up; /* false while `config.down` */
	uint32_t speed_mbps; /* 0 unless the speed is real */

	struct weft_port_counts counts; /* for weft_port_describe() */
	struct weft_rx_filter rx_filter; /* It outlives the device. */
};

enum weft_port_drop {
	WEFT_DROP_RX_PORT_DOWN = WEFT_DROPS_OF_PORT,
	WEFT_DROP_RX_TOO_LONG,
	WEFT_DROP_RX_NO_BUFFER,
	WEFT_DROP_RX_RING_FULL,
	WEFT_DROP_RX_OUTGOING,
	WEFT_DROP_TX_NO_BUFFER,
	WEFT_DROP_TX_REFUSED,
};

extern const struct weft_drop_name weft_port_drop_names[];

/* Checks the form of a DEVICE, without the EAL. */
int weft_port_check_device(const char *device, struct weft_error *error);

/*
 * Fails, naming it and the reason, if the EAL went on without a network device that its arguments
 * gave (--vdev, -a), other than `except`, which may be NULL. Call it before any port is opened.
 */
int weft_port_check_eal(const struct weft_driver *const *drivers, const char *except,
			struct weft_error *error);

/* Removes a socket file that a killed process has left in a DEVICE's way. It needs no EAL. */
void weft_port_remove_stale(const struct weft_driver *const *drivers, const char *device);

/* Probes the device unless the EAL has it. `drivers` ends with NULL; the first match wins. */
int weft_port_open(struct weft_port *port, const struct weft_driver *const *drivers,
		   struct weft_error *error);
/* Of a port that is not started; it need not be open. */
void weft_port_close(struct weft_port *port);

/* Applies `config`, and the queue counts. Call weft_pools_provide() first, once it is stopped. */
int weft_port_start(struct weft_port *port, struct weft_pools *pools, struct weft_error *error);
/* No worker may be using its queues. Frames in software rings are dropped under `counters`. */
void weft_port_stop(struct weft_port *port, struct weft_counters *counters);

/* Takes `config` on a started port if that needs no restart; otherwise returns false. */
bool weft_port_adjust(struct weft_port *port, const struct weft_port_config *config);

/* Call it every few milliseconds while started. Returns whether `link_up` changed. */
bool weft_port_service(struct weft_port *port, uint64_t now_ms);

/* What the PMD has last reported. In any state but the first, the owner must stop the port. */
enum weft_device_state {
	WEFT_DEVICE_WORKING,
	WEFT_DEVICE_NEEDS_RESET, /* A VF's PF was reset, for example. */
	WEFT_DEVICE_RECOVERING, /* The PMD is repairing it, and forbids all calls meanwhile. */
	WEFT_DEVICE_NEEDS_RESTART, /* The repair succeeded, but may have lost some settings. */
	WEFT_DEVICE_LOST, /* It was unplugged, or its repair failed. The port must be closed. */
};

enum weft_device_state weft_port_device_state(const struct weft_port *port);
/*
 * Resets the device of a stopped port, as far as its state demands, so that the port can start.
 * Returns -EBUSY, and leaves `error` alone, if it is not yet time to try.
 */
int weft_port_recover(struct weft_port *port, uint64_t now_ms, struct weft_error *error);
/* Asks for another reset, because the last one, or the start after it, has failed. */
void weft_port_recover_again(struct weft_port *port);

/* Whether the system has asked for the device back. It waits until the port is closed. */
bool weft_port_removal_requested(const struct weft_port *port);
/* Whether a DEVICE is a PCI function that is there, and bound as `driver` needs it. */
bool weft_port_device_is_bound(const char *device, const struct weft_driver *driver);

/* Says whether the device of a port that was closed for losing it can be opened again. */
bool weft_port_device_is_back(const struct weft_port *port);

/* In any state. Counters run on across restarts, and stay after close. */
void weft_port_describe(struct weft_port *port, struct weft_port_info *info);
