/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A port is one ethdev, set up according to its capabilities. Its owner opens it, starts and stops
 * it any number of times, and closes it. All but the queue functions belong to the control thread.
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

/* A port's policy asks for one of these tunings of its device. */
enum weft_tuning {
	WEFT_TUNE_BULK,
	WEFT_TUNE_CPU, /* The device gets long RX rings, and interrupts. */
	WEFT_TUNE_LATENCY, /* The device gets short TX rings. */
};

struct weft_port_counts {
	uint64_t rx_packets, tx_packets;
	uint64_t rx_bytes, tx_bytes, rx_missed, rx_errors, rx_no_buffer, tx_errors;
};

struct weft_port {
	/* The owner zeroes the struct and sets these. */
	struct weft_port_config config; /* Its `mtu` is never 0. */
	unsigned index;
	const struct weft_log *log;
	enum weft_tuning tuning; /* Open and start read it. Any value forwards correctly. */
	bool interrupts; /* The next start asks for RX interrupts, whatever the tuning. */

	/* weft_port_open() sets these. */
	const struct weft_driver *driver;
	struct weft_device *device; /* It is NULL unless the port is open. */
	uint16_t ethdev;
	int node;
	struct weft_mac mac;
	unsigned useful_rx_queues; /* More would gain nothing. It is 1 without RSS. */

	/* The owner sets these before weft_pools_provide() and weft_port_start(). */
	unsigned rx_queues; /* Software spreads frames if the device has fewer. It may be 0. */
	unsigned tx_queues; /* A start lowers it to what the device has. */

	/* A vdev that the EAL was given is probed again with these, if it is lost. */
	char eal_devargs[2 * WEFT_DEVICE_SIZE];
	bool recovery_failed; /* The owner has logged why the device does not come back. */

	/* These are valid while the port is started. */
	bool started;
	struct weft_rxq *rxq;
	struct weft_txq *txq;
	bool link_up; /* It is false while `config.down` is set. */
	uint32_t speed_mbps; /* It is 0 if the speed is unknown or made up. */

	/* weft_port_describe() adds the running queues' counts to these. */
	struct weft_port_counts counts;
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
/* The port must not be started. It need not be open. */
void weft_port_close(struct weft_port *port);

/* Applies `config` and the queue counts. Call weft_pools_provide() between a stop and a start. */
int weft_port_start(struct weft_port *port, struct weft_pools *pools, struct weft_error *error);
/* No worker may be using its queues. Frames in software rings are dropped under `counters`. */
void weft_port_stop(struct weft_port *port, struct weft_counters *counters);

/* Applies `config` to a started port, or returns false if that would need a restart. */
bool weft_port_adjust(struct weft_port *port, const struct weft_port_config *config);

/* Call it every few milliseconds while started. Returns whether `link_up` changed. */
bool weft_port_service(struct weft_port *port, uint64_t now_ms);

/* The PMD last reported this state. In any but the first, the owner must stop the port. */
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

/* Returns whether the kernel has asked for the device back. It waits until the port is closed. */
bool weft_port_removal_requested(const struct weft_port *port);
/* Returns whether a DEVICE is a PCI function that is present, and bound as `driver` needs it. */
bool weft_port_device_is_bound(const char *device, const struct weft_driver *driver);

/* Says whether the device of a port that was closed for losing it can be opened again. */
bool weft_port_device_is_back(const struct weft_port *port);

/* Works in any state. The counters run on across restarts, and remain after a close. */
void weft_port_describe(struct weft_port *port, struct weft_port_info *info);
