/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/server.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread.h"
#include "base/time.h"

#define SEND_TIMEOUT_MS 60000
#define LINGER_MS 1000
#define IDLE_LIMIT_MS 200 /* a client that is idle for longer may be evicted to make room */

struct weft_client {
	struct weft_server *server; /* NULL if the slot is free */
	int fd;
	pthread_t thread;
	bool send_failed;
	_Atomic uint64_t waiting_since_ms; /* 0 unless its thread waits for the socket */
	atomic_bool waiting_to_send, evicted, done;
};

struct weft_server {
	int fd, wake;
	weft_serve *serve;
	void *context;
	pthread_t thread;
	atomic_bool stopping;
	struct weft_client clients[WEFT_MAX_CLIENTS];
};

/* Returns whether the socket became ready in time. */
static bool await(struct weft_client *client, short event, uint64_t deadline_ms)
{
	const uint64_t now = weft_now_ms();
	struct pollfd socket = {client->fd, event};

	if (deadline_ms && deadline_ms <= now)
		return false;
	client->waiting_to_send = event == POLLOUT;
	client->waiting_since_ms = now;
	const int ready =
		TEMP_FAILURE_RETRY(poll(&socket, 1, deadline_ms ? (int)(deadline_ms - now) : -1));
	client->waiting_since_ms = 0;
	return ready > 0;
}

ssize_t weft_client_receive(struct weft_client *client, char *to, size_t size, uint64_t deadline_ms,
			    struct weft_error *error)
{
	if (!await(client, POLLIN, deadline_ms))
		return weft_fail(error, ETIMEDOUT,
				 "the request is too slow; expected a whole line within %d seconds",
				 WEFT_REQUEST_TIMEOUT_MS / 1000);
	if (client->evicted)
		return weft_fail(
			error, EBUSY,
			"there are more than %d clients, and this one was idle the longest",
			WEFT_MAX_CLIENTS);

	const ssize_t count = recv(client->fd, to, size, MSG_DONTWAIT);
	return count < 0 ? weft_fail(error, errno, "cannot receive: %m") : count;
}

/*
 * Waits for `event`, and returns whether the client is still connected. One that has only closed
 * its sending side gives POLLRDHUP, and not yet POLLHUP.
 */
static bool stays(const struct weft_client *client, short event, const struct timespec *timeout)
{
	struct pollfd socket = {client->fd, event};

	return !client->send_failed && TEMP_FAILURE_RETRY(ppoll(&socket, 1, timeout, NULL)) >= 0 &&
	       !(socket.revents & ~event);
}

bool weft_client_sleep(struct weft_client *client, uint64_t us)
{
	return stays(client, 0, &(struct timespec){(time_t)(us / 1000000), us % 1000000 * 1000});
}

bool weft_client_await_room(struct weft_client *client)
{
	return stays(client, POLLOUT, NULL);
}

bool weft_client_has_ended(const struct weft_client *client)
{
	return poll(&(struct pollfd){client->fd, POLLRDHUP}, 1, 0) > 0;
}

static ssize_t send_all(void *cookie, const char *from, size_t size)
{
	struct weft_client *client = cookie;

	for (size_t left = size; left && !client->send_failed;) {
		const ssize_t count =
			send(client->fd, from + size - left, left, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (count >= 0)
			left -= count;
		else if (errno != EAGAIN ||
			 !await(client, POLLOUT, weft_now_ms() + SEND_TIMEOUT_MS))
			client->send_failed = true;
	}
	return client->send_failed ? 0 : (ssize_t)size;
}

static void *run_client(void *argument)
{
	struct weft_client *client = argument;
	struct weft_server *server = client->server;
	FILE *output = fopencookie(client, "w", (cookie_io_functions_t){.write = send_all});
	char unwanted[4096];

	if (output) {
		server->serve(client, output, server->context);
		fclose(output);
	}

	/* Let a refused client finish sending, or it would see a reset and not the reason. */
	shutdown(client->fd, SHUT_WR);
	const uint64_t deadline = weft_now_ms() + LINGER_MS;
	while (weft_client_receive(client, unwanted, sizeof(unwanted), deadline, NULL) > 0)
		;
	client->done = true;
	eventfd_write(server->wake, 1);
	return NULL;
}

static void reap(struct weft_client *client)
{
	pthread_join(client->thread, NULL);
	close(client->fd);
	client->server = NULL;
}

/* Joins the threads of clients that are done. Returns a free slot, or NULL. */
static struct weft_client *find_slot(struct weft_server *server)
{
	struct weft_client *slot = NULL;

	for (struct weft_client *c = server->clients; c < server->clients + WEFT_MAX_CLIENTS; c++) {
		if (c->server && c->done)
			reap(c);
		if (!c->server)
			slot = c;
	}
	return slot;
}

/* Disconnects the client that has been idle longest. It is told why, if it is still reading. */
static void evict(struct weft_server *server)
{
	uint64_t earliest = weft_now_ms() - IDLE_LIMIT_MS;
	struct weft_client *idlest = NULL;

	for (struct weft_client *c = server->clients; c < server->clients + WEFT_MAX_CLIENTS; c++) {
		const uint64_t since = c->waiting_since_ms;

		if (c->evicted && c->waiting_to_send)
			shutdown(c->fd, SHUT_RDWR);
		if (!c->evicted && since && since < earliest) {
			earliest = since;
			idlest = c;
		}
	}
	if (idlest) {
		idlest->evicted = true;
		shutdown(idlest->fd, SHUT_RD);
	}
}

static bool admit(struct weft_server *server, struct weft_client *slot)
{
	const int fd = accept4(server->fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		return false;
	*slot = (struct weft_client){.server = server, .fd = fd};
	/* The new thread inherits this thread's name, CPUs and blocked signals. */
	if (pthread_create(&slot->thread, NULL, run_client, slot) == 0)
		return true;
	close(fd);
	slot->server = NULL;
	return false;
}

static void *run_server(void *argument)
{
	struct weft_server *server = argument;

	while (!server->stopping) {
		struct pollfd fds[] = {{server->wake, POLLIN}, {server->fd, POLLIN}};
		eventfd_t wakes;

		poll(fds, 2, -1);
		eventfd_read(server->wake, &wakes);

		struct weft_client *slot = find_slot(server);
		if (!fds[1].revents || (slot && admit(server, slot)) || server->stopping)
			continue;
		if (!slot)
			evict(server);
		poll(fds, 1, IDLE_LIMIT_MS / 10);
	}
	for (struct weft_client *c = server->clients; c < server->clients + WEFT_MAX_CLIENTS; c++) {
		if (c->server) {
			shutdown(c->fd, SHUT_RDWR);
			reap(c);
		}
	}
	return NULL;
}

struct weft_server *weft_server_create(int fd, weft_serve *serve, void *context,
				       struct weft_error *error)
{
	struct weft_server *server = calloc(1, sizeof(*server));
	const int wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (!server || wake < 0 || listen(fd, SOMAXCONN) != 0) {
		weft_error_set(error, -errno, "cannot listen: %m");
	} else {
		*server = (struct weft_server){fd, wake, serve, context};
		if (weft_thread_start(&server->thread, "weft-server", run_server, server, error) ==
		    0)
			return server;
	}
	if (wake >= 0)
		close(wake);
	close(fd);
	free(server);
	return NULL;
}

void weft_server_destroy(struct weft_server *server)
{
	if (!server)
		return;
	server->stopping = true;
	eventfd_write(server->wake, 1);
	pthread_join(server->thread, NULL);
	close(server->wake);
	close(server->fd);
	free(server);
}
