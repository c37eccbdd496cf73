/* SPDX-License-Identifier: BSD-3-Clause */
/* A weft_driver holds what is particular to a PMD. Every member but `name` may be left out. */
#pragma once

#include <rte_ethdev.h>

#include "port/queue.h"
#include "port/steer.h"

/* A frame is longer than its MTU by the Ethernet header and up to two VLAN tags. */
#define WEFT_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN)

enum weft_trait {
	WEFT_VIRTUAL = 1 << 0, /* Its link speed is made up, and more queues gain little. */
	WEFT_STARTS_ONCE = 1 << 1, /* It does not survive a stop, so it runs until it is closed. */
	/* It keeps no buffers, so it can stay open if the application made it. */
	WEFT_REUSABLE = 1 << 2,
	WEFT_ALL_QUEUES = 1 << 3, /* Frames come on all its queues, however many are configured. */
	WEFT_PAIRED_QUEUES = 1 << 4, /* It needs as many TX queues as RX queues. */
	WEFT_ANY_MTU = 1 << 5, /* It carries long frames, but refuses an MTU above 1500. */
	WEFT_UNFILTERED = 1 << 6, /* It has no MAC or VLAN filter to program. */
	/*
	 * The kernel uses it too, so the port keeps its MAC address and drops the kernel's own
	 * frames.
	 */
	WEFT_SHARED = 1 << 7,
	WEFT_CHAINS = 1 << 8, /* It may receive a frame into several segments. */
	WEFT_FOREIGN_MBUFS = 1 << 9, /* It receives mbufs from other pools than the port's. */
	WEFT_PARTIAL_CHECKSUMS = 1 << 10, /* Its peer may leave TCP and UDP checksums unfinished. */
	/* A queue's file descriptor holds the frames themselves, so it needs no arming. */
	WEFT_READABLE_QUEUES = 1 << 11,
	WEFT_RELEASED_LATE = 1 << 12, /* After a close, the kernel keeps it busy for a moment. */
	WEFT_SELF_MASKING = 1 << 13, /* An interrupt masks itself, and must not be disabled. */
	WEFT_SHARES_RINGS = 1 << 14, /* Its TX ring is its peer's RX ring. */
	/* The PMD restarts it to change its MAC address or its link state. */
	WEFT_RESTARTS_ITSELF = 1 << 15,
	WEFT_FIXED_RETA = 1 << 16, /* It loses frames whenever its RSS table is written. */
	WEFT_CONSUMES_EVENTS = 1 << 17, /* Disabling an interrupt reads its file descriptor. */
};

/*
 * In one call, ixgbe's vector path returns at most this many frames, and i40e's refills at most
 * this many descriptors.
 */
#define WEFT_RX_CHUNK 32

/*
 * This is how a device is to be set up. The port derives it from the device's capabilities, and the
 * driver then amends it.
 */
struct weft_setup {
	struct rte_eth_conf conf;
	struct rte_eth_rxconf rx_conf;
	struct rte_eth_txconf tx_conf;
	uint16_t rx_queues, tx_queues; /* These may differ from the port's queue counts. */
	uint16_t rx_ring, tx_ring;
	uint16_t rx_backlog; /* If not 0, this many frames can wait, rather than `rx_ring`. */
	uint16_t poll_size; /* One RX call asks for this many frames, at least WEFT_RX_CHUNK. */
	uint16_t doorbell_size;
	uint16_t mtu_limit; /* With these settings, it carries no larger MTU. */
	unsigned room, room_limit; /* A buffer's data room must lie between these. */
	unsigned rx_held; /* An RX queue keeps this many buffers besides its ring's. */
	bool copies; /* The PMD copies frames, so its rings hold no buffers. */
	bool chains; /* With these settings, it may receive a frame into several segments. */
	bool reta; /* The device takes the port's RSS table. */
};

