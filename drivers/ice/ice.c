/* SPDX-License-Identifier: BSD-3-Clause */
/* Intel E810, E822 and E823. */
#include "drivers/drivers.h"
#include "drivers/intel.h"

#define TX_THRESHOLD 64 /* This is the most that stays on the vector path. */

static int ice_open(struct weft_port *port, struct weft_error *error)
{
	weft_intel_align_rings(port->device, TX_THRESHOLD);
	return 0;
}

static void ice_tune(const struct weft_port *port, struct weft_setup *setup)
{
	weft_intel_tune(setup, TX_THRESHOLD);
}

/* The PMD names its paths itself. It offers no RSS only in its safe mode. */
static int ice_started(struct weft_port *port, struct weft_error *error)
{
	bool vector_rx, vector_tx;

	weft_intel_check_paths(port, &vector_rx, &vector_tx);
	if (!port->device->info.flow_type_rss_offloads)
		weft_port_notice(
			port, WEFT_NOTICE_RSS,
			"the NIC is in safe mode, without RSS or flow rules; install its DDP "
			"package as /lib/firmware/intel/ice/ddp/ice.pkg");
	return 0;
}

/* The PMD gives an exact match to the switch or to the flow director, or refuses it. */
static const struct weft_flow_support exact_filters = {0};

const struct weft_driver weft_ice_driver = {
	.name = "ice",
	.pmds = WEFT_LIST("net_ice"),
	.flow_support = &exact_filters,
	.open = ice_open,
	.tune = ice_tune,
	.started = ice_started,
};
