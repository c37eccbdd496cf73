/* SPDX-License-Identifier: BSD-3-Clause */
/* The Unix sockets on which vhost-user and memif peers meet. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "port/driver.h"

#define WEFT_UNIX_NAME_SIZE sizeof(((struct sockaddr_un *)0)->sun_path)

struct weft_unix_address {
	union {
		struct sockaddr any;
		struct sockaddr_un un;
	};
	socklen_t size;
};

struct weft_unix_address weft_unix_address(const char *name, bool abstract);

/* Says whether a process has a socket of this name. That process notices nothing. */
bool weft_unix_in_use(const char *name, bool abstract);
/* Removes the file if it is a socket that no process has open any more. */
void weft_unix_remove_stale(const char *path);
/* Fails with the reason unless the path is free for a new socket. */
int weft_unix_check_free(const char *path, struct weft_error *error);
