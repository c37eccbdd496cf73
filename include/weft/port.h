/* SPDX-License-Identifier: BSD-3-Clause */
/* A port is a device that the engine drives. Each is also an interface of the same name. */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_DEVICE_SIZE 256
#define WEFT_MIN_MTU 68
#define WEFT_MAX_MTU 9600
#define WEFT_MAX_QUEUES 64

struct weft_port_config {
	char name[WEFT_NAME_SIZE];
	/* This is a PCI address, devargs ("net_tap0,iface=h0"), or the number of an EAL port. */
	char device[WEFT_DEVICE_SIZE];
	struct weft_mac mac; /* Zeros mean the device's own address. */
	uint16_t mtu; /* 0 means 1500. */
	uint16_t queues; /* This is the number of RX queues. With 0, Weft chooses it. */
	/* Each queue has this many descriptors. With 0, the driver chooses. */
	uint16_t rx_ring, tx_ring;
	bool promiscuous; /* Frames sent to any unicast MAC address are routed. */
	bool down;
	uint64_t reserved[8];
};

struct weft_port_info {
	struct weft_port_config config; /* This is what was asked for. */
	unsigned index; /* It is below WEFT_MAX_PORTS. A batch's `port` and `egress` hold it. */

	/* The rest is zero, or "", until the engine has started. */
	struct weft_mac mac;
	const char *driver; /* This is Weft's driver, such as "ixgbe", "tap" or "generic". */
	const char *pmd; /* This is DPDK's driver, such as "net_ixgbe". */
	const char *rx_path, *tx_path; /* The name of a vector path contains the word "vector". */
	const char *in_software; /* This lists what Weft does because the device cannot. */
	int numa_node;
	unsigned rx_queues, tx_queues;
	bool link_up;
	uint32_t speed_mbps; /* It is 0 if the speed is unknown, or the link is virtual. */

	uint64_t rx_packets, tx_packets;
	/* The device keeps these counts. */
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
