/* SPDX-License-Identifier: BSD-3-Clause */
/* Intel 82599, X520, X540 and X550. */
#include "drivers/drivers.h"
#include "drivers/intel.h"

enum {
	TX_THRESHOLD = 32, /* less leaves the vector path, and more is refused */
	MOST_INTERRUPTS = 15, /* with more queues than this, ixgbe_dev_start() fails */
};

static int ixgbe_open(struct weft_port *port, struct weft_error *error)
{
	weft_intel_align_rings(port->device, TX_THRESHOLD);
	return 0;
}

static void ixgbe_tune(const struct weft_port *port, struct weft_setup *setup)
{
	weft_intel_tune(setup, TX_THRESHOLD);
	if (setup->rx_queues > MOST_INTERRUPTS)
		setup->conf.intr_conf.rxq = 0;
}

/* The PMD does not tell its paths, so they are worked out from its rules. */
static int ixgbe_started(struct weft_port *port, struct weft_error *error)
{
	struct weft_device *device = port->device;
	bool vector_rx, vector_tx;

	weft_intel_check_paths(port, &vector_rx, &vector_tx);
	snprintf(device->rx_path, sizeof(device->rx_path), vector_rx ? "vector" : "scalar");
	snprintf(device->tx_path, sizeof(device->tx_path), vector_tx ? "vector" : "scalar");
	return 0;
}

/*
 * The 128 five-tuple filters of the 82599 and X540. The PMD offers a rule that they refuse to the
 * flow director, which would cost vector RX at the next start; but that refuses a protocol mask.
 */
static const struct weft_dialect five_tuple_filters = {
	.ip4_only = true,
	.masks_protocol = true,
};

const struct weft_driver weft_ixgbe_driver = {
	.name = "ixgbe",
	.pmds = WEFT_LIST("net_ixgbe"),
	/* Disabling queue N's interrupt would mask vector N, which is queue N - 1's. */
	.traits = WEFT_SELF_MASKING,
	.dialect = &five_tuple_filters,
	.open = ixgbe_open,
	.tune = ixgbe_tune,
	.started = ixgbe_started,
};
