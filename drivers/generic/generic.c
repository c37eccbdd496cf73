/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Any PMD that no other driver serves. It keeps the PMD's own thresholds and asks for no offload
 * but RSS and fast free, which is how most PMDs choose their fastest path. It gets no flow
 * rule: some PMDs widen them in silence.
 */
#include <string.h>

#include "drivers/drivers.h"
#include "port/driver.h"

/* Their vector paths refill a fixed count of descriptors a call: larger reads drain the ring. */
static const char *const slow_to_refill[] = {"bnxt", "cpfl", "fm10k", "hns3", "i40e", "iavf",
					     "ice",  "idpf", "ixgbe", "ngbe", "txgbe"};

static void generic_tune(const struct weft_port *port, struct weft_setup *setup)
{
	for (size_t n = 0; n < RTE_DIM(slow_to_refill); n++)
		if (strstr(port->device->info.driver_name, slow_to_refill[n]))
			return;
	setup->poll_size = 2 * WEFT_RX_CHUNK;
}

const struct weft_driver weft_generic_driver = {
	.name = "generic",
	.tune = generic_tune,
};
