/* SPDX-License-Identifier: BSD-3-Clause */
/* How each PMD without a model behaves, as read from DPDK 22.11 and 24.11, and from Linux's PFs. */
#pragma once

#include "fake.h"

#define VLAN_OFFLOADS (RTE_ETH_RX_OFFLOAD_VLAN_FILTER | RTE_ETH_RX_OFFLOAD_VLAN_STRIP)

/* See iavf_dev_configure(). This VF is untrusted, under an i40e PF. */
static const struct fake_pmd iavf = {
	"net_iavf",
	.queues = 256,
	.reta_size = 64,
	.rx_offloads = VLAN_OFFLOADS | RTE_ETH_RX_OFFLOAD_CHECKSUM,
	.passive_errors = true,
	.granted_queues = 16,
	.untrusted = true,
	.groups = 16,
	.unicast = 1,
};

static const struct fake_pmd ice = {
	"net_ice", .queues = 64, .reta_size = 512, .rx_offloads = VLAN_OFFLOADS, .unicast = 63,
};

static const struct fake_pmd mlx5 = {
	"mlx5_pci",    .queues = 1024, .reta_size = 512, .removal_event = true,
	.groups = 127, .unicast = 127,
};

/* QEMU empties its VLAN table once the guest has negotiated VIRTIO_NET_F_CTRL_VLAN. */
static const struct fake_pmd virtio = {
	"net_virtio", .queues = 4, .rx_offloads = VLAN_OFFLOADS, .unicast = 63, .vlans = 4096,
};

/* See vmxnet3_dev_configure() and vmxnet3_dev_info_get(), for a device before version 6. */
static const struct fake_pmd vmxnet3 = {
	"net_vmxnet3",
	.queues = 16,
	.reta_size = 64,
	.rx_offloads = VLAN_OFFLOADS,
	.power_of_two_queues = true,
	.late_reta = true,
};

/* See ena_dev_ops and ena_rx_queue_setup(). */
static const struct fake_pmd ena = {
	"net_ena",
	.queues = 8,
	.reta_size = 128,
	.passive_errors = true,
	.power_of_two_rings = true,
	.no_modes = true,
};
