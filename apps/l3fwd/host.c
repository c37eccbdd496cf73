/* SPDX-License-Identifier: BSD-3-Clause */
#include "host.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_log.h>
#include <rte_pci.h>

#define ALLOW "--allow="

/* The protocol of sd_notify(3) is one datagram, which is not worth a library. */
void host_notify(const char *state)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	if (!path || !*path || strlen(path) >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, strlen(path));
	if (*path == '@')
		address.sun_path[0] = 0;

	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
			     offsetof(struct sockaddr_un, sun_path) + strlen(path)) < 0)
		warn("cannot tell the service manager '%s' at %s", state, path);
	if (fd >= 0)
		close(fd);
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool chooses_devices(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (starts_with(argv[i], "-a") || starts_with(argv[i], "--allow") ||
		    starts_with(argv[i], "-b") || starts_with(argv[i], "--block"))
			return true;
	return false;
}

struct allowed {
	char options[WEFT_MAX_PORTS][sizeof(ALLOW) + PCI_PRI_STR_SIZE];
	int count;
};

/*
 * Kubernetes' SR-IOV plugin also sets PCIDEVICE_<RESOURCE>_INFO. That holds JSON, and is skipped.
 */
static void allow_list(struct allowed *allowed, const char *list)
{
	while (*list && allowed->count < WEFT_MAX_PORTS) {
		char *option = allowed->options[allowed->count];
		const int length = (int)strcspn(list, ",");
		struct rte_pci_addr address;

		snprintf(option, sizeof(allowed->options[0]), ALLOW "%.*s", length, list);
		if (rte_pci_addr_parse(option + strlen(ALLOW), &address) != 0)
			return;
		allowed->count++;
		list += length + (list[length] == ',');
	}
}

int host_eal_init(int argc, char **argv, bool probe_all, struct weft_error *error)
{
	struct allowed allowed = {.count = 0};

	if (probe_all && !chooses_devices(argc, argv))
		for (char **variable = environ; *variable; variable++)
			if (starts_with(*variable, "PCIDEVICE_") && strchr(*variable, '='))
				allow_list(&allowed, strchr(*variable, '=') + 1);

	char **all = calloc(argc + allowed.count + 1, sizeof(*all));
	if (!all)
		err(EXIT_FAILURE, "cannot start the EAL");
	memcpy(all, argv, argc * sizeof(*all));
	for (int i = 0; i < allowed.count; i++)
		all[argc + i] = allowed.options[i];

	const int status = weft_eal_init(argc + allowed.count, all, probe_all, error);
	free(all);
	/* rte_ip_frag logs its routine messages under USER1. */
	rte_log_set_level(RTE_LOGTYPE_USER1, RTE_LOG_NOTICE);
	return status;
}