/* This says which exact matches a PMD's rte_flow takes without widening them. */
struct weft_flow_support {
	bool ip4_only;
	bool masks_protocol; /* The IP item must match the protocol, though an L4 item follows. */
};

/* This records what has been programmed into a device's receive filter. */
struct weft_device_filter {
	struct weft_mac unicast[WEFT_FILTER_MACS];
	unsigned unicast_count;
	bool vlans[WEFT_VLAN_IDS];
	uint32_t refused; /* Promiscuous mode stands in for these parts. */
};

/* A device is an open ethdev. */
struct weft_device {
	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_eth_dev_info info;
	struct weft_mac mac; /* The device came with this address. */
	bool probed; /* The port probed it, rather than the EAL or the application. */
	bool running;
	bool removal_requested;
	uint64_t owner;
	bool vf; /* The driver sets it for an SR-IOV virtual function. */
	bool strips_vlan; /* The driver sets it if the PMD may move a tag into the mbuf unasked. */

	bool watched; /* The callbacks for ethdev's events are registered. */
	enum weft_device_state state; /* The EAL's interrupt thread writes it too. */
	uint64_t recovery_due_ms;
	unsigned failed_stats; /* This many reads of the counters have failed in a row. */

	struct weft_setup setup; /* It is valid while the device runs. */
	struct weft_pools *pools;
	struct rte_mempool *pool;
	uint16_t max_frame;
	rte_spinlock_t interrupt_lock; /* Some PMDs arm all queues through one register. */

	struct weft_rss_table rss;
	unsigned rss_queues; /* The table was made for this many queues. */
	bool software_rss;
	struct weft_steering *steering;

	struct rte_eth_stats stats; /* These are the counters as they were last read. */
	uint64_t link_due_ms, stats_due_ms;
	uint32_t noticed; /* These kinds of `enum weft_notice` have been logged. */
	char rx_path[64], tx_path[64], in_software[128];

	struct weft_device_filter filter;

	/* These are for the driver's own use. */
	int handle;
	void *driver_data;
};

#define WEFT_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

struct weft_driver {
	const char *name;
	/*
	 * It serves the PMDs and vdevs whose names begin with one of these, or any if this is NULL.
	 */
	const char *const *pmds;
	uint16_t pci_vendor; /* It identifies a PCI device before the probe. */
	uint32_t traits; /* These are bits of `enum weft_trait`. */
	const struct weft_flow_support *flow_support;
	uint16_t default_rx_queues; /* If not 0, it gets at most this many RX queues unasked. */
	unsigned max_groups; /* If not 0, the PMD silently ignores further multicast groups. */
	const char *kernel_driver; /* The PMD works through this one, rather than vfio-pci. */

	/* These help to explain a failure. */
	const char *const *arguments; /* Its devargs may have these keys. NULL ends the list. */
	uint64_t capabilities; /* It needs each Linux capability whose bit is set. */
	const char *probe_cure, *start_cure, *too_long_cure;

	/*
	 * Amends or refuses the devargs before a probe. They have WEFT_ARGUMENTS_SIZE bytes of
	 * room.
	 */
	int (*prepare)(const struct weft_port *port, char *arguments, struct weft_error *error);
	/* Runs after the probe and each reset. It may change the device's `mac` and `info`. */
	int (*open)(struct weft_port *port, struct weft_error *error);
	/* Amends `setup` before a start, and must change nothing else. */
	void (*tune)(const struct weft_port *port, struct weft_setup *setup);
	/* Runs after each start. It may name the RX and TX paths, and log notices. */
	int (*started)(struct weft_port *port, struct weft_error *error);
	/* Runs before a started port takes an MTU, which is within the set-up's limit. */
	int (*set_mtu)(struct weft_port *port, uint16_t mtu, struct weft_error *error);
	/* Replaces rte_eth_dev_default_mac_addr_set(). */
	int (*set_mac)(const struct weft_port *port, struct rte_ether_addr *address);
	/* Replaces the PMD's link state. */
	bool (*link_up)(const struct weft_port *port);
	/* Replaces the PMD's transmit. Many threads may call it at once. It must keep no mbuf. */
	bool (*send)(const struct weft_port *port, const struct rte_mbuf *mbuf);

