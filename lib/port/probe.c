/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds or probes the ethdev that a port names, takes ownership of it, and releases it. */
#include <sched.h>

#include <rte_bus.h>
#include <rte_devargs.h>

#include "port/internal.h"

static const struct weft_driver *driver_of(const struct weft_driver *const *drivers,
					   const char *pmd)
{
	for (; *drivers; drivers++) {
		if (!(*drivers)->pmds)
			return *drivers;
		for (const char *const *name = (*drivers)->pmds; *name; name++)
			if (strncmp(pmd, *name, strlen(*name)) == 0)
				return *drivers;
	}
	return NULL;
}

/* Before the probe, only a vdev's name or a PCI vendor ID hints at the driver. */
static const struct weft_driver *likely_driver(const struct weft_driver *const *drivers,
					       const struct weft_devargs *devargs)
{
	if (!devargs->pci)
		return driver_of(drivers, devargs->name);

	const unsigned vendor = weft_pci_attribute(devargs->name, "vendor");
	while (*drivers && (!vendor || (*drivers)->pci_vendor != vendor))
		drivers++;
	return *drivers;
}

/* With some PMDs, an ethdev's name differs from its device's name. */
static int find_ethdev(const char *name)
{
	struct rte_eth_dev_info info;
	uint16_t ethdev;

	if (rte_eth_dev_get_port_by_name(name, &ethdev) == 0)
		return ethdev;
	for (ethdev = 0; ethdev < RTE_MAX_ETHPORTS; ethdev++)
		if (rte_eth_dev_is_valid_port(ethdev) && rte_eth_dev_info_get(ethdev, &info) == 0 &&
		    strcmp(rte_dev_name(info.device), name) == 0)
			return ethdev;
	return -1;
}

/* Returns false unless it is a network device that the EAL was told to probe. */
static bool parse_given(const struct rte_devargs *given, struct weft_devargs *devargs)
{
	if (given->policy != RTE_DEV_ALLOWED || weft_devargs_parse(given->name, devargs, NULL) != 0)
		return false;
	snprintf(devargs->arguments, sizeof(devargs->arguments), "%s", given->args ?: "");
	return true;
}

static int fail_probe(const struct weft_devargs *devargs, const struct weft_driver *driver,
		      struct weft_error *error)
{
	const int status = weft_explain_probe(devargs, driver, error);

	weft_error_prefix(error, "cannot probe %s", devargs->name);
	return status;
}

static bool is_other_class(const char *address)
{
	const unsigned class = weft_pci_attribute(address, "class") >> 16;

	return class && class != 0x02;
}

void weft_port_remove_stale(const struct weft_driver *const *drivers, const char *device)
{
	struct weft_devargs devargs;

	if (weft_devargs_parse(device, &devargs, NULL) != 0)
		return;

	const struct weft_driver *driver = likely_driver(drivers, &devargs);
	if (driver && driver->remove_stale)
		driver->remove_stale(devargs.arguments);
}

int weft_port_check_eal(const struct weft_driver *const *drivers, const char *except,
			struct weft_error *error)
{
	struct weft_devargs devargs;

	for (const struct rte_devargs *given = rte_devargs_next(NULL, NULL); given;
	     given = rte_devargs_next(NULL, given)) {
		if (!parse_given(given, &devargs) || (except && strcmp(given->name, except) == 0) ||
		    (devargs.pci && is_other_class(devargs.name)))
			continue;
		if (find_ethdev(devargs.name) < 0)
			return fail_probe(&devargs, likely_driver(drivers, &devargs), error);
	}
	return 0;
}

/* A name without arguments takes those that the EAL was given, even if its probe failed. */
static void inherit_arguments(struct weft_devargs *devargs)
{
	struct weft_devargs other;

	for (const struct rte_devargs *given = rte_devargs_next(NULL, NULL);
	     given && !*devargs->arguments; given = rte_devargs_next(NULL, given))
		if (parse_given(given, &other) && strcmp(other.name, devargs->name) == 0)
			*devargs = other;
}

/* The EAL keeps the arguments of a failed probe, and the next attempt must not inherit them. */
static void forget_arguments(const char *name)
{
	for (struct rte_devargs *given = rte_devargs_next(NULL, NULL); given;
	     given = rte_devargs_next(NULL, given))
		if (strcmp(given->name, name) == 0 && given->args && *given->args)
			given->data[0] = '\0';
}

static int probe(struct weft_port *port, const struct weft_driver *const *drivers,
		 struct weft_devargs *devargs, struct weft_error *error)
{
	const struct weft_driver *driver = likely_driver(drivers, devargs);
	const bool own_arguments = *devargs->arguments;
	char text[sizeof(devargs->name) + sizeof(devargs->arguments)];

	inherit_arguments(devargs);
	if (driver && driver->remove_stale)
		driver->remove_stale(devargs->arguments);
	if (driver && driver->prepare) {
		const int status = driver->prepare(port, devargs->arguments, error);

		if (status) {
			weft_error_prefix(error, "cannot probe %s", devargs->name);
			return status;
		}
	}
	snprintf(text, sizeof(text), "%s,%s", devargs->name, devargs->arguments);

	const int failure = rte_dev_probe(text);
	const int ethdev = failure ? -1 : find_ethdev(devargs->name);
	if (ethdev < 0) {
		if (own_arguments)
			forget_arguments(devargs->name);
		/* mlx5 reports this too when it cannot reach its kernel driver. */
		if (failure == -ENOMEM && !(driver && driver->kernel_driver))
			return weft_fail(error, ENOMEM,
					 "cannot probe %s: DPDK is out of memory; reserve more "
					 "hugepages, or raise the EAL's -m",
					 devargs->name);
		return fail_probe(devargs, driver, error);
	}
	port->device->probed = true;
	return ethdev;
}

