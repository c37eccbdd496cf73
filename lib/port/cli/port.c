/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <string.h>

#include "base/addr.h"
#include "cli/setting.h"
#include "cli/units.h"
#include "core/core.h"
#include "sched/sched.h"

#define PLUGIN_PREFIX "PCIDEVICE_"
#define SETTINGS "[mac MAC] [mtu N] [queues N|auto] [rx-ring N] [tx-ring N] [promisc on|off]"

static uint16_t count_or_auto(struct weft_args *args, const char *what, unsigned max)
{
	return weft_keyword_group(args, "auto") ? 0 : weft_arg_number(args, what, 1, max);
}

static int parse_settings(struct weft_args *args, struct weft_port_config *port)
{
	while (weft_args_more(args)) {
		if (weft_keyword(args, "mac"))
			port->mac = weft_arg_mac(args);
		else if (weft_keyword(args, "mtu"))
			port->mtu = weft_arg_number(args, "an MTU", WEFT_MIN_MTU, WEFT_MAX_MTU);
		else if (weft_keyword(args, "queues"))
			port->queues = count_or_auto(args, "a number of queues", WEFT_MAX_QUEUES);
		else if (weft_keyword(args, "rx-ring"))
			port->rx_ring = count_or_auto(args, "a ring size", UINT16_MAX);
		else if (weft_keyword(args, "tx-ring"))
			port->tx_ring = count_or_auto(args, "a ring size", UINT16_MAX);
		else if (weft_keyword(args, "promisc"))
			port->promiscuous =
				weft_arg_choice(args, (const char *[]){"off", "on", NULL});
		else if (weft_keyword(args, "up"))
			port->down = false;
		else if (weft_keyword(args, "down"))
			port->down = true;
		else
			break;
	}
	return weft_args_end(args);
}

/* Kubernetes' SR-IOV device plugin lists a pod's devices, with commas, in PCIDEVICE_<RESOURCE>. */
static int resolve_plugin_device(char device[WEFT_DEVICE_SIZE], struct weft_error *error)
{
	char *colon = strchrnul(device, ':'), *end = colon;
	const unsigned long index = *colon ? strtoul(colon + 1, &end, 10) : 0;

	if (*end || end == colon + 1)
		return weft_fail(error, EINVAL,
				 "'%s' is not a device; expected VARIABLE or VARIABLE:N", device);
	*colon = 0;

	const char *list = getenv(device);
	if (!list)
		return weft_fail(error, ENOENT,
				 "%s is not set; expected the pod to request that resource",
				 device);
	for (unsigned long skipped = 0; skipped < index && *list; skipped++) {
		list = strchrnul(list, ',');
		list += *list == ',';
	}
	if (!*list)
		return weft_fail(error, ENOENT,
				 "%s is '%.200s', which has no device %lu; the first is 0", device,
				 getenv(device), index);
	snprintf(device, WEFT_DEVICE_SIZE, "%.*s", (int)strcspn(list, ","), list);
	return 0;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	struct weft_port_config port = {0};

	weft_arg_copy(args, "a name for the port", port.name, sizeof(port.name));
	weft_arg_copy(args, "a device such as 0000:03:00.0 or net_tap0,iface=h0", port.device,
		      sizeof(port.device));

	int status = parse_settings(args, &port);
	if (!status && strncmp(port.device, PLUGIN_PREFIX, strlen(PLUGIN_PREFIX)) == 0)
		status = resolve_plugin_device(port.device, call->error);
	return status ?: weft_port_add(call->weft, &port, call->error);
}

static int get_named(struct weft_call *call, struct weft_args *args, struct weft_port_info *port)
{
	const char *name = weft_arg_word(args, "a port name");

	return args->status ?: weft_port_get(call->weft, name, port, call->error);
}

static int set(struct weft_call *call, struct weft_args *args)
{
	struct weft_port_info port;
	const int status = get_named(call, args, &port);

	if (!status && !weft_args_more(args))
		return weft_args_fail(args, "nothing to set; expected [up|down] " SETTINGS);
	return status		   ?: parse_settings(args, &port.config)
	       ?: weft_port_set(call->weft, &port.config, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "a port name");

	return weft_args_end(args) ?: weft_port_del(call->weft, name, call->error);
}

