/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/virtual/unix.h"

#include <sys/stat.h>
#include <unistd.h>

#include <rte_string_fns.h>

struct weft_unix_address weft_unix_address(const char *name, bool abstract)
{
	struct weft_unix_address address = {.un.sun_family = AF_UNIX};
	char *text = address.un.sun_path + abstract;

	/* A path is followed by a NUL, and an abstract name is preceded by one. */
	rte_strlcpy(text, name, WEFT_UNIX_NAME_SIZE - abstract);
	address.size = offsetof(struct sockaddr_un, sun_path) + strlen(text) + 1;
	return address;
}

/*
 * Returns the errno of connecting a datagram socket. Linux gives EPROTOTYPE if a socket of another
 * type is bound to the file, and ECONNREFUSED if none is, whatever its network namespace.
 */
static int try_datagram(const char *path)
{
	const struct weft_unix_address address = weft_unix_address(path, false);
	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return errno;

	const int result = connect(fd, &address.any, address.size) == 0 ? 0 : errno;
	close(fd);
	return result;
}

static bool abstract_in_use(const char *name)
{
	FILE *sockets = fopen("/proc/thread-self/net/unix", "re");
	char line[256], ending[WEFT_UNIX_NAME_SIZE + 4];
	bool found = false;

	if (!sockets)
		return false;
	snprintf(ending, sizeof(ending), " @%s\n", name);
	while (!found && fgets(line, sizeof(line), sockets))
		found = strstr(line, ending);
	fclose(sockets);
	return found;
}

bool weft_unix_in_use(const char *name, bool abstract)
{
	if (abstract)
		return abstract_in_use(name);

	const int result = try_datagram(name);
	return result == 0 || result == EPROTOTYPE;
}

void weft_unix_remove_stale(const char *path)
{
	struct stat file;

	if (lstat(path, &file) == 0 && S_ISSOCK(file.st_mode) && try_datagram(path) == ECONNREFUSED)
		unlink(path);
}

int weft_unix_check_free(const char *path, struct weft_error *error)
{
	struct stat file;

	if (lstat(path, &file) != 0)
		return 0;
	if (!S_ISSOCK(file.st_mode))
		return weft_fail(error, EEXIST, "%s is not a socket; expected another path", path);
	if (weft_unix_in_use(path, false))
		return weft_fail(
			error, EADDRINUSE,
			"%s is in use by a running process; end that, or give another path", path);
	return weft_fail(error, EACCES, "no permission to replace %s; remove it", path);
}
