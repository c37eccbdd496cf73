/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/drivers.h"

#include <stddef.h>

const struct weft_driver *const weft_drivers[] = {
	&weft_ixgbe_driver,	&weft_i40e_driver,
	&weft_sfc_driver,	&weft_tap_driver,
	&weft_af_packet_driver, &weft_af_xdp_driver,
	&weft_pcap_driver,	&weft_memif_driver,
	&weft_vhost_driver,	&weft_virtio_driver,
	&weft_ring_driver,	&weft_null_driver,
	&weft_generic_driver,	NULL,
};
