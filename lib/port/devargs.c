/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses and edits devargs, the text that names a device. None of this needs the EAL. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

#include <rte_pci.h>

#include "port/internal.h"

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static bool is_vdev_name(const char *name)
{
	return (strncmp(name, "net_", 4) == 0 || strncmp(name, "eth_", 4) == 0 ||
		strncmp(name, "virtio_user", 11) == 0) &&
	       isalpha((unsigned char)name[4]);
}

int weft_devargs_parse(const char *device, struct weft_devargs *devargs, struct weft_error *error)
{
	const char *name = after_prefix(after_prefix(device, "pci:"), "vdev:");
	const size_t length = strcspn(name, ",");
	struct rte_pci_addr address;

	*devargs = (struct weft_devargs){.number = -1};
	if (length >= sizeof(devargs->name))
		return weft_fail(error, EINVAL, "device name '%.*s' is longer than %zu characters",
				 (int)length, name, sizeof(devargs->name) - 1);
	memcpy(devargs->name, name, length);
	if (name[length])
		snprintf(devargs->arguments, sizeof(devargs->arguments), "%s", name + length + 1);

	if (*device && !device[strspn(device, "0123456789")]) {
		if (length > 5 || strtol(device, NULL, 10) >= RTE_MAX_ETHPORTS)
			return weft_fail(error, EINVAL, "there is no port %s; expected 0 to %d",
					 device, RTE_MAX_ETHPORTS - 1);
		devargs->number = strtol(device, NULL, 10);
	} else if (rte_pci_addr_parse(devargs->name, &address) == 0 && address.devid < 32 &&
		   address.function < 8) {
		devargs->pci = true;
		rte_pci_device_name(&address, devargs->name, sizeof(devargs->name));
	} else if (!is_vdev_name(devargs->name)) {
		return weft_fail(error, EINVAL,
				 "'%s' is not a device; expected a PCI address (0000:03:00.0), "
				 "or devargs (net_tap0,iface=h0 or net_af_packet0,iface=veth0)",
				 device);
	}
	return 0;
}

int weft_port_check_device(const char *device, struct weft_error *error)
{
	struct weft_devargs devargs;

	return weft_devargs_parse(device, &devargs, error);
}

static const char *next_argument(const char *at)
{
	at += strcspn(at, ",");
	return *at ? at + 1 : at;
}

static bool has_key(const char *argument, const char *key)
{
	const size_t length = strcspn(key, "=");

	return strcspn(argument, "=,") == length && strncmp(argument, key, length) == 0;
}

bool weft_argument_get(const char *arguments, const char *key, char *value, size_t size)
{
	for (const char *at = arguments; *at; at = next_argument(at)) {
		if (!has_key(at, key))
			continue;
		at += strcspn(at, "=,");
		at += *at == '=';
		snprintf(value, size, "%.*s", (int)strcspn(at, ","), at);
		return true;
	}
	return false;
}

void weft_argument_default(char *arguments, const char *format, ...)
{
	const size_t used = strlen(arguments);
	char argument[WEFT_DEVICE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(argument, sizeof(argument), format, args);
	va_end(args);
	if (!weft_argument_get(arguments, argument, NULL, 0) &&
	    used + 1 + strlen(argument) < WEFT_ARGUMENTS_SIZE)
		snprintf(arguments + used, WEFT_ARGUMENTS_SIZE - used, "%s%s", used ? "," : "",
			 argument);
}

static int fail_unknown(const char *argument, const char *const *known, struct weft_error *error)
{
	char list[256] = "";

	for (size_t used = 0; *known; known++, used = strlen(list))
		snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "", *known);
	return weft_fail(error, EINVAL, "unknown argument '%.*s'; expected one of %s",
			 (int)strcspn(argument, "=,"), argument, list);
}

int weft_arguments_check(const char *arguments, const char *const *known, struct weft_error *error)
{
	for (const char *at = arguments; *at && known; at = next_argument(at)) {
		const char *const *candidate = known;

		while (*candidate && !has_key(at, *candidate))
			candidate++;
		if (!*candidate)
			return fail_unknown(at, known, error);
	}
	return 0;
}
