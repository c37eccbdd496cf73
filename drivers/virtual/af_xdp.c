/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * AF_XDP sockets on a kernel interface. The PMD never frees the buffers that it has given to the
 * kernel. So each queue has a pool of its own as its UMEM, which is freed whole when the device
 * closes, and frames are copied between that and the shared pools.
 */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "drivers/drivers.h"
#include "drivers/virtual/af_xdp_leaks.h"
#include "drivers/virtual/kernel.h"

enum {
	OVERHEAD = 256 + WEFT_FRAME_OVERHEAD, /* XDP reserves 256 bytes of headroom. */
	STANDARD_ROOM = 2048,
	LARGEST_ROOM = 3072, /* A whole mbuf must fit in a page. */
	KERNEL_RING =
		2048, /* The PMD puts this many in the fill ring; the completion ring matches. */
	UMEM_CACHE = 64,
};

struct af_xdp {
	struct weft_xdp_files files; /* These were opened for the queues. */
	struct {
		struct rte_mempool *umem;
		int socket;
	} queues[];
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
	struct af_xdp *xdp = calloc(1, sizeof(*xdp) + bound * sizeof(*xdp->queues));

	if (!xdp)
		return weft_fail_memory(error, "a port");
	port->device->driver_data = xdp;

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
	setup->mtu_limit = RTE_MIN(setup->mtu_limit, LARGEST_ROOM - OVERHEAD);
	/* The PMD counts frames that found no buffer, but not those that found the ring full. */
	setup->rx_ring = rte_align32pow2(RTE_MIN(port->config.rx_ring ?: KERNEL_RING, KERNEL_RING));
	setup->copies = true;
	setup->conf.intr_conf.rxq = 1;
}

/* The PMD maps a pool as if it were one block without gaps, so buffers must cross pages. */
static struct rte_mempool *create_pool(const struct weft_port *port, uint16_t queue, unsigned size,
				       unsigned cache, unsigned room)
{
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "weft-umem-%u-%u", port->ethdev, queue);

	struct rte_mempool *pool = rte_mempool_create(
		name, size, sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM + room, cache,
		sizeof(struct rte_pktmbuf_pool_private), rte_pktmbuf_pool_init, NULL,
		rte_pktmbuf_init, NULL, port->node, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (!pool || pool->nb_mem_chunks == 1)
		return pool;
	rte_mempool_free(pool);
	return NULL;
}

/* Returns the errno behind a failure, which the PMD reports as EINVAL. */
static int bind_queue(const struct weft_port *port, uint16_t queue, struct rte_mempool *umem)
{
	const struct weft_setup *setup = &port->device->setup;

	errno = 0;
	if (rte_eth_rx_queue_setup(port->ethdev, queue, setup->rx_ring, port->node, &setup->rx_conf,
				   umem) == 0)
		return 0;
	return errno > EPERM ? -errno : -EINVAL;
}

static int create_queue(const struct weft_port *port, uint16_t queue, struct rte_mempool **umem)
{
	const struct weft_setup *setup = &port->device->setup;
	/* The TX ring is as long as the RX ring, and a cache can grow to half again its size. */
	const unsigned size =
		2 * KERNEL_RING + setup->rx_ring + (port->tx_queues + 1) * 2 * UMEM_CACHE;
	const unsigned room =
		setup->mtu_limit + OVERHEAD > STANDARD_ROOM ? LARGEST_ROOM : STANDARD_ROOM;

	*umem = create_pool(port, queue, size, UMEM_CACHE, room);

	const int status = *umem ? bind_queue(port, queue, *umem) : -ENOMEM;
	if (status) {
		rte_mempool_free(*umem);
		*umem = NULL;
	}
	return status;
}

/*
 * After a failed bind the PMD keeps a pointer to its freed UMEM, and would write through it when it
 * closes. Offering buffers that are too small for any UMEM makes it clear that pointer.
 */
static void forget_umem(const struct weft_port *port, uint16_t queue)
{
	struct rte_mempool *useless = create_pool(port, queue, 1, 0, RTE_ETHER_MIN_LEN);

	if (useless)
		bind_queue(port, queue, useless);
	rte_mempool_free(useless);
}

