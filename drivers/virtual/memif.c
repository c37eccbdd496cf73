/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared memory with VPP or another DPDK program. Stopping the PMD drops the connection. */
#include <stdlib.h>
#include <unistd.h>

#include "drivers/drivers.h"
#include "drivers/virtual/mac.h"
#include "drivers/virtual/memif.h"

static void memif_remove_stale(const char *arguments)
{
	const struct weft_memif_socket socket = weft_memif_socket_of(arguments);

	if (socket.server && !socket.abstract)
		weft_unix_remove_stale(socket.name);
}

static int memif_prepare(const struct weft_port *port, char *arguments, struct weft_error *error)
{
	const struct weft_memif_socket socket = weft_memif_socket_of(arguments);

	return socket.server ? weft_memif_check_server(&socket, error) : 0;
}

static int memif_open(struct weft_port *port, struct weft_error *error)
{
	const char *arguments = weft_port_arguments(port);
	struct weft_memif *memif = malloc(sizeof(*memif));

	if (!memif)
		return weft_fail_memory(error, "a port");
	*memif = (struct weft_memif){weft_memif_socket_of(arguments), port->ethdev, .pmd_fd = -1,
				     .taken_fd = -1};
	port->device->driver_data = memif;
	if (!weft_argument_get(arguments, "mac", NULL, 0))
		port->device->mac = weft_stable_mac(port);
	if (port->config.queues > 1)
		weft_log(port->log, WEFT_LOG_INFO,
			 "port %s: the link comes up only if the peer has %u queues too",
			 port->config.name, port->config.queues);
	return memif->socket.server ? weft_memif_start_listening(&memif->socket, error) : 0;
}

/* Both ends must have as many queues, so the number cannot follow from this end's workers. */
static void memif_tune(const struct weft_port *port, struct weft_setup *setup)
{
	char zero_copy[4] = "";

	setup->rx_queues = setup->tx_queues = port->config.queues ?: 1;
	weft_argument_get(weft_port_arguments(port), "zero-copy", zero_copy, sizeof(zero_copy));
	setup->copies = strcmp(zero_copy, "yes") != 0;
}

static void close_device(void *port)
{
	weft_device_close(port);
}

/* The PMD would crash if it were stopped while the interrupt thread is in a handshake. */
static void memif_close(struct weft_port *port)
{
	struct weft_memif *memif = port->device->driver_data;

	if (memif && memif->socket.server)
		weft_memif_stop_listening(&memif->socket);
	else if (memif)
		weft_memif_await_handshake(memif);
	if (!weft_on_interrupt_thread(close_device, port))
		weft_device_close(port);
	if (memif && memif->taken_fd >= 0)
		close(memif->taken_fd);
	free(memif);
}

const struct weft_driver weft_memif_driver = {
	.name = "memif",
	.pmds = WEFT_LIST("net_memif"),
	.traits = WEFT_VIRTUAL | WEFT_STARTS_ONCE | WEFT_ANY_MTU | WEFT_UNFILTERED | WEFT_CHAINS |
		  WEFT_SHARES_RINGS,
	.arguments = WEFT_LIST("role", "id", "socket", "socket-abstract", "bsize", "rsize", "mac",
			       "secret", "zero-copy", "owner-uid", "owner-gid"),
	.start_cure = "a client needs its server to be listening: start the end with role=server "
		      "first, and give both the same socket",
	.remove_stale = memif_remove_stale,
	.prepare = memif_prepare,
	.open = memif_open,
	.tune = memif_tune,
	.started = weft_memif_started,
	.needs_restart = weft_memif_needs_restart,
	.close = memif_close,
};
