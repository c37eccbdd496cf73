/* SPDX-License-Identifier: BSD-3-Clause */
/* The two ends of virtio: vhost serves a guest, and virtio-user stands in for one. */
#include <sys/stat.h>

#include "drivers/drivers.h"
#include "drivers/virtual/unix.h"
#include "port/interrupt_thread.h"

/* Returns false if the device is a client, which makes no socket file. */
static bool vhost_path(const char *arguments, char path[WEFT_UNIX_NAME_SIZE])
{
	char client[8] = "0";

	weft_argument_get(arguments, "client", client, sizeof(client));
	return strcmp(client, "0") == 0 &&
	       weft_argument_get(arguments, "iface", path, WEFT_UNIX_NAME_SIZE);
}

static void vhost_remove_stale(const char *arguments)
{
	char path[WEFT_UNIX_NAME_SIZE];

	if (vhost_path(arguments, path))
		weft_unix_remove_stale(path);
}

/* If the PMD cannot bind its socket, it removes the file, whoever owns it. */
static int vhost_open(struct weft_port *port, struct weft_error *error)
{
	char path[WEFT_UNIX_NAME_SIZE];

	return vhost_path(weft_port_arguments(port), path) ? weft_unix_check_free(path, error) : 0;
}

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
	.start_cure = "the folder of its socket must exist and be writable",
	.too_long_cure = "leave out tso=1, and give the guest the port's MTU",
	.remove_stale = vhost_remove_stale,
	.open = vhost_open,
	.tune = vhost_tune,
};

/* The PMD connects to its back end only when it is probed. As a server, it waits for the next. */
static bool virtio_is_lost(struct weft_port *port)
{
	const char *arguments = weft_port_arguments(port);
	char server[8] = "0", path[WEFT_DEVICE_SIZE] = "";
	struct stat file;

	if (port->link_up || port->config.down)
		return false;
	weft_argument_get(arguments, "server", server, sizeof(server));
	weft_argument_get(arguments, "path", path, sizeof(path));
	/* The link of a vDPA character device can go down and come up again. */
	return strcmp(server, "0") == 0 && (stat(path, &file) != 0 || !S_ISCHR(file.st_mode));
}

static bool virtio_is_back(const char *arguments)
{
	char path[WEFT_UNIX_NAME_SIZE];

	return weft_argument_get(arguments, "path", path, sizeof(path)) &&
	       weft_unix_in_use(path, false);
}

static void do_nothing(void *unused)
{
}

/* Each look at a dead link sets an alarm that uses the device. Two turns let the last one run. */
static void virtio_close(struct weft_port *port)
{
	weft_on_interrupt_thread(do_nothing, NULL);
	weft_on_interrupt_thread(do_nothing, NULL);
	weft_device_close(port);
}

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
	.is_lost = virtio_is_lost,
	.is_back = virtio_is_back,
	.close = virtio_close,
};
