/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the file descriptors that a PMD has opened but does not tell of. */
#pragma once

/* Calls `visit` for each descriptor that the process has open. */
void weft_descriptors_walk(void (*visit)(int fd, void *context), void *context);

/* Returns an integer option of the level SOL_SOCKET, or -1 if `fd` is not a socket. */
int weft_socket_option(int fd, int option);