static int show_one(const struct weft_port_info *port, void *call)
{
	const struct weft_port_config *config = &port->config;
	const struct weft_mac *mac = weft_mac_is_zero(&port->mac) ? &config->mac : &port->mac;

	/* clang-format off */
	return weft_reply_item(call, json_pack(
		"{so si so ss ss sI ss si sb ss? ss? ss? ss? ss? si si si sI sI}",
		"name", weft_json_text(config->name),
		"index", port->index,
		"device", weft_json_text(config->device),
		"state", config->down ? "down" : "up",
		"link", port->link_up ? "up" : "down",
		"speed_mbps", (json_int_t)port->speed_mbps,
		"mac", weft_mac_text(mac).s,
		"mtu", config->mtu,
		"promiscuous", config->promiscuous,
		"driver", port->driver,
		"pmd", port->pmd,
		"rx_path", port->rx_path,
		"tx_path", port->tx_path,
		"in_software", port->in_software,
		"numa_node", port->numa_node,
		"rx_queues", port->rx_queues,
		"tx_queues", port->tx_queues,
		"rx_packets", (json_int_t)port->rx_packets,
		"tx_packets", (json_int_t)port->tx_packets));
	/* clang-format on */
}

static int show(struct weft_call *call, struct weft_args *args)
{
	struct weft_port_info port;

	if (!weft_args_more(args))
		return weft_port_walk(call->weft, show_one, call);
	return get_named(call, args, &port) ?: weft_args_end(args) ?: show_one(&port, call);
}

static int config_one(const struct weft_port_info *info, void *call)
{
	const struct weft_port_config *port = &info->config;
	const bool has_mac = !weft_mac_is_zero(&port->mac);

	return weft_reply_line(call, "port add %s %s%s%s%s%s%s%s%s%s", weft_quote(port->name).s,
			       weft_quote(port->device).s, has_mac ? " mac " : "",
			       has_mac ? weft_mac_text(&port->mac).s : "",
			       weft_number_option("mtu", port->mtu).s,
			       weft_number_option("queues", port->queues).s,
			       weft_number_option("rx-ring", port->rx_ring).s,
			       weft_number_option("tx-ring", port->tx_ring).s,
			       port->promiscuous ? " promisc on" : "", port->down ? " down" : "");
}

static int config(struct weft_call *call)
{
	return weft_port_walk(call->weft, config_one, call);
}

static int remove_port(struct weft_call *call, struct weft_args *args)
{
	return weft_port_del(call->weft, weft_arg_word(args, "a port name"), call->error);
}

/* A policer or a pinned queue may block the change now, and yet be removed by a later step. */
static int change_port(struct weft_call *call, struct weft_args *args)
{
	struct weft *weft = call->weft;
	struct weft_port_config port = {0};
	struct weft_port_info old;

	weft_arg_copy(args, "a port name", port.name, sizeof(port.name));
	weft_arg_copy(args, "a device", port.device, sizeof(port.device));
	if (parse_settings(args, &port) || weft_port_get(weft, port.name, &old, call->error))
		return call->error->code;

	const struct weft_event event = {WEFT_EVENT_MTU, old.index, port.name, port.mtu};
	if (weft_modules_notify(weft, &event, call->error) ||
	    (port.queues &&
	     weft_sched_check_pins(weft->sched, weft->ports[old.index], port.queues, call->error)))
		return call->error->code = -EBUSY;
	return weft_port_set(weft, &port, call->error);
}

static const struct weft_setting_hooks hooks = {.opens_device = true};

static const struct weft_setting settings[] = {
	{"add NAME DEVICE", remove_port, change_port, .bulk = true, .hooks = &hooks},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "NAME DEVICE " SETTINGS " [down]",
	 "Drives a device, as an interface of this name.\n"
	 "DEVICE is a PCI address (0000:03:00.0), DPDK devargs (net_tap0,iface=h0), the number of\n"
	 "a port that the EAL has, or PCIDEVICE_RESOURCE[:N]: the Nth device, from 0, in that\n"
	 "variable of the SR-IOV device plugin. With `promisc on`, frames to any unicast MAC\n"
	 "address are routed.",
	 add},
	{"set", "PORT [up|down] " SETTINGS,
	 "Changes a port.\nIf its device has to restart, the other ports keep forwarding.", set},
	{"del", "PORT", "Releases a port, with its VLANs, addresses, neighbours and routes.", del,
	 .bulk = true},
	{"show", "[PORT]", "Shows each port's link, its driver, and the RX and TX paths in use.",
	 show, WEFT_AS_BLOCKS},
	{0},
};

const struct weft_noun weft_port_noun = {"port", "network devices", commands, config,
					 .settings = settings};