static int find_or_probe(struct weft_port *port, const struct weft_driver *const *drivers,
			 struct weft_devargs devargs, struct weft_error *error)
{
	if (devargs.number < 0) {
		const int ethdev = find_ethdev(devargs.name);

		return ethdev >= 0 ? ethdev : probe(port, drivers, &devargs, error);
	}
	if (!rte_eth_dev_is_valid_port(devargs.number))
		return weft_fail(error, ENODEV,
				 "DPDK has no port %d, having found %u; name devices with -a or "
				 "--vdev, and see `weft-setup status`",
				 devargs.number, rte_eth_dev_count_total());
	return devargs.number;
}

static int take_ownership(struct weft_port *port, struct weft_error *error)
{
	struct rte_eth_dev_owner owner;

	if (rte_eth_dev_owner_get(port->ethdev, &owner) == 0 && owner.id != RTE_ETH_DEV_NO_OWNER)
		return weft_fail(error, EBUSY, "%s already belongs to %s; a device serves one port",
				 port->device->name, owner.name);
	snprintf(owner.name, sizeof(owner.name), "port %s", port->config.name);
	if (rte_eth_dev_owner_new(&owner.id) != 0 ||
	    rte_eth_dev_owner_set(port->ethdev, &owner) != 0)
		return weft_fail(error, EBUSY, "%s has another owner", port->device->name);
	port->device->owner = owner.id;
	return 0;
}

static int check_applied(const struct weft_port *port, const char *arguments,
			 struct weft_error *error)
{
	if (port->device->probed || !*arguments ||
	    strcmp(arguments, weft_port_arguments(port)) == 0)
		return 0;
	return weft_fail(
		error, EEXIST,
		"the EAL has probed %s already, without '%s'; give those arguments to -a or "
		"--vdev, or name the device here alone",
		port->device->name, arguments);
}

/* This runs on the EAL's interrupt thread. */
static void on_device_event(const char *name, enum rte_dev_event_type event, void *context)
{
	struct weft_device *device = context;

	if (event == RTE_DEV_EVENT_REMOVE)
		__atomic_store_n(&device->removal_requested, true, __ATOMIC_RELAXED);
}

bool weft_port_removal_requested(const struct weft_port *port)
{
	return port->device && __atomic_load_n(&port->device->removal_requested, __ATOMIC_RELAXED);
}

static const char *device_of(const struct weft_port *port)
{
	return *port->eal_devargs ? port->eal_devargs : port->config.device;
}

bool weft_port_device_is_back(const struct weft_port *port)
{
	struct weft_devargs devargs;

	if (port->driver && port->driver->is_back)
		return weft_devargs_parse(device_of(port), &devargs, NULL) == 0 &&
		       port->driver->is_back(devargs.arguments);
	return weft_port_device_is_bound(port->config.device, port->driver);
}

int weft_device_acquire(struct weft_port *port, const struct weft_driver *const *drivers,
			struct weft_error *error)
{
	struct weft_device *device = port->device;
	struct weft_devargs devargs;
	const int ethdev = weft_devargs_parse(device_of(port), &devargs, error)
				   ?: find_or_probe(port, drivers, devargs, error);

	if (ethdev < 0)
		return ethdev;
	port->ethdev = ethdev;
	if (rte_eth_dev_get_name_by_port(ethdev, device->name) != 0 ||
	    rte_eth_dev_info_get(ethdev, &device->info) != 0 ||
	    rte_eth_macaddr_get(ethdev, (struct rte_ether_addr *)&device->mac) != 0)
		return weft_fail(error, EIO, "%s does not describe itself", port->config.device);
	port->driver = driver_of(drivers, device->info.driver_name);
	if (!port->driver)
		return weft_fail(error, ENOTSUP, "no driver serves %s", device->info.driver_name);
	if (port->driver->is_back && !*devargs.arguments)
		snprintf(port->eal_devargs, sizeof(port->eal_devargs), "%s,%s", device->name,
			 weft_port_arguments(port));

	const int status =
		take_ownership(port, error) ?: check_applied(port, devargs.arguments, error);
	if (!status && rte_dev_event_callback_register(rte_dev_name(device->info.device),
						       on_device_event, device) != 0)
		return weft_fail_memory(error, "a device's events");
	return status;
}

static bool has_ethdevs(const struct rte_device *parent)
{
	return rte_eth_find_next_of(0, parent) < RTE_MAX_ETHPORTS;
}

void weft_device_close(struct weft_port *port)
{
	const struct weft_device *device = port->device;
	struct rte_device *parent = device->info.device;

	weft_device_stop(port);
	if (!device->probed && (!device->pool || weft_port_has(port, WEFT_REUSABLE)))
		return;
	/* Only closing makes every PMD give its buffers back and forget their pool. */
	rte_eth_dev_close(port->ethdev);
	if (!has_ethdevs(parent))
		rte_dev_remove(parent);
}

void weft_device_release(struct weft_port *port)
{
	struct weft_device *device = port->device;
	struct rte_device *parent = device->info.device;

	if (!device->owner)
		return;
	while (rte_dev_event_callback_unregister(rte_dev_name(parent), on_device_event, device) ==
	       -EAGAIN)
		sched_yield();
	rte_eth_dev_owner_unset(port->ethdev, device->owner);
	if (port->driver->close)
		port->driver->close(port);
	else
		weft_device_close(port);
}

const char *weft_port_arguments(const struct weft_port *port)
{
	const struct rte_devargs *devargs = rte_dev_devargs(port->device->info.device);

	return devargs && devargs->args ? devargs->args : "";
}
