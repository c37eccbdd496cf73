/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the control sockets of DPDK's memif PMD. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "drivers/virtual/descriptors.h"
#include "drivers/virtual/memif.h"

struct weft_memif_socket weft_memif_socket_of(const char *arguments)
{
	struct weft_memif_socket socket = {.name = "/run/memif.sock"};
	char role[16] = "", abstract[8] = "yes", id[16] = "0";

	weft_argument_get(arguments, "socket", socket.name, sizeof(socket.name));
	weft_argument_get(arguments, "socket-abstract", abstract, sizeof(abstract));
	weft_argument_get(arguments, "role", role, sizeof(role));
	weft_argument_get(arguments, "id", id, sizeof(id));
	socket.abstract = strstr(abstract, "yes");
	socket.server = strstr(role, "server") || strstr(role, "master");
	socket.id = strtoul(id, NULL, 10);
	return socket;
}

struct socket_search {
	struct weft_unix_address address;
	bool server, listening;
	unsigned matches;
	int fd;
};

static void match_socket(int fd, void *context)
{
	struct socket_search *search = context;
	struct weft_unix_address address = {.size = sizeof(address.un)};

	if (weft_socket_option(fd, SO_TYPE) != SOCK_SEQPACKET ||
	    weft_socket_option(fd, SO_ACCEPTCONN) != search->listening ||
	    fcntl(fd, F_GETFL) & O_NONBLOCK)
		return;
	if ((search->server ? getsockname(fd, &address.any, &address.size)
			    : getpeername(fd, &address.any, &address.size)) == 0 &&
	    address.size == search->address.size &&
	    memcmp(&address.un, &search->address.un, address.size) == 0) {
		search->matches++;
		search->fd = fd;
	}
}

int weft_memif_find(const struct weft_memif_socket *socket, bool listening)
{
	struct socket_search search = {weft_unix_address(socket->name, socket->abstract),
				       socket->server, listening};

	weft_descriptors_walk(match_socket, &search);
	return search.matches == 1 ? search.fd : -1;
}

bool weft_memif_silence(int fd)
{
	const int quiet = eventfd(0, EFD_CLOEXEC);

	if (quiet < 0)
		return false;
	dup3(quiet, fd, O_CLOEXEC);
	close(quiet);
	return true;
}
