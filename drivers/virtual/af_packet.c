/* SPDX-License-Identifier: BSD-3-Clause */
/* AF_PACKET sockets on a kernel interface. Stopping the PMD closes them for good. */
#include <stdlib.h>
#include <unistd.h>

#include "drivers/drivers.h"
#include "drivers/virtual/kernel.h"

enum {
	DEFAULT_SLOT = 2048,
	DEFAULT_SLOTS = 512,
	/* The kernel cuts a frame to fit its slot. With a spare byte, it shows as too long. */
	SLOT_OVERHEAD = 66 + WEFT_FRAME_OVERHEAD + 1,
};

static int af_packet_prepare(const struct weft_port *port, char *arguments,
			     struct weft_error *error)
{
	const unsigned needed = port->config.mtu + SLOT_OVERHEAD;

	if (needed > DEFAULT_SLOT && !weft_argument_get(arguments, "framesz", NULL, 0)) {
		const unsigned slot = RTE_ALIGN_CEIL(needed, (unsigned)getpagesize());

		weft_argument_default(arguments, "framesz=%u", slot);
		weft_argument_default(arguments, "blocksz=%u", slot);
	}
	if (port->config.rx_ring)
		weft_argument_default(arguments, "framecnt=%u",
				      RTE_ALIGN_CEIL(port->config.rx_ring, 32));
	return weft_kernel_require(arguments, "iface", error);
}

static unsigned number(const struct weft_port *port, const char *key, unsigned fallback)
{
	char text[16];

	if (!weft_argument_get(weft_port_arguments(port), key, text, sizeof(text)))
		return fallback;
	return strtoul(text, NULL, 10);
}

static void af_packet_tune(const struct weft_port *port, struct weft_setup *setup)
{
	const unsigned slot = RTE_MAX(number(port, "framesz", DEFAULT_SLOT), 0u + SLOT_OVERHEAD);

	setup->room = RTE_MAX(setup->room, slot);
	setup->mtu_limit = RTE_MIN(slot - SLOT_OVERHEAD, 0u + WEFT_MAX_MTU);
	setup->rx_backlog = RTE_MIN(number(port, "framecnt", DEFAULT_SLOTS), 0u + UINT16_MAX);
	setup->copies = true;
}

const struct weft_driver weft_af_packet_driver = {
	.name = "af_packet",
	.pmds = WEFT_LIST("net_af_packet", "eth_af_packet"),
	.traits = WEFT_VIRTUAL | WEFT_STARTS_ONCE | WEFT_ALL_QUEUES | WEFT_PAIRED_QUEUES |
		  WEFT_ANY_MTU | WEFT_SHARED | WEFT_PARTIAL_CHECKSUMS,
	.arguments = WEFT_LIST("iface", "qpairs", "blocksz", "framesz", "framecnt", "qdisc_bypass"),
	.capabilities = 1 << CAP_NET_RAW | 1 << CAP_NET_ADMIN,
	.probe_cure = "if mmap failed, raise `ulimit -l` or grant CAP_IPC_LOCK",
	.too_long_cure = WEFT_KERNEL_TOO_LONG_CURE
	"; and as af_packet has the kernel join IPv4 fragments, use af_xdp or a tap to route those",
	.prepare = af_packet_prepare,
	.open = weft_kernel_open,
	.tune = af_packet_tune,
	.set_mtu = weft_kernel_check_mtu,
	.link_up = weft_kernel_link_up,
	.is_lost = weft_kernel_is_lost,
	.is_back = weft_kernel_is_back,
};
