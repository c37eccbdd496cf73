/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/virtual/descriptors.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <sys/socket.h>

void weft_descriptors_walk(void (*visit)(int fd, void *context), void *context)
{
	DIR *folder = opendir("/proc/self/fd");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (isdigit((unsigned char)*entry->d_name))
			visit(strtol(entry->d_name, NULL, 10), context);
	closedir(folder);
}

int weft_socket_option(int fd, int option)
{
	int value;
	socklen_t size = sizeof(value);

	return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 ? value : -1;
}
