/* SPDX-License-Identifier: BSD-3-Clause */
/* Starting the EAL for an application. */
#include <stdlib.h>

#include <rte_eal.h>
#include <rte_errno.h>

#include "core/core.h"
#include "drivers/drivers.h"
#include "port/port.h"

/* An allow-list must name something, or the EAL probes all. No machine has this address. */
#define NO_DEVICE "ffff:ff:1f.7"

static bool selects_devices(const char *argument)
{
	static const char *const options[] = {"-a", "--allow", "-b", "--block"};

	for (unsigned n = 0; n < RTE_DIM(options); n++)
		if (strncmp(argument, options[n], strlen(options[n])) == 0)
			return true;
	return strcmp(argument, "--no-pci") == 0;
}

/* The EAL probes each --vdev as it starts, and would fail at a socket file that is left over. */
static void remove_stale(const char *previous, const char *argument)
{
	if (strcmp(previous, "--vdev") == 0)
		weft_port_remove_stale(weft_drivers, argument);
	else if (strncmp(argument, "--vdev=", 7) == 0)
		weft_port_remove_stale(weft_drivers, argument + 7);
}

static const char *cure_for(int errnum)
{
	switch (errnum) {
	case EINVAL:
		return "check the options before `--`";
	case EALREADY:
		return "it starts once a process";
	default:
		return "see its messages; without hugepages, give `--no-huge -m 512` before `--`";
	}
}

int weft_eal_init(int argc, char *const argv[], bool probe_all, struct weft_error *error)
{
	char allow_none[] = "--allow=" NO_DEVICE;
	bool selected = probe_all;
	int count = 1;

	if (argc < 1)
		return weft_fail(error, EINVAL,
				 "the EAL's arguments begin with the program's name");

	/* The arguments are copied, because the EAL reorders them. */
	char **arguments = calloc(argc + 2, sizeof(*arguments));
	if (!arguments)
		return weft_fail_memory(error, "the EAL's arguments");
	arguments[0] = argv[0];
	/* The EAL stops reading at "--", and would miss an allow-list behind it. */
	for (; count < argc && strcmp(argv[count], "--") != 0; count++) {
		remove_stale(argv[count - 1], argv[count]);
		arguments[count] = argv[count];
		selected |= selects_devices(argv[count]);
	}
	if (!selected)
		arguments[count++] = allow_none;

	const int failure = rte_eal_init(count, arguments) >= 0 ? 0
			    : rte_errno				? rte_errno
								: EINVAL;
	free(arguments);
	if (failure)
		return weft_fail(error, failure, "DPDK's EAL did not start (%s); %s",
				 rte_strerror(failure), cure_for(failure));
	return weft_port_check_eal(weft_drivers, selected ? NULL : NO_DEVICE, error);
}
