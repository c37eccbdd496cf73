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

/* memif_disconnect() unmaps the rings from the EAL's interrupt thread, and tells nobody first. */
static int memif_open(struct weft_port *port, struct weft_error *error)
{
	weft_log(port->log, WEFT_LOG_WARNING,
		 "port %s: DPDK's memif can crash if its peer leaves during a poll; set the port "
		 "down before you stop the peer",
		 port->config.name);
	if (port->config.queues > 1)
		weft_log(port->log, WEFT_LOG_INFO,
			 "port %s: the link comes up only if the peer has %u queues too",
			 port->config.name, port->config.queues);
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
	.open = memif_open,
	.tune = memif_tune,
};
