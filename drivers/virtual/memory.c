/* SPDX-License-Identifier: BSD-3-Clause */
/* These devices stay within the process: the ring PMD, and the null PMD. */
#include "drivers/drivers.h"
#include "port/driver.h"

#define RING_SIZE 1024 /* The PMD makes its rings with this size. */

/* The RX ring holds mbufs that others have made, so the port's pool need not cover it. */
static void ring_tune(const struct weft_port *port, struct weft_setup *setup)
{
	setup->rx_backlog = setup->rx_ring;
	setup->rx_ring = 1;
}

/* It frees at most one ringful, in case the application is still filling the ring. */
static void ring_drain(const struct weft_port *port, unsigned queue)
{
	struct rte_mbuf *mbufs[WEFT_RX_CHUNK];

	for (unsigned freed = 0, count = 1; count && freed < RING_SIZE; freed += count) {
		count = rte_eth_rx_burst(port->ethdev, queue, mbufs, RTE_DIM(mbufs));
		rte_pktmbuf_free_bulk(mbufs, count);
	}
}

/*
 * The rings of a device that was made from devargs lead back to itself, and the PMD does not free
 * what is left in them. Attached rings, and those of rte_eth_from_rings(), which are marked
 * "internal", have another owner.
 */
static void ring_close(struct weft_port *port)
{
	const char *arguments = weft_port_arguments(port);

	if (port->device->pool && !weft_argument_get(arguments, "internal", NULL, 0) &&
	    !strstr(arguments, ":ATTACH") && rte_eth_dev_start(port->ethdev) == 0) {
		for (unsigned queue = 0; queue < port->device->setup.rx_queues; queue++)
			ring_drain(port, queue);
		rte_eth_dev_stop(port->ethdev);
	}
	weft_device_close(port);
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
	.close = ring_close,
};

const struct weft_driver weft_null_driver = {
	.name = "null",
	.pmds = WEFT_LIST("net_null", "eth_null"),
	.traits = WEFT_VIRTUAL | WEFT_REUSABLE | WEFT_ANY_MTU | WEFT_UNFILTERED,
	.arguments = WEFT_LIST("size", "copy", "no-rx"),
	.tune = null_tune,
};
