/* SPDX-License-Identifier: BSD-3-Clause */
/* The two ends of virtio: vhost serves a guest, and virtio-user stands in for one. */
#include "drivers/drivers.h"
#include "port/driver.h"

static void vhost_tune(const struct weft_port *port, struct weft_setup *setup)
{
	/* A guest may leave all queues but the first disabled, and those would never drain. */
	setup->tx_queues = 1;
	setup->copies = true;
}

const struct weft_driver weft_vhost_driver = {
	.name = "vhost",
	.pmds = WEFT_LIST("net_vhost", "eth_vhost"),
	.traits = WEFT_VIRTUAL | WEFT_STARTS_ONCE | WEFT_ALL_QUEUES | WEFT_ANY_MTU |
		  WEFT_UNFILTERED | WEFT_CHAINS | WEFT_PARTIAL_CHECKSUMS,
	.arguments = WEFT_LIST("iface", "queues", "client", "iommu-support", "postcopy-support",
			       "tso", "linear-buffer", "ext-buffer", "legacy-ol-flags"),
	.start_cure = "the folder of its socket must be writable, and a socket that an earlier run "
		      "left there must be removed",
	.too_long_cure = "leave out tso=1, and give the guest the port's MTU",
	.tune = vhost_tune,
};

/*
 * No checksum offload is negotiated, so the host finishes checksums. Some forget to. The host may
 * send on any pair of queues that is enabled, whether for RX or for TX.
 */
const struct weft_driver weft_virtio_driver = {
	.name = "virtio",
	.pmds = WEFT_LIST("net_virtio_user", "virtio_user"),
	.traits = WEFT_VIRTUAL | WEFT_STARTS_ONCE | WEFT_PAIRED_QUEUES | WEFT_CHAINS |
		  WEFT_PARTIAL_CHECKSUMS,
	.arguments = WEFT_LIST("path", "queues", "queue_size", "cq", "mac", "iface", "server",
			       "mrg_rxbuf", "in_order", "packed_vq", "speed", "vectorized"),
	.start_cure = "vhost-user needs memory that it can share: give the EAL "
		      "--single-file-segments with hugepages",
};
