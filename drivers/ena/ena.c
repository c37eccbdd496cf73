/* SPDX-License-Identifier: BSD-3-Clause */
/* The Elastic Network Adapter of Amazon EC2. */
#include "base/addr.h"
#include "drivers/drivers.h"
#include "port/driver.h"

static void ena_tune(const struct weft_port *port, struct weft_setup *setup)
{
	/* The PMD refuses other sizes, though its limits do not say so. */
	weft_setup_round_rings(port, setup);
	/* The device cannot turn scattering off. */
	setup->chains = port->config.mtu > RTE_ETHER_MTU;
	setup->poll_size = setup->doorbell_size = 2 * WEFT_RX_CHUNK;
}

static int ena_started(struct weft_port *port, struct weft_error *error)
{
	const struct weft_mac *mac = &port->config.mac;

	if (!weft_mac_is_zero(mac) && !weft_mac_equal(mac, &port->device->mac))
		weft_port_notice(port, WEFT_NOTICE_FILTER,
				 "an ENA cannot change its MAC address; leave out `mac`");
	return 0;
}

/* The MTU of rte_eth_dev_configure() never reaches the device. Only this call does. */
static int ena_set_mtu(struct weft_port *port, uint16_t mtu, struct weft_error *error)
{
	if (rte_eth_dev_set_mtu(port->ethdev, port->device->setup.mtu_limit) != 0)
		return weft_fail(error, EINVAL, "%s refused an MTU of %u", port->device->name, mtu);
	return 0;
}

const struct weft_driver weft_ena_driver = {
	.name = "ena",
	.pmds = WEFT_LIST("net_ena"),
	/* The PMD has no MAC or VLAN filter to program: the VPC decides what arrives. */
	.traits = WEFT_UNFILTERED,
	.tune = ena_tune,
	.started = ena_started,
	.set_mtu = ena_set_mtu,
};
