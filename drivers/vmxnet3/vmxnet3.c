/* SPDX-License-Identifier: BSD-3-Clause */
/* VMware's paravirtual NIC. */
#include "drivers/drivers.h"
#include "port/driver.h"

enum {
	RING_MULTIPLE = 32, /* The PMD silently rounds a ring down to a multiple of this. */
	DOORBELL_SIZE = 256, /* A burst of any size takes at most one doorbell. */
};

/* The PMD passes on whatever tag the hypervisor has stripped. Its VLAN filter starts open. */
static int vmxnet3_open(struct weft_port *port, struct weft_error *error)
{
	struct weft_device *device = port->device;

	device->strips_vlan = true;
	device->info.rx_desc_lim.nb_align = device->info.tx_desc_lim.nb_align = RING_MULTIPLE;
	return 0;
}

static void vmxnet3_tune(const struct weft_port *port, struct weft_setup *setup)
{
	/* Devices before version 6 refuse other counts, and the PMD does not tell the version. */
	weft_setup_round_rx_queues(port, setup);
	/* An RX queue has a second ring of the same size, for the tails of long frames. */
	setup->rx_held = setup->rx_ring;
	setup->chains = port->config.mtu > RTE_ETHER_MTU;
	/* After one start without interrupts, the PMD puts every queue on one vector. */
	if (setup->rx_queues > 1)
		setup->conf.intr_conf.rxq = 0;
	setup->poll_size = 2 * WEFT_RX_CHUNK;
	setup->doorbell_size = DOORBELL_SIZE;
}

/* The PMD reports the size of its RSS table only once it has started with RSS. */
static int vmxnet3_started(struct weft_port *port, struct weft_error *error)
{
	struct weft_device *device = port->device;
	struct rte_eth_dev_info info;

	if (device->setup.rx_queues > 1 && rte_eth_dev_info_get(port->ethdev, &info) == 0) {
		device->info.reta_size = info.reta_size;
		device->setup.reta = info.reta_size > 0;
	}
	return 0;
}

const struct weft_driver weft_vmxnet3_driver = {
	.name = "vmxnet3",
	.pmds = WEFT_LIST("net_vmxnet3"),
	.open = vmxnet3_open,
	.tune = vmxnet3_tune,
	.started = vmxnet3_started,
};
