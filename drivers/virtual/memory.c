/* SPDX-License-Identifier: BSD-3-Clause */
/* Devices within the process: rings that the application feeds, and the null device. */
#include "drivers/drivers.h"
#include "port/driver.h"

/* Only what it has sent is the port's. */
static void ring_tune(const struct weft_port *port, struct weft_setup *setup)
{
	setup->rx_backlog = setup->rx_ring;
	setup->rx_ring = 1;
}

static void null_tune(const struct weft_port *port, struct weft_setup *setup)
{
	setup->copies = true;
}

const struct weft_driver weft_ring_driver = {
	.name = "ring",
	.pmds = WEFT_LIST("net_ring", "eth_ring"),
	.traits = WEFT_VIRTUAL | WEFT_REUSABLE | WEFT_ALL_QUEUES | WEFT_ANY_MTU | WEFT_UNFILTERED |
		  WEFT_CHAINS | WEFT_FOREIGN_MBUFS,
	.arguments = WEFT_LIST("nodeaction"),
	.tune = ring_tune,
};

const struct weft_driver weft_null_driver = {
	.name = "null",
	.pmds = WEFT_LIST("net_null", "eth_null"),
	.traits = WEFT_VIRTUAL | WEFT_REUSABLE | WEFT_ANY_MTU | WEFT_UNFILTERED,
	.arguments = WEFT_LIST("size", "copy", "no-rx"),
	.tune = null_tune,
};
