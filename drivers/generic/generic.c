/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This serves any PMD that has no driver of its own. It keeps the PMD's thresholds and asks for few
 * offloads, which is how most PMDs choose their fastest path. It offloads no flow rule, because
 * some PMDs silently widen them.
 */
#include <string.h>

#include "drivers/drivers.h"
#include "port/driver.h"

/* These PMDs refill a fixed number of descriptors a call, so larger reads would drain the ring. */
static const char *const slow_to_refill[] = {"bnxt", "cpfl", "fm10k", "hns3",
					     "idpf", "ngbe", "txgbe"};

/* VF PMDs are named so by custom. Some NICs and hypervisors strip tags whatever they are told. */
static int generic_open(struct weft_port *port, struct weft_error *error)
{
	struct weft_device *device = port->device;

	device->vf = strstr(device->info.driver_name, "vf");
	device->strips_vlan = device->info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	return 0;
}

static void generic_tune(const struct weft_port *port, struct weft_setup *setup)
{
	/* Many PFs pass a VF only the VLANs that it has asked for. */
	if (port->device->vf)
		setup->conf.rxmode.offloads |=
			port->device->info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	/* A PMD may chain jumbo frames unasked, if its own buffer sizes are coarse. */
	setup->chains = port->config.mtu > RTE_ETHER_MTU;
	for (size_t n = 0; n < RTE_DIM(slow_to_refill); n++)
		if (strstr(port->device->info.driver_name, slow_to_refill[n]))
			return;
	setup->poll_size = 2 * WEFT_RX_CHUNK;
}

const struct weft_driver weft_generic_driver = {
	.name = "generic",
	.open = generic_open,
	.tune = generic_tune,
};
