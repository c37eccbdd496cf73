/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/intel.h"

#include <rte_vect.h>

#define RX_REFILL 32 /* Vector RX accepts no lower rx_free_thresh. */

void weft_intel_align_rings(struct weft_device *device, uint16_t threshold)
{
	device->info.rx_desc_lim.nb_align = RX_REFILL;
	device->info.rx_desc_lim.nb_min = 4 * RX_REFILL;
	device->info.tx_desc_lim.nb_align = threshold;
	device->info.tx_desc_lim.nb_min = 2 * threshold;
	device->info.tx_desc_lim.nb_max =
		RTE_ALIGN_MUL_FLOOR(device->info.tx_desc_lim.nb_max, threshold);
}

void weft_intel_tune(struct weft_setup *setup, uint16_t tx_threshold)
{
	setup->rx_conf.rx_free_thresh = RX_REFILL;
	setup->tx_conf.tx_rs_thresh = tx_threshold;
	setup->tx_conf.tx_free_thresh = tx_threshold;
	setup->doorbell_size = tx_threshold;
}

/* Of the conditions in *_set_rx_function() and *_set_tx_function(), a user can break only these. */
void weft_intel_check_paths(const struct weft_port *port, bool *vector_rx, bool *vector_tx)
{
	const uint16_t rx_ring = port->device->setup.rx_ring;

	*vector_tx = rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_128;
	*vector_rx = *vector_tx && rte_is_power_of_2(rx_ring);
	if (!*vector_tx)
		weft_port_notice(
			port, WEFT_NOTICE_TX_PATH,
			"RX and TX are scalar, because --force-max-simd-bitwidth is under 128");
	else if (!*vector_rx)
		weft_port_notice(port, WEFT_NOTICE_RX_PATH,
				 "RX is scalar, because a ring of %u is not a power of two; use %u",
				 rx_ring, rte_align32pow2(rx_ring));
}

int weft_intel_name_paths(struct weft_port *port, struct weft_error *error)
{
	struct weft_device *device = port->device;
	bool vector_rx, vector_tx;

	weft_intel_check_paths(port, &vector_rx, &vector_tx);
	snprintf(device->rx_path, sizeof(device->rx_path), vector_rx ? "vector" : "scalar");
	snprintf(device->tx_path, sizeof(device->tx_path), vector_tx ? "vector" : "scalar");
	return 0;
}
