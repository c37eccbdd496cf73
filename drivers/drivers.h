/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the drivers. No code outside this folder names one. */
#pragma once

struct weft_driver;

/* The list ends with the generic driver, which serves any PMD, and then NULL. */
extern const struct weft_driver *const weft_drivers[];

extern const struct weft_driver weft_ixgbe_driver, weft_ixgbevf_driver, weft_i40e_driver,
	weft_iavf_driver, weft_ice_driver, weft_mlx5_driver, weft_sfc_driver,
	weft_virtio_pci_driver, weft_vmxnet3_driver, weft_ena_driver;
extern const struct weft_driver weft_tap_driver, weft_af_packet_driver, weft_af_xdp_driver,
	weft_pcap_driver, weft_memif_driver, weft_vhost_driver, weft_virtio_driver,
	weft_ring_driver, weft_null_driver;
extern const struct weft_driver weft_generic_driver;
