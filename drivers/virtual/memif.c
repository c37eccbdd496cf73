/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared memory with VPP or another DPDK program. A restart would drop the connection. */
#include "drivers/drivers.h"
#include "port/driver.h"

/* Both ends must have as many queues, so the number cannot follow from this end's workers. */
static void memif_tune(const struct weft_port *port, struct weft_setup *setup)
{
	char zero_copy[4] = "";

	setup->rx_queues = setup->tx_queues = port->config.queues ?: 1;
	weft_argument_get(weft_port_arguments(port), "zero-copy", zero_copy, sizeof(zero_copy));
	setup->copies = strcmp(zero_copy, "yes") != 0;
}

static int memif_started(struct weft_port *port, struct weft_error *error)
{
	if (port->device->setup.rx_queues > 1)
		weft_port_notice(port, WEFT_NOTICE_RX_PATH,
				 "the link comes up only if the peer has %u queues too",
				 port->device->setup.rx_queues);
	return 0;
}

const struct weft_driver weft_memif_driver = {
	.name = "memif",
	.pmds = WEFT_LIST("net_memif"),
	.traits = WEFT_VIRTUAL | WEFT_STARTS_ONCE | WEFT_ANY_MTU | WEFT_UNFILTERED | WEFT_CHAINS |
		  WEFT_SHARES_RINGS,
	.arguments = WEFT_LIST("role", "id", "socket", "socket-abstract", "bsize", "rsize", "mac",
			       "secret", "zero-copy"),
	.start_cure = "a client needs its server to be listening: start the end with role=server "
		      "first, and give both the same socket",
	.tune = memif_tune,
	.started = memif_started,
};
