/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The PMD never closes a server's listening socket, nor withdraws it from the EAL's interrupt
 * thread. Nobody else can withdraw it, and the EAL panics if that descriptor is closed. So when the
 * last server goes, a descriptor that is never readable takes the socket's place, and a placeholder
 * device keeps the PMD's record of it valid. The next server on that address uses both again.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_devargs.h>

#include "drivers/virtual/memif.h"

/* A placeholder's name ends in the number of the descriptor that it stands for. */
#define PLACEHOLDER "net_memif_idle"
#define MOST_PLACEHOLDERS 4 /* Each takes one of DPDK's port numbers. */

/* This sums up the memif servers of this process, as they concern one socket. */
struct servers {
	unsigned count; /* This many servers, other than a placeholder, use the socket. */
	bool same_id;
	struct rte_device *placeholder; /* It is the socket's own placeholder, or NULL. */
	unsigned other_placeholders;
	struct rte_device *other_placeholder;
};

static struct servers find_servers(const struct weft_memif_socket *socket)
{
	struct servers found = {0};
	struct rte_eth_dev_info info;

	for (uint16_t ethdev = 0; ethdev < RTE_MAX_ETHPORTS; ethdev++) {
		if (!rte_eth_dev_is_valid_port(ethdev) ||
		    rte_eth_dev_info_get(ethdev, &info) != 0 ||
		    strcmp(info.driver_name, "net_memif") != 0)
			continue;

		const struct weft_memif_socket other =
			weft_memif_socket_of(rte_dev_devargs(info.device)->args ?: "");
		const bool same = other.server && strcmp(other.name, socket->name) == 0;

		if (strncmp(rte_dev_name(info.device), PLACEHOLDER, strlen(PLACEHOLDER)) != 0) {
			found.count += same;
			found.same_id |= same && other.id == socket->id;
		} else if (same) {
			found.placeholder = info.device;
		} else {
			found.other_placeholders++;
			found.other_placeholder = info.device;
		}
	}
	return found;
}

/* Returns a socket that is bound as the PMD binds its own, or a negative errno value. */
static int bind_socket(const struct weft_memif_socket *memif, struct weft_error *error)
{
	const struct weft_unix_address address = weft_unix_address(memif->name, memif->abstract);
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
	    bind(fd, &address.any, address.size) == 0)
		return fd;

	const int status =
		errno == EADDRINUSE
			? weft_fail(error, EADDRINUSE,
				    "%s is in use by a running process; end that, or give another "
				    "socket",
				    memif->name)
			: weft_fail(error, errno, "cannot listen on %s: %m", memif->name);
	if (fd >= 0)
		close(fd);
	return status;
}

/* A probe that fails at the socket keeps the device's name taken for good, so it must not fail. */
int weft_memif_check_server(const struct weft_memif_socket *socket, struct weft_error *error)
{
	const struct servers servers = find_servers(socket);

	if (servers.same_id)
		return weft_fail(error, EADDRINUSE,
				 "another port serves id %u on %s; give another id or socket",
				 socket->id, socket->name);
	if (servers.count)
		return 0;

	const int fd = (socket->abstract ? 0 : weft_unix_check_free(socket->name, error))
			       ?: bind_socket(socket, error);
	if (fd < 0)
		return fd;
	close(fd);
	if (!socket->abstract)
		unlink(socket->name);
	return 0;
}

static void replace_descriptor(void *context)
{
	const int *fds = context;

	dup3(fds[0], fds[1], O_CLOEXEC);
}

/*
 * If a client leaves before the PMD has greeted it, the PMD closes the connection but leaves it
 * registered, and the EAL would panic. This runs right after each accept. It takes the lowest free
 * descriptors, for another thread may just have closed some, and keeps any that the EAL is
 * watching.
 */
static void after_accept(void *unused)
{
	int unwatched[8];
	unsigned count = 0;

	for (unsigned n = 0; n < RTE_DIM(unwatched); n++) {
		const int fd = eventfd(0, EFD_CLOEXEC);
		struct rte_intr_handle *handle = weft_interrupt_handle(fd);

		if (fd >= 0 &&
		    (!handle || rte_intr_callback_unregister(handle, after_accept, NULL) < 0))
			unwatched[count++] = fd;
		rte_intr_instance_free(handle);
	}
	while (count)
		close(unwatched[--count]);
}

static int guard_listener(const struct weft_memif_socket *socket)
{
	struct rte_intr_handle *handle = weft_interrupt_handle(weft_memif_find(socket, true));

	/* Another server on this socket may have registered it already. */
	if (handle && rte_intr_callback_unregister_sync(handle, after_accept, NULL) >= 0)
		rte_intr_callback_register(handle, after_accept, NULL);
	rte_intr_instance_free(handle);
	return 0;
}

int weft_memif_start_listening(const struct weft_memif_socket *socket, struct weft_error *error)
{
	struct rte_device *placeholder = find_servers(socket).placeholder;

	if (!placeholder)
		return guard_listener(socket);

	int fds[2] = {bind_socket(socket, error),
		      strtol(rte_dev_name(placeholder) + strlen(PLACEHOLDER), NULL, 10)};
	if (fds[0] < 0)
		return fds[0];

	const bool listens =
		listen(fds[0], 1) == 0 && weft_on_interrupt_thread(replace_descriptor, fds);
	close(fds[0]);
	if (!listens)
		return weft_fail(error, EMFILE, "cannot listen on %s; raise `ulimit -n`",
				 socket->name);
	rte_dev_remove(placeholder);
	return 0;
}

static void silence_listener(void *fd)
{
	weft_memif_silence(*(int *)fd);
}

void weft_memif_stop_listening(const struct weft_memif_socket *socket)
{
	const struct servers servers = find_servers(socket);
	int fd = weft_memif_find(socket, true);
	char devargs[WEFT_ARGUMENTS_SIZE];

	if (servers.count > 1 || servers.placeholder || fd < 0 ||
	    !weft_on_interrupt_thread(silence_listener, &fd))
		return;
	if (servers.other_placeholders >= MOST_PLACEHOLDERS)
		rte_dev_remove(servers.other_placeholder);
	/* It is declared abstract, so that its removal cannot unlink another process's file. */
	snprintf(devargs, sizeof(devargs),
		 PLACEHOLDER "%d,role=server,id=%u,socket=%s,socket-abstract=yes", fd, UINT32_MAX,
		 socket->name);
	if (rte_dev_probe(devargs) == 0 && !socket->abstract)
		unlink(socket->name);
}
