/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A tap: the port is one end of a link, and a kernel interface is the other. Users move that
 * interface into another namespace, where the PMD can no longer find it by name. So the PMD is
 * started once, with one queue, and all else goes through that queue's file.
 */
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "drivers/drivers.h"
#include "drivers/virtual/kernel.h"
#include "drivers/virtual/mac.h"

enum {
	SEGMENTS =
		6, /* A read fills up to this many mbufs. They fit any MTU; more would be slower. */
	KERNEL_QUEUE = 1000, /* This is the interface's default txqueuelen. */
};

static int tap_open(struct weft_port *port, struct weft_error *error)
{
	const char *arguments = weft_port_arguments(port);

	if (!weft_argument_get(arguments, "mac", NULL, 0) &&
	    !weft_argument_get(arguments, "remote", NULL, 0)) {
		struct rte_ether_addr address;

		port->device->mac = weft_stable_mac(port);
		memcpy(&address, &port->device->mac, sizeof(address));
		rte_eth_dev_default_mac_addr_set(port->ethdev, &address);
	}
	/* The PMD gives its own address to the kernel's end, so the port needs another. */
	port->device->mac.bytes[0] |= RTE_ETHER_LOCAL_ADMIN_ADDR;
	port->device->mac.bytes[1] ^= 0x80;
	/* Given one argument that it does not know, the PMD ignores them all. */
	return weft_arguments_check(arguments, port->driver->arguments, error);
}

static void tap_tune(const struct weft_port *port, struct weft_setup *setup)
{
	setup->rx_queues = setup->tx_queues = 1;
	setup->rx_ring = SEGMENTS;
	setup->rx_held = SEGMENTS;
	setup->rx_backlog = KERNEL_QUEUE;
	setup->copies = true;
	setup->conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_SCATTER;
	setup->conf.intr_conf.rxq = 1;
}

static int tap_started(struct weft_port *port, struct weft_error *error)
{
	port->device->handle = rte_eth_dev_rx_intr_ctl_q_get_fd(port->ethdev, 0);
	if (port->device->handle < 0)
		return weft_fail(error, EIO, "%s does not give its queue's file",
				 port->device->name);
	return 0;
}

/* The kernel's end follows the port's MTU, unless it has moved to another namespace. */
static int tap_set_mtu(struct weft_port *port, uint16_t mtu, struct weft_error *error)
{
	const unsigned index = port->device->info.if_index;
	struct ifreq request = {0};

	if (ioctl(port->device->handle, TUNGETIFF, &request) != 0 ||
	    if_nametoindex(request.ifr_name) != index)
		return 0;
	request.ifr_mtu = RTE_MAX(mtu, RTE_ETHER_MTU);

	const int status = weft_kernel_ioctl(index, SIOCSIFMTU, &request);
	if (status)
		return weft_fail(error, -status, "cannot set the MTU of %s: %s", request.ifr_name,
				 rte_strerror(-status));
	return 0;
}

/* The file is writable only while the interface is up, in whichever namespace that is. */
static bool tap_link_up(const struct weft_port *port)
{
	struct pollfd file = {.fd = port->device->handle, .events = POLLOUT};

	if (poll(&file, 1, 0) < 0)
		return port->link_up; /* The PMD's signals can interrupt the call. */
	return file.revents == POLLOUT;
}

/* The PMD's transmit stops for good at a jumbo frame, or at one that the kernel refuses. */
static bool tap_send(const struct weft_port *port, const struct rte_mbuf *mbuf)
{
	struct tun_pi prefix = {0};
	const struct iovec parts[] = {
		{&prefix, sizeof(prefix)},
		{rte_pktmbuf_mtod(mbuf, void *), mbuf->data_len},
	};

	return writev(port->device->handle, parts, RTE_DIM(parts)) > 0;
}

const struct weft_driver weft_tap_driver = {
	.name = "tap",
	.pmds = WEFT_LIST("net_tap", "eth_tap"),
	.traits = WEFT_VIRTUAL | WEFT_STARTS_ONCE | WEFT_ANY_MTU | WEFT_UNFILTERED | WEFT_CHAINS |
		  WEFT_READABLE_QUEUES,
	.arguments = WEFT_LIST("iface", "mac", "remote", "persist"),
	.capabilities = 1 << CAP_NET_ADMIN,
	.open = tap_open,
	.tune = tap_tune,
	.started = tap_started,
	.set_mtu = tap_set_mtu,
	.link_up = tap_link_up,
	.send = tap_send,
};