static int af_xdp_setup_rx_queue(struct weft_port *port, uint16_t queue)
{
	struct af_xdp *xdp = port->device->driver_data;
	struct rte_mempool **umem = &xdp->queues[queue].umem;
	struct weft_xdp_files before = {0};
	const unsigned known = xdp->files.count;

	if (*umem)
		return 0;
	weft_xdp_files_add_open(&before, NULL);

	const int status = create_queue(port, queue, umem);
	if (status)
		forget_umem(port, queue);

	weft_xdp_files_add_open(&xdp->files, &before);
	weft_xdp_files_free(&before);
	xdp->queues[queue].socket = -1;
	for (unsigned i = known; i < xdp->files.count; i++)
		if (xdp->files.files[i].kind == WEFT_XDP_SOCKET)
			xdp->queues[queue].socket = xdp->files.files[i].fd;
	return status;
}

static int af_xdp_rx_fd(const struct weft_port *port, uint16_t queue)
{
	const struct af_xdp *xdp = port->device->driver_data;

	return xdp->queues[queue].socket;
}

/*
 * The PMD detaches the interface's XDP program when it closes, even if it never got a socket and
 * the program is another's. Without CAP_NET_ADMIN on this thread, the kernel refuses that.
 */
static void close_unbound(struct weft_port *port)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct all[_LINUX_CAPABILITY_U32S_3], fewer[RTE_DIM(all)];
	const bool known = syscall(SYS_capget, &header, all) == 0;

	if (known) {
		memcpy(fewer, all, sizeof(all));
		fewer[CAP_TO_INDEX(CAP_NET_ADMIN)].effective &= ~CAP_TO_MASK(CAP_NET_ADMIN);
		syscall(SYS_capset, &header, fewer);
	}
	weft_device_close(port);
	if (known)
		syscall(SYS_capset, &header, all);
}

static void af_xdp_close(struct weft_port *port)
{
	struct af_xdp *xdp = port->device->driver_data;
	struct weft_xdp_files others = {0};

	if (!xdp) {
		close_unbound(port);
		return;
	}
	weft_xdp_files_add_open(&others, &xdp->files);
	if (xdp->queues[0].umem)
		weft_device_close(port);
	else
		close_unbound(port);
	weft_xdp_files_close(&xdp->files, &others);
	weft_xdp_files_free(&xdp->files);
	weft_xdp_files_free(&others);
	for (unsigned queue = 0; queue < port->device->info.max_rx_queues; queue++)
		rte_mempool_free(xdp->queues[queue].umem);
	free(xdp);
}

const struct weft_driver weft_af_xdp_driver = {
	.name = "af_xdp",
	.pmds = WEFT_LIST("net_af_xdp"),
	.traits = WEFT_VIRTUAL | WEFT_STARTS_ONCE | WEFT_ALL_QUEUES | WEFT_PAIRED_QUEUES |
		  WEFT_SHARED | WEFT_PARTIAL_CHECKSUMS | WEFT_FOREIGN_MBUFS | WEFT_READABLE_QUEUES |
		  WEFT_RELEASED_LATE,
	.arguments = WEFT_LIST("iface", "start_queue", "queue_count", "shared_umem", "xdp_prog",
			       "busy_budget", "force_copy", "use_cni", "use_pinned_map", "dp_path"),
	.capabilities =
		1 << CAP_NET_RAW | 1 << CAP_NET_ADMIN | 1 << CAP_IPC_LOCK | 1 << CAP_SYS_ADMIN,
	.start_cure = "XDP needs root outside any user namespace, an MTU under 3500 at both ends, "
		      "a queue that no other socket has, and 16 MB of DPDK's memory for each queue",
	.prepare = af_xdp_prepare,
	.open = af_xdp_open,
	.tune = af_xdp_tune,
	.setup_rx_queue = af_xdp_setup_rx_queue,
	.rx_fd = af_xdp_rx_fd,
	.set_mtu = weft_kernel_check_mtu,
	.link_up = weft_kernel_link_up,
	.is_lost = weft_kernel_is_lost,
	.is_back = weft_kernel_is_back,
	.close = af_xdp_close,
};
