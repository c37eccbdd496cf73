/* SPDX-License-Identifier: BSD-3-Clause */
/* Ports: the devices that an engine drives. Each is also an interface of the same name. */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_DEVICE_SIZE 256
#define WEFT_MIN_MTU 68
#define WEFT_MAX_MTU 9600
#define WEFT_MAX_QUEUES 64

struct weft_port_config {
	char name[WEFT_NAME_SIZE];
	/* A PCI address, devargs ("net_tap0,iface=h0"), or the number of a port the EAL has. */
	char device[WEFT_DEVICE_SIZE];
	struct weft_mac mac; /* zeros: the device's own */
	uint16_t mtu; /* 0: 1500 */
	uint16_t queues; /* RX queues; 0: chosen for the device and the workers */
	uint16_t rx_ring, tx_ring; /* descriptors a queue; 0: the driver's choice */
	bool promiscuous; /* route frames sent to any unicast MAC address */
	bool down;
	uint64_t reserved[8];
};

struct weft_port_info {
	struct weft_port_config config; /* as asked for */
	unsigned index; /* below WEFT_MAX_PORTS; what a batch's `port` and `egress` hold */

	/* The rest is zero, or "", until the engine has started. */
	struct weft_mac mac;
	const char *driver; /* Weft's: "ixgbe", "tap", "generic"... */
	const char *pmd; /* DPDK's: "net_ixgbe"... */
	const char *rx_path, *tx_path; /* with the word "vector" where they are */
	const char *in_software; /* what the device lacks and Weft makes up for */
	int numa_node;
	unsigned rx_queues, tx_queues;
	bool link_up;
	uint32_t speed_mbps; /* 0: unknown, or not a real link */

	uint64_t rx_packets, tx_packets;
	/* The device's own counts. */
	uint64_t rx_bytes, tx_bytes, rx_missed, rx_errors, rx_no_buffer, tx_errors;
	uint64_t reserved[16];
};

/* On a started engine this probes and starts the device at once. */
int weft_port_add(struct weft *weft, const struct weft_port_config *config,
		  struct weft_error *error);

/*
 * Changes the port that `config` names: start from what weft_port_get() gives. The device
 * cannot change. Where it must be restarted, the other ports keep forwarding.
 */
int weft_port_set(struct weft *weft, const struct weft_port_config *config,
		  struct weft_error *error);

/* Its VLANs, addresses, neighbours, routes and attached stages go with it. */
int weft_port_del(struct weft *weft, const char *name, struct weft_error *error);

/* The strings in `info` last until the port is next changed: see weft_lock(). */
int weft_port_get(struct weft *weft, const char *name, struct weft_port_info *info,
		  struct weft_error *error);

int weft_port_walk(struct weft *weft, int (*visit)(const struct weft_port_info *, void *context),
		   void *context);

WEFT_END_API
