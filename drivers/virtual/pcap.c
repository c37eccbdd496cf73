/* SPDX-License-Identifier: BSD-3-Clause */
/* The pcap PMD uses files or a kernel interface. A restart would empty the file that it writes. */
#include <unistd.h>

#include "drivers/drivers.h"
#include "drivers/virtual/kernel.h"

static int pcap_prepare(const struct weft_port *port, char *arguments, struct weft_error *error)
{
	static const char *const keys[] = {"iface", "rx_iface", "rx_iface_in", "tx_iface"};
	char value[WEFT_DEVICE_SIZE];
	int status = 0;

	if (weft_argument_get(arguments, "rx_pcap", value, sizeof(value)) && access(value, R_OK))
		return weft_fail(error, errno, "cannot read %s: %m", value);
	for (unsigned i = 0; i < RTE_DIM(keys) && !status; i++)
		status = weft_kernel_require(arguments, keys[i], error);
	/* The PMD's own address is the same on every machine. */
	if (weft_argument_get(arguments, "iface", NULL, 0))
		weft_argument_default(arguments, "phy_mac=1");
	return status;
}

static int pcap_open(struct weft_port *port, struct weft_error *error)
{
	const char *arguments = weft_port_arguments(port);

	if (port->device->info.max_rx_queues > 1 &&
	    !weft_argument_get(arguments, "rx_pcap", NULL, 0))
		weft_log(port->log, WEFT_LOG_WARNING,
			 "port %s: pcap queues on one interface each get every frame; name an "
			 "interface once, and use `queues N` to spread",
			 port->config.name);
	weft_kernel_attach(port, "tx_iface");
	return weft_kernel_open(port, error);
}

static void pcap_tune(const struct weft_port *port, struct weft_setup *setup)
{
	setup->tx_queues = port->device->info.max_tx_queues;
	setup->copies = true;
}

/* Opening the device again would read its file a second time. */
static bool pcap_is_lost(struct weft_port *port)
{
	const char *arguments = weft_port_arguments(port);

	return weft_kernel_is_lost(port) && !weft_argument_get(arguments, "rx_pcap", NULL, 0) &&
	       !weft_argument_get(arguments, "tx_pcap", NULL, 0);
}

const struct weft_driver weft_pcap_driver = {
	.name = "pcap",
	.pmds = WEFT_LIST("net_pcap", "eth_pcap"),
	.traits = WEFT_VIRTUAL | WEFT_STARTS_ONCE | WEFT_ALL_QUEUES | WEFT_ANY_MTU |
		  WEFT_UNFILTERED | WEFT_SHARED | WEFT_CHAINS | WEFT_PARTIAL_CHECKSUMS,
	.arguments = WEFT_LIST("rx_pcap", "tx_pcap", "iface", "rx_iface", "rx_iface_in", "tx_iface",
			       "phy_mac", "infinite_rx"),
	.too_long_cure = WEFT_KERNEL_TOO_LONG_CURE,
	.prepare = pcap_prepare,
	.open = pcap_open,
	.tune = pcap_tune,
	.set_mtu = weft_kernel_check_mtu,
	.link_up = weft_kernel_link_up,
	.is_lost = pcap_is_lost,
	.is_back = weft_kernel_is_back,
};
