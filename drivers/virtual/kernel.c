/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/virtual/kernel.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <unistd.h>

int weft_kernel_ioctl(unsigned index, unsigned long command, struct ifreq *request)
{
	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq named = {.ifr_ifindex = index};
	int status;

	if (fd < 0)
		return -errno;
	status = ioctl(fd, SIOCGIFNAME, &named);
	memcpy(request->ifr_name, named.ifr_name, IFNAMSIZ);
	status = (status ?: ioctl(fd, command, request)) ? -errno : 0;
	close(fd);
	return status;
}

int weft_kernel_require(const char *arguments, const char *key, struct weft_error *error)
{
	char name[64];

	if (weft_argument_get(arguments, key, name, sizeof(name)) && !if_nametoindex(name))
		return weft_fail(
			error, ENODEV,
			"this network namespace has no interface '%s'; `ip link` lists them", name);
	return 0;
}

void weft_kernel_attach(struct weft_port *port, const char *key)
{
	char name[IFNAMSIZ];

	if (!weft_argument_get(weft_port_arguments(port), key, name, sizeof(name)))
		return;
	port->device->handle = if_nametoindex(name);
}

int weft_kernel_open(struct weft_port *port, struct weft_error *error)
{
	struct ifreq request = {0};

	weft_kernel_attach(port, "iface");
	if (weft_kernel_ioctl(port->device->handle, SIOCGIFFLAGS, &request) == 0 &&
	    !(request.ifr_flags & IFF_UP))
		weft_log(port->log, WEFT_LOG_WARNING,
			 "port %s: %s is down; run `ip link set %s up`", port->config.name,
			 request.ifr_name, request.ifr_name);
	return 0;
}

/* The kernel would discard longer frames, and the PMD would count them as sent. */
int weft_kernel_check_mtu(struct weft_port *port, uint16_t mtu, struct weft_error *error)
{
	struct ifreq request = {0};

	if (weft_kernel_ioctl(port->device->handle, SIOCGIFMTU, &request) != 0 ||
	    request.ifr_mtu >= mtu)
		return 0;
	return weft_fail(
		error, EINVAL,
		"%s has an MTU of %d; give the port `mtu %d`, or run `ip link set %s mtu %u`",
		request.ifr_name, request.ifr_mtu, request.ifr_mtu, request.ifr_name, mtu);
}

/*
 * These PMDs report the link as up whenever they are started. IFF_RUNNING can lag the carrier by a
 * second, but asking for the carrier takes the kernel's RTNL lock, so the flag is tried first.
 */
bool weft_kernel_link_up(const struct weft_port *port)
{
	const unsigned index = port->device->handle;
	struct ethtool_value carrier = {.cmd = ETHTOOL_GLINK};
	struct ifreq flags = {0}, ethtool = {.ifr_data = (void *)&carrier};

	if (!index)
		return true;
	if (weft_kernel_ioctl(index, SIOCGIFFLAGS, &flags) != 0 || !(flags.ifr_flags & IFF_UP))
		return false;
	return flags.ifr_flags & IFF_RUNNING ||
	       (weft_kernel_ioctl(index, SIOCETHTOOL, &ethtool) == 0 && carrier.data);
}

/* A socket is bound to an interface's index, and a new interface of the same name has another. */
bool weft_kernel_is_lost(struct weft_port *port)
{
	struct ifreq request = {0};

	return !port->link_up && port->device->handle &&
	       weft_kernel_ioctl(port->device->handle, SIOCGIFFLAGS, &request) == -ENODEV;
}

/* Until it is up, whoever made the interface may still be setting its address and MTU. */
bool weft_kernel_is_back(const char *arguments)
{
	struct ifreq request = {0};
	char name[IFNAMSIZ];

	return (weft_argument_get(arguments, "iface", name, sizeof(name)) ||
		weft_argument_get(arguments, "tx_iface", name, sizeof(name))) &&
	       weft_kernel_ioctl(if_nametoindex(name), SIOCGIFFLAGS, &request) == 0 &&
	       request.ifr_flags & IFF_UP;
}
