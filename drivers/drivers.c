/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/drivers.h"

#include <stddef.h>

/* The first match wins, so a PMD comes before any whose name begins its own. */
const struct weft_driver *const weft_drivers[] = {
	&weft_tap_driver,
	&weft_af_packet_driver,
	&weft_af_xdp_driver,
	&weft_pcap_driver,
	&weft_memif_driver,
	&weft_vhost_driver,
	&weft_virtio_driver,
	&weft_ring_driver,
	&weft_null_driver,
	/* The rest are on PCI. */
	&weft_ixgbevf_driver,
	&weft_ixgbe_driver,
	&weft_i40e_driver,
	&weft_iavf_driver,
	&weft_ice_driver,
	&weft_mlx5_driver,
	&weft_sfc_driver,
	&weft_virtio_pci_driver,
	&weft_vmxnet3_driver,
	&weft_ena_driver,
	&weft_generic_driver,
	NULL,
};
