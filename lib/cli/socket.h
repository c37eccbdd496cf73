/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The control socket's protocol. A connection is one file of commands, which may open with
 *
 *	session [json] [folder PATH] [file NAME]
 *
 * Each answer comes back as its command ends, or line by line if the command streams. After the
 * last command, or the first that fails, comes a NUL byte and "ok\n" or "error ERRNO MESSAGE\n".
 * So a client never waits between commands.
 */
#pragma once

#include <sys/un.h>

#include "cli/control.h"

/* A NULL `path` stands for the default one. */
int weft_socket_address(const char *path, struct sockaddr_un *address, struct weft_error *error);

/* Stops serving, and removes the socket. */
void weft_socket_close(struct weft_control *control);
