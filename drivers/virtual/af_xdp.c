/* SPDX-License-Identifier: BSD-3-Clause */
/* AF_XDP sockets on a kernel interface. They map the port's whole pool. */
#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "drivers/drivers.h"
#include "drivers/virtual/kernel.h"

enum {
	XDP_HEADROOM = 256,
	LARGEST_ROOM = 3072, /* a whole mbuf must fit in a page */
	KERNEL_RING = 2048, /* the PMD's size for the fill ring, and for the completion ring */
};

static int af_xdp_prepare(const struct weft_port *port, char *arguments, struct weft_error *error)
{
	return weft_kernel_require(arguments, "iface", error);
}

static int af_xdp_open(struct weft_port *port, struct weft_error *error)
{
	struct ethtool_channels channels = {.cmd = ETHTOOL_GCHANNELS};
	struct ifreq request = {.ifr_data = (void *)&channels};
	const unsigned bound = port->device->info.max_rx_queues;
	const int status = weft_kernel_open(port, error);

	if (weft_kernel_ioctl(port->device->handle, SIOCETHTOOL, &request) == 0 &&
	    channels.rx_count + channels.combined_count > bound)
		weft_log(port->log, WEFT_LOG_WARNING,
			 "port %s: only %u of the %u RX queues of %s are read, and the others' "
			 "frames go to the kernel; run `ethtool -L %s %s %u`",
			 port->config.name, bound, channels.rx_count + channels.combined_count,
			 request.ifr_name, request.ifr_name,
			 channels.combined_count ? "combined" : "rx", bound);
	return status;
}

static void af_xdp_tune(const struct weft_port *port, struct weft_setup *setup)
{
	const unsigned overhead = XDP_HEADROOM + WEFT_FRAME_OVERHEAD;

	if (setup->mtu_limit + overhead > setup->room || setup->room > LARGEST_ROOM)
		setup->room = LARGEST_ROOM;
	setup->room_limit = LARGEST_ROOM;
	setup->mtu_limit = RTE_MIN(setup->mtu_limit, setup->room - overhead);
	/* The PMD counts frames that found no buffer, but not those that found the ring full. */
	setup->rx_ring = rte_align32pow2(RTE_MIN(port->config.rx_ring ?: KERNEL_RING, KERNEL_RING));
	/* The TX ring is as long as the RX ring. */
	setup->rx_held = 2 * KERNEL_RING + setup->rx_ring;
	setup->copies = true;
}

const struct weft_driver weft_af_xdp_driver = {
	.name = "af_xdp",
	.pmds = WEFT_LIST("net_af_xdp"),
	.traits = WEFT_VIRTUAL | WEFT_STARTS_ONCE | WEFT_ALL_QUEUES | WEFT_PAIRED_QUEUES |
		  WEFT_SHARED | WEFT_PARTIAL_CHECKSUMS | WEFT_LOSES_BUFFERS,
	.arguments = WEFT_LIST("iface", "start_queue", "queue_count", "shared_umem", "xdp_prog",
			       "busy_budget", "force_copy"),
	.capabilities =
		1 << CAP_NET_RAW | 1 << CAP_NET_ADMIN | 1 << CAP_IPC_LOCK | 1 << CAP_SYS_ADMIN,
	.start_cure = "XDP needs root outside any user namespace, an MTU under 3500 at both ends, "
		      "and a queue that no other socket has",
	.prepare = af_xdp_prepare,
	.open = af_xdp_open,
	.tune = af_xdp_tune,
	.set_mtu = weft_kernel_check_mtu,
	.link_up = weft_kernel_link_up,
};
