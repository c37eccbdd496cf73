/* SPDX-License-Identifier: BSD-3-Clause */
/* Intel X710, XL710, XXV710 and X722. */
#include "drivers/drivers.h"
#include "drivers/intel.h"

#define TX_THRESHOLD 64 /* This is the most that stays on the vector path. */

static int i40e_open(struct weft_port *port, struct weft_error *error)
{
	weft_intel_align_rings(port->device, TX_THRESHOLD);
	return 0;
}

static void i40e_tune(const struct weft_port *port, struct weft_setup *setup)
{
	weft_intel_tune(setup, TX_THRESHOLD);
}

/* The PMD names its paths itself. */
static int i40e_started(struct weft_port *port, struct weft_error *error)
{
	bool vector_rx, vector_tx;

	weft_intel_check_paths(port, &vector_rx, &vector_tx);
	return 0;
}

/* All rules of one packet type must name the same fields. The PMD refuses the others. */
static const struct weft_flow_support flow_director = {0};

const struct weft_driver weft_i40e_driver = {
	.name = "i40e",
	.pmds = WEFT_LIST("net_i40e"),
	.flow_support = &flow_director,
	.open = i40e_open,
	.tune = i40e_tune,
	.started = i40e_started,
};
