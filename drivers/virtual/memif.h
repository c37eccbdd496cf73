/* SPDX-License-Identifier: BSD-3-Clause */
/* The files of the memif driver share these declarations. */
#pragma once

#include "drivers/virtual/unix.h"
#include "port/interrupt_thread.h"

/* memif_socket.c */
struct weft_memif_socket {
	char name[WEFT_UNIX_NAME_SIZE];
	bool abstract;
	bool server;
	uint32_t id;
};

struct weft_memif_socket weft_memif_socket_of(const char *arguments);
/*
 * Returns the PMD's listening socket, or its one connection that no port has claimed. Returns -1 if
 * there is none, or more than one. A port claims a connection by making it non-blocking.
 */
int weft_memif_find(const struct weft_memif_socket *socket, bool listening);
/* Makes `fd` refer to a file that never becomes readable. */
bool weft_memif_silence(int fd);

/* memif_listener.c */
/* Fails unless a new server can listen here. Call it before the probe. */
int weft_memif_check_server(const struct weft_memif_socket *socket, struct weft_error *error);
/* Call the first after a server's probe, and the second before that server is closed. */
int weft_memif_start_listening(const struct weft_memif_socket *socket, struct weft_error *error);
void weft_memif_stop_listening(const struct weft_memif_socket *socket);

/* memif_peer.c */
struct weft_memif {
	struct weft_memif_socket socket;
	uint16_t ethdev;
	bool connected; /* The handshake is complete. */
	int pmd_fd; /* The PMD knows the connection by this descriptor. It is -1 if unknown. */
	ino_t inode; /* It tells whether `pmd_fd` is still that connection. */
	int taken_fd; /* It holds the connection while the PMD is kept from it, or is -1. */
	bool reconnect; /* The port's next start must connect this client again. */
	uint64_t retry_ms, backoff_ms;
};

int weft_memif_started(struct weft_port *port, struct weft_error *error);
bool weft_memif_needs_restart(struct weft_port *port, uint64_t now_ms);
/* Waits briefly for a handshake to end, since a DPDK server panics if its client leaves early. */
void weft_memif_await_handshake(const struct weft_memif *memif);
