/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Follows a memif peer as it comes and goes. When the peer leaves, the PMD unmaps the shared rings
 * at once, even under a worker's poll. So after the handshake the control connection is taken away
 * from the PMD and watched here. It is given back only while the port restarts, when no worker uses
 * the device. A client is then connected again, which the PMD would never do by itself.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drivers/virtual/memif.h"

enum {
	LOOK_MS = 100, /* A client looks for its server this often. */
	LONGEST_BACKOFF_MS = 5000, /* A server that refuses the client is asked this often. */
	HANDSHAKE_MS = 1000,
	MOST_MESSAGES = 1000, /* The PMD may have to read this many before it sees the end. */
};

static bool pmd_is_connected(const struct weft_memif *memif)
{
	struct rte_eth_link link = {0};

	return rte_eth_link_get_nowait(memif->ethdev, &link) == 0 && link.link_status;
}

static bool pmd_has_socket(const struct weft_memif *memif)
{
	struct stat status;

	return fstat(memif->pmd_fd, &status) == 0 && status.st_ino == memif->inode;
}

/* The only message that can follow the handshake is a disconnection. */
static bool peer_has_left(const struct weft_memif *memif)
{
	return poll(&(struct pollfd){memif->taken_fd, POLLIN}, 1, 0) > 0;
}

static void claim_connection(void *context)
{
	struct weft_memif *memif = context;
	struct stat status;

	memif->pmd_fd = weft_memif_find(&memif->socket, false);
	if (fstat(memif->pmd_fd, &status) != 0)
		return;
	memif->inode = status.st_ino;
	fcntl(memif->pmd_fd, F_SETFL, O_NONBLOCK);
}

static void take_connection(void *context)
{
	struct weft_memif *memif = context;

	memif->connected = pmd_is_connected(memif);
	if (memif->connected && memif->socket.server)
		claim_connection(memif);
	if (!memif->connected || !pmd_has_socket(memif))
		return;
	memif->taken_fd = fcntl(memif->pmd_fd, F_DUPFD_CLOEXEC, 0);
	if (memif->taken_fd >= 0 && !weft_memif_silence(memif->pmd_fd)) {
		close(memif->taken_fd);
		memif->taken_fd = -1;
	}
}

static void give_connection_back(void *context)
{
	struct weft_memif *memif = context;

	if (memif->taken_fd >= 0) {
		shutdown(memif->taken_fd, SHUT_RDWR);
		dup3(memif->taken_fd, memif->pmd_fd, O_CLOEXEC);
		close(memif->taken_fd);
		memif->taken_fd = -1;
	}
	/* A server may have its next client by now, so the link's state would not tell. */
	memif->connected = pmd_has_socket(memif);
}

int weft_memif_started(struct weft_port *port, struct weft_error *error)
{
	struct weft_memif *memif = port->device->driver_data;

	if (peer_has_left(memif)) {
		weft_log(port->log, WEFT_LOG_INFO, "port %s: the peer has left", port->config.name);
		/* The PMD's counters read zero without a peer, and regain their values with one. */
		weft_port_read_stats(port);
		rte_eth_stats_reset(port->ethdev);
		port->device->stats = (struct rte_eth_stats){0};
		for (unsigned i = 0; i < MOST_MESSAGES && memif->connected; i++)
			weft_on_interrupt_thread(give_connection_back, memif);
	}
	if (memif->socket.server || memif->connected || pmd_has_socket(memif))
		return 0;
	if (memif->reconnect) {
		/* The queues are not set up again, because the PMD would lose memory each time. */
		rte_eth_dev_stop(port->ethdev);
		if (rte_eth_dev_start(port->ethdev) != 0)
			return weft_fail(error, ENOTCONN, "no server listens on %s",
					 memif->socket.name);
		memif->reconnect = false;
	}
	weft_on_interrupt_thread(claim_connection, memif);
	return 0;
}

bool weft_memif_needs_restart(struct weft_port *port, uint64_t now_ms)
{
	struct weft_memif *memif = port->device->driver_data;

	if (memif->taken_fd >= 0)
		return peer_has_left(memif);
	if (!pmd_is_connected(memif)) {
		memif->connected = false;
	} else if (!memif->connected && weft_on_interrupt_thread(take_connection, memif) &&
		   memif->connected) {
		memif->backoff_ms = 0;
		if (memif->taken_fd < 0)
			weft_log(port->log, WEFT_LOG_WARNING,
				 "port %s: DPDK's memif can crash if this peer leaves during a "
				 "poll; set the port down first, or give it a socket of its own",
				 port->config.name);
	}
	if (memif->socket.server || memif->connected || now_ms < memif->retry_ms ||
	    pmd_has_socket(memif))
		return false;
	memif->retry_ms = now_ms + LOOK_MS;
	if (!weft_unix_in_use(memif->socket.name, memif->socket.abstract))
		return false;
	memif->retry_ms += memif->backoff_ms;
	memif->backoff_ms = RTE_MIN(2 * memif->backoff_ms + LOOK_MS, 0u + LONGEST_BACKOFF_MS);
	memif->reconnect = true;
	return true;
}

void weft_memif_await_handshake(const struct weft_memif *memif)
{
	for (unsigned ms = 0;
	     ms < HANDSHAKE_MS && pmd_has_socket(memif) && !pmd_is_connected(memif); ms++)
		usleep(1000);
}
