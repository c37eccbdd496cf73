/* SPDX-License-Identifier: BSD-3-Clause */
/* Serves a listening socket with a thread for each client, so that none can hold up another. */
#pragma once

#include <stdio.h>

#include <weft/control.h>

#define WEFT_REQUEST_TIMEOUT_MS 10000 /* the time that a client has to finish a request */

struct weft_server;
struct weft_client;

/* `output` goes to the client, and is flushed on return. */
typedef void weft_serve(struct weft_client *client, FILE *output, void *context);

/* Listens on the bound socket `fd`, and takes it over even on failure. */
struct weft_server *weft_server_create(int fd, weft_serve *serve, void *context,
				       struct weft_error *error);
/* Cuts the clients off, and waits for their threads. NULL is allowed. */
void weft_server_destroy(struct weft_server *server);

/* Works as read(), but fails at `deadline_ms` unless that is 0, and when the client is evicted. */
ssize_t weft_client_receive(struct weft_client *client, char *to, size_t size, uint64_t deadline_ms,
			    struct weft_error *error);

/*
 * These wait for a time, and for room to send a line. They return false as soon as the client has
 * closed its socket or is being cut off. A client that waits here is not idle, and is not evicted.
 */
bool weft_client_sleep(struct weft_client *client, uint64_t us);
bool weft_client_await_room(struct weft_client *client);

/* Returns whether the client has closed its sending side. */
bool weft_client_has_ended(const struct weft_client *client);