	/* Removes what a killed process has left in the way of these devargs. It needs no EAL. */
	void (*remove_stale)(const char *arguments);
	/* Replaces rte_eth_rx_queue_setup(). */
	int (*setup_rx_queue)(struct weft_port *port, uint16_t queue);
	/* Replaces rte_eth_dev_rx_intr_ctl_q_get_fd(). */
	int (*rx_fd)(const struct weft_port *port, uint16_t queue);
	/*
	 * Says whether the port must stop and start again. It is asked every few milliseconds. A
	 * driver that has this may fail `started` with -ENOTCONN, and the port then waits for its
	 * peer.
	 */
	bool (*needs_restart)(struct weft_port *port, uint64_t now_ms);
	/* Says whether a started device must be closed. It is asked as often. */
	bool (*is_lost)(struct weft_port *port);
	/* Says whether a device that was lost is worth probing again. */
	bool (*is_back)(const char *arguments);
	/* Wraps weft_device_close(), which it must call. It runs even if `open` did not. */
	void (*close)(struct weft_port *port);
};

/* Adds what the device has counted since the last call to the port's own counters. */
void weft_port_read_stats(struct weft_port *port);
/* Stops the device. It also removes it, unless it is the application's and may stay open. */
void weft_device_close(struct weft_port *port);

enum weft_notice {
	WEFT_NOTICE_RX_PATH = 1 << 0,
	WEFT_NOTICE_TX_PATH = 1 << 1,
	WEFT_NOTICE_TX_QUEUES = 1 << 2,
	WEFT_NOTICE_RSS = 1 << 3,
	WEFT_NOTICE_STEERING = 1 << 4,
	WEFT_NOTICE_INTERRUPTS = 1 << 5,
	WEFT_NOTICE_TOO_LONG = 1 << 6,
	WEFT_NOTICE_FILTER = 1 << 7,
	WEFT_NOTICE_BUFFERS = 1 << 8,
	WEFT_NOTICE_COPIES = 1 << 9,
	WEFT_NOTICE_GROUPS = 1 << 10,
	WEFT_NOTICE_VLANS = 1 << 11,
	WEFT_NOTICE_QUEUES = 1 << 12,
};

#define WEFT_TRUST_ADVICE "on the host, run `ip link set PF vf N trust on`"

/* Logs a line about the port, unless one of this kind has been logged since it was opened. */
void weft_port_notice(const struct weft_port *port, enum weft_notice kind, const char *format, ...)
	WEFT_PRINTF(3);

/* These serve a driver's `tune`. They round up to powers of two, within the device's limits. */
void weft_setup_round_rx_queues(const struct weft_port *port, struct weft_setup *setup);
void weft_setup_round_rings(const struct weft_port *port, struct weft_setup *setup);

/* Returns a hexadecimal attribute from sysfs, such as "vendor", or 0. */
unsigned weft_pci_attribute(const char *address, const char *attribute);

/* Arguments are the devargs that follow a device's name: "key=value,key=value". */
#define WEFT_ARGUMENTS_SIZE (2 * WEFT_DEVICE_SIZE)

/* Returns the arguments that an open port's device was probed with. */
const char *weft_port_arguments(const struct weft_port *port);
/* Returns whether `key` is there, and copies its first value unless `size` is 0. */
bool weft_argument_get(const char *arguments, const char *key, char *value, size_t size);
/* Fails at the first key that is not in `known`. A NULL `known` allows every key. */
int weft_arguments_check(const char *arguments, const char *const *known, struct weft_error *error);
/* Appends an argument, if there is room and its key is not there yet. */
void weft_argument_default(char *arguments, const char *format, ...) WEFT_PRINTF(2);
