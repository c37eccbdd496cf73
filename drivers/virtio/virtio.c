/* SPDX-License-Identifier: BSD-3-Clause */
/* The virtio-net PCI device of a virtual machine. */
#include "drivers/drivers.h"
#include "port/driver.h"

#define DOORBELL_SIZE 256 /* A burst of any size takes one notification, which is a VM exit. */

static void virtio_tune(const struct weft_port *port, struct weft_setup *setup)
{
	/* The PMD always negotiates the VLAN filter, and QEMU then starts with an empty one. */
	setup->conf.rxmode.offloads |=
		port->device->info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	setup->poll_size = 2 * WEFT_RX_CHUNK;
	setup->doorbell_size = DOORBELL_SIZE;
}

const struct weft_driver weft_virtio_pci_driver = {
	.name = "virtio-pci",
	.pmds = WEFT_LIST("net_virtio"),
	/*
	 * The host may send on any pair of queues that is enabled. No checksum offload is
	 * negotiated, so the host should finish checksums, but some vhost-user switches do not.
	 */
	.traits = WEFT_STARTS_ONCE | WEFT_PAIRED_QUEUES | WEFT_CHAINS | WEFT_PARTIAL_CHECKSUMS,
	/* Even without RSS, the host spreads flows over the queues that it was given. */
	.default_rx_queues = WEFT_MAX_QUEUES,
	.tune = virtio_tune,
};
