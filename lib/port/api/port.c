/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the calls of <weft/port.h>. */
#include <stdlib.h>

#include <rte_ether.h>

#include "base/memory.h"
#include "core/core.h"
#include "iface/net.h"
#include "port/api/ports.h"
#include "sched/sched.h"

struct weft_port *weft_engine_port(struct weft *weft, const char *name, struct weft_error *error)
{
	weft_for_each_port(port, weft) {
		if (name && strcmp(port->config.name, name) == 0)
			return port;
	}
	weft_fail(error, ENODEV, "there is no port '%.64s'; expected one that `port add` made",
		  name ? name : "");
	return NULL;
}

/* Checks a configuration, and copies it with its defaults. */
static int check_config(const struct weft *weft, const struct weft_port_config *given,
			struct weft_port_config *config, struct weft_error *error)
{
	*config = *given;
	config->mtu = given->mtu ? given->mtu : RTE_ETHER_MTU;
	if (weft->phase == WEFT_STOPPED)
		return weft_fail(error, ESHUTDOWN, "the engine has stopped");
	if (!memchr(config->name, 0, sizeof(config->name)) ||
	    !memchr(config->device, 0, sizeof(config->device)))
		return weft_fail(error, EINVAL, "a port's name or device does not end in NUL");
	if (config->mtu < WEFT_MIN_MTU || config->mtu > WEFT_MAX_MTU)
		return weft_fail(error, EINVAL, "MTU %u is out of range; expected %d to %d",
				 config->mtu, WEFT_MIN_MTU, WEFT_MAX_MTU);
	if (config->queues > WEFT_MAX_QUEUES)
		return weft_fail(error, EINVAL, "%u queues are too many; expected 1 to %d",
				 config->queues, WEFT_MAX_QUEUES);
	if (config->mac.bytes[0] & RTE_ETHER_GROUP_ADDR)
		return weft_fail(error, EINVAL, "%s is a group address; expected a unicast one",
				 weft_mac_text(&config->mac).s);
	return weft_port_check_device(config->device, error);
}

static int set_interface(struct weft_net *net, unsigned index, bool down, unsigned mtu,
			 struct weft_error *error)
{
	struct weft_port_config config = net->weft->ports[index]->config;

	config.down = down;
	config.mtu = mtu;
	return weft_port_set(net->weft, &config, error);
}

static void add_counters(struct weft_net *net, unsigned index, struct weft_interface *info)
{
	struct weft_port *port = net->weft->ports[index];
	struct weft_port_info device;
	struct weft_qdisc_info qdisc;

	weft_port_describe(port, &device);
	weft_tx_describe(net->weft->tx, port, WEFT_ALL_WORKERS, &qdisc);
	info->rx_packets = device.rx_packets;
	info->rx_bytes = device.rx_bytes;
	info->tx_packets = device.tx_packets;
	info->tx_bytes = device.tx_bytes;
	info->tx_dropped += qdisc.stats.dropped_full + qdisc.stats.dropped_codel +
			    qdisc.stats.dropped_stalled + qdisc.stats.dropped_flushed;
}

static const struct weft_iface_kind port_kind = {"port", set_interface,
						 .add_counters = add_counters};

static void remove_port(struct weft *weft, struct weft_port *port)
{
	weft_engine_close_port(weft, port);
	weft_iface_del(weft->net, port->index);
	weft_sched_forget(weft->sched, port);
	weft_tx_forget(weft->tx, port);
	weft->ports[port->index] = NULL;
	free(port);
}

int weft_port_add(struct weft *weft, const struct weft_port_config *config,
		  struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_port_config checked;
	int status = check_config(weft, config, &checked, error);
	unsigned index = 0;

	if (status)
		return status;
	weft_for_each_port(other, weft) {
		if (strcmp(other->config.device, checked.device) == 0)
			return weft_fail(error, EEXIST, "port %s has device %s; expected another",
					 other->config.name, checked.device);
	}
	while (index < WEFT_MAX_PORTS && weft->ports[index])
		index++;
	if (index == WEFT_MAX_PORTS)
		return weft_fail(error, ENOSPC, "the limit of %d ports is reached", WEFT_MAX_PORTS);

	struct weft_port *port = weft_zalloc(sizeof(*port));
	if (!port)
		return weft_fail_memory(error, "a port");
	*port = (struct weft_port){.config = checked, .index = index, .log = &weft->config.log};
	weft->ports[index] = port;

	const struct weft_iface model = {
		.kind = &port_kind, .parent = WEFT_NO_IFACE, .port = index};
	status = RTE_MIN(weft_iface_add(weft->net, checked.name, &model, error), 0);
	if (status) {
		weft->ports[index] = NULL;
		free(port);
		return status;
	}
	weft_engine_follow_link(weft, port);
	if (weft->phase == WEFT_RUNNING)
		status = weft_engine_open_port(weft, port, error);
	if (status)
		remove_port(weft, port);
	return status;
}

int weft_port_set(struct weft *weft, const struct weft_port_config *config,
		  struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_port_config checked;
	int status = check_config(weft, config, &checked, error);
	struct weft_port *port = status ? NULL : weft_engine_port(weft, checked.name, error);

	if (!port)
		return status ? status : -ENODEV;
	if (strcmp(checked.device, port->config.device) != 0)
		return weft_fail(error, EINVAL,
				 "a port cannot change its device; add another port");
	if (checked.mtu != port->config.mtu)
		status = weft_modules_notify(weft,
					     &(struct weft_event){WEFT_EVENT_MTU, port->index,
								  checked.name, checked.mtu},
					     error);
	if (!status && checked.queues)
		status = weft_sched_check_pins(weft->sched, port, checked.queues, error);
	if (status)
		return status;
	/* A port whose device is away, or being reset, takes the settings at its next start. */
	if (!port->device || weft_port_device_state(port) != WEFT_DEVICE_WORKING)
		port->config = checked;
	else if (!port->started || !weft_port_adjust(port, &checked))
		return weft_engine_restart_port(weft, port, &checked, error);
	weft_engine_follow_link(weft, port);
	return 0;
}

int weft_port_del(struct weft *weft, const char *name, struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	struct weft_port *port = weft_engine_port(weft, name, error);

	if (!port)
		return -ENODEV;
	remove_port(weft, port);
	/* The other ports may need less now, so that a pool can be freed. */
	weft_engine_provide(weft, NULL);
	return 0;
}

int weft_port_get(struct weft *weft, const char *name, struct weft_port_info *info,
		  struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_port *port = weft_engine_port(weft, name, error);

	if (!port)
		return -ENODEV;
	weft_port_describe(port, info);
	return 0;
}

int weft_port_walk(struct weft *weft, int (*visit)(const struct weft_port_info *, void *context),
		   void *context)
{
	WEFT_LOCKED(weft);

	weft_for_each_port(port, weft) {
		struct weft_port_info info;

		weft_port_describe(port, &info);

		const int status = visit(&info, context);
		if (status)
			return status;
	}
	return 0;
}
