/* SPDX-License-Identifier: BSD-3-Clause */
/* Explains a failed probe. DPDK returns little more than -1, so this tries the usual causes. */
#include <limits.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_devargs.h>

#include "base/bits.h"
#include "port/internal.h"

struct path {
	char s[PATH_MAX];
};

static struct path pci_path(const char *address, const char *entry)
{
	struct path path;

	/* The EAL honours the same variable. */
	snprintf(path.s, sizeof(path.s), "%s/%s/%s",
		 getenv("SYSFS_PCI_DEVICES") ?: "/sys/bus/pci/devices", address, entry);
	return path;
}

unsigned weft_pci_attribute(const char *address, const char *attribute)
{
	FILE *file = fopen(pci_path(address, attribute).s, "re");
	char text[16];

	if (!file)
		return 0;

	const unsigned value = fgets(text, sizeof(text), file) ? strtoul(text, NULL, 16) : 0;
	fclose(file);
	return value;
}

/* Returns the last component of a symbolic link's target, or "". */
static const char *pci_link(const char *address, const char *entry, struct path *target)
{
	const ssize_t length = readlink(pci_path(address, entry).s, target->s, PATH_MAX - 1);

	target->s[RTE_MAX(length, 0)] = '\0';
	return basename(target->s);
}

bool weft_port_device_is_bound(const char *device, const struct weft_driver *driver)
{
	const char *wanted = driver && driver->kernel_driver ? driver->kernel_driver : "vfio-pci";
	struct weft_devargs devargs;
	struct path target;

	return weft_devargs_parse(device, &devargs, NULL) == 0 && devargs.pci &&
	       strcmp(pci_link(devargs.name, "driver", &target), wanted) == 0;
}

static bool is_capable(unsigned capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	return syscall(SYS_capget, &header, data) != 0 ||
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

int weft_check_capabilities(const struct weft_driver *driver, struct weft_error *error)
{
	static const char *const names[64] = {
		[CAP_NET_ADMIN] = "CAP_NET_ADMIN",
		[CAP_NET_RAW] = "CAP_NET_RAW",
		[CAP_IPC_LOCK] = "CAP_IPC_LOCK",
		[CAP_SYS_ADMIN] = "CAP_SYS_ADMIN",
	};

	weft_for_each_bit(capability, driver->capabilities)
		if (!is_capable(capability))
			return weft_fail(error, EPERM,
					 "no permission: %s needs %s; run as root, or grant it",
					 driver->name, names[capability]);
	return 0;
}

static int check_vfio(const char *address, struct weft_error *error)
{
	struct path target, group;
	const char *number = pci_link(address, "iommu_group", &target);
	struct rlimit locked;

	if (!*number)
		return weft_fail(
			error, ENODEV,
			"it is in no IOMMU group; turn the IOMMU on (see weft-setup check)");
	snprintf(group.s, sizeof(group.s), "/dev/vfio/%s", number);
	if (access(group.s, R_OK | W_OK) != 0 && errno == EACCES)
		return weft_fail(error, EACCES,
				 "no permission to open %s; run as root, or chown it to this user",
				 group.s);
	if (!is_capable(CAP_IPC_LOCK) && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
	    locked.rlim_cur < rte_eal_get_physmem_size())
		return weft_fail(error, EPERM,
				 "VFIO may lock only %ju KiB of memory; raise `ulimit -l`",
				 (uintmax_t)locked.rlim_cur >> 10);
	return 0;
}

static int check_pci(const char *address, const struct weft_driver *driver,
		     struct weft_error *error)
{
	struct path target;

	if (!rte_eal_has_pci())
		return weft_fail(error, ENODEV, "the EAL was given --no-pci; leave that out");
	if (access(pci_path(address, "").s, F_OK) != 0)
		return weft_fail(error, ENODEV,
				 "there is no such PCI device; `weft-setup status` lists the NICs");
	if (weft_pci_attribute(address, "class") >> 16 != 0x02)
		return weft_fail(error, ENODEV,
				 "it is not a network device; `weft-setup status` lists the NICs");

	const char *bound = pci_link(address, "driver", &target);
	if (driver && driver->kernel_driver) {
		if (strcmp(bound, driver->kernel_driver) == 0)
			return 0;
		return weft_fail(
			error, ENODEV,
			"it is bound to %s, but its PMD needs %s; run `weft-setup unbind %s`",
			*bound ? bound : "no driver", driver->kernel_driver, address);
	}
	if (strcmp(bound, "vfio-pci") == 0)
		return check_vfio(address, error);
	if (strstr(bound, "uio"))
		return 0;
	return weft_fail(error, ENODEV, "it is bound to %s, not vfio-pci; run `weft-setup bind %s`",
			 *bound ? bound : "no driver", address);
}

static int check_vdev(const char *name, struct weft_error *error)
{
	struct rte_devargs parsed = {0};

	if (rte_devargs_parse(&parsed, name) != 0)
		return weft_fail(error, ENODEV,
				 "DPDK has no driver of that name; check the spelling, and that "
				 "its librte-net package is installed");
	rte_devargs_reset(&parsed);
	return 0;
}

int weft_explain_probe(const struct weft_devargs *devargs, const struct weft_driver *driver,
		       struct weft_error *error)
{
	int status = devargs->pci ? check_pci(devargs->name, driver, error)
				  : check_vdev(devargs->name, error);

	if (!status && driver)
		status = weft_arguments_check(devargs->arguments, driver->arguments, error)
				 ?: weft_check_capabilities(driver, error);
	const char *cure = driver ? driver->probe_cure : NULL;

	if (!status && devargs->pci)
		status = weft_fail(error, EIO,
				   "no PMD took this %04x:%04x; DPDK's log above and "
				   "`weft-setup check` tell more%s%s",
				   weft_pci_attribute(devargs->name, "vendor"),
				   weft_pci_attribute(devargs->name, "device"), cure ? "; " : "",
				   cure ?: "");
	if (status)
		return status;
	return weft_fail(
		error, EIO,
		"its PMD refused '%s'; check the names and values, and DPDK's log above%s%s",
		devargs->arguments, cure ? "; " : "", cure ?: "");
}
