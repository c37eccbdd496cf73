/* SPDX-License-Identifier: BSD-3-Clause */
/* Intel 82599, X520, X540 and X550. */
#include "drivers/drivers.h"
#include "drivers/intel.h"

enum {
	TX_THRESHOLD = 32, /* A lower one leaves the vector path, and a higher one is refused. */
	MOST_INTERRUPTS = 15, /* With interrupts on more queues, ixgbe_dev_start() fails. */
};

static int ixgbe_open(struct weft_port *port, struct weft_error *error)
{
	struct rte_eth_dev_info *info = &port->device->info;
	/*
	 * The PMD advertises 128 queues, and accepts any in the RSS table. But the short table of
	 * the 82599 and X540 has entries of 4 bits, and the X550's has entries of 6.
	 */
	const uint16_t rss_queues = info->reta_size > RTE_ETH_RSS_RETA_SIZE_128 ? 64 : 16;

	info->max_rx_queues = RTE_MIN(info->max_rx_queues, rss_queues);
	weft_intel_align_rings(port->device, TX_THRESHOLD);
	return 0;
}

static void ixgbe_tune(const struct weft_port *port, struct weft_setup *setup)
{
	weft_intel_tune(setup, TX_THRESHOLD);
	if (setup->rx_queues > MOST_INTERRUPTS)
		setup->conf.intr_conf.rxq = 0;
}

/*
 * Rules go to the 128 five-tuple filters of the 82599 and X540. If those refuse one, the PMD tries
 * the flow director, which would cost vector RX at the next start. Matching the protocol prevents
 * that, because the flow director refuses such a rule.
 */
static const struct weft_flow_support five_tuple_filters = {
	.ip4_only = true,
	.masks_protocol = true,
};

const struct weft_driver weft_ixgbe_driver = {
	.name = "ixgbe",
	.pmds = WEFT_LIST("net_ixgbe"),
	/* Disabling queue N's interrupt would mask vector N, which is queue N - 1's. */
	.traits = WEFT_SELF_MASKING,
	.flow_support = &five_tuple_filters,
	.open = ixgbe_open,
	.tune = ixgbe_tune,
	.started = weft_intel_name_paths,
};
