/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a port up or down, with its queues, qdisc and link, while the other ports forward. */
#include <string.h>
#include <unistd.h>

#include <rte_ethdev.h>

#include "core/core.h"
#include "drivers/drivers.h"
#include "ip/router.h"
#include "port/api/ports.h"
#include "port/driver.h"
#include "port/pools.h"
#include "sched/sched.h"

enum {
	FIRST_BUSY_WAIT_MS = 16,
	LONGEST_BUSY_WAIT_MS = 1024,
	REPLUG_LOOK_MS = 250,
	REPLUG_RETRY_MS = 5000, /* A device that is back, but fails to start, waits this long. */
};

static int about(const struct weft_port *port, int status, struct weft_error *error)
{
	if (status)
		weft_error_prefix(error, "port %s", port->config.name);
	return status;
}

void weft_engine_follow_link(struct weft *weft, const struct weft_port *port)
{
	struct weft_iface *iface = &weft->net->ifaces[port->index];

	iface->down = port->config.down;
	iface->own_mtu = port->config.mtu;
	weft_iface_set_link(weft->net, port->index,
			    (union weft_link_state){
				    .mac = port->device ? port->mac : port->config.mac,
				    .mtu = port->config.mtu,
				    .up = port->started && port->link_up,
				    .promiscuous = port->config.promiscuous,
			    });
}

int weft_engine_provide(struct weft *weft, struct weft_error *error)
{
	struct weft_port *open[WEFT_MAX_PORTS] = {NULL};
	unsigned count = 0;
	unsigned held = WEFT_POSTED_SIZE + weft->extra_mbufs +
			weft->workers * (WEFT_LANES + WEFT_INJECT_SIZE + WEFT_ROUTER_HOLDS +
					 weft->worker_mbufs);

	if (weft->phase != WEFT_RUNNING)
		return 0;
	weft_for_each_port(port, weft) {
		if (!port->device)
			continue;
		open[count++] = port;
		held += weft_tx_capacity(weft->tx, port);
	}

	const int status = weft_pools_provide(weft->pools, open, count, weft->workers, held, error);
	for (unsigned worker = 0; worker < weft->workers; worker++)
		weft_publish(weft->pipeline->pools[worker],
			     weft_pools_general(weft->pools, weft_sched_node(weft->sched, worker)));
	return status;
}

static void reclaim_pools(struct weft *weft)
{
	struct weft_port *open[WEFT_MAX_PORTS] = {NULL};
	unsigned count = 0;

	weft_for_each_port(port, weft)
		if (port->device)
			open[count++] = port;
	weft_pools_reclaim(weft->pools, open, count, &weft->rcu);
}

static void count_queues(struct weft *weft, struct weft_port *port)
{
	weft_sched_tune(weft->sched, port);
	port->rx_queues = weft_sched_rx_queues(weft->sched, port);
	port->tx_queues = weft->workers;
}

static void take_down(struct weft *weft, struct weft_port *port)
{
	if (!port->started)
		return;
	weft_sched_detach(weft->sched, port);
	weft_tx_detach(weft->tx, port);
	weft_port_stop(port, &weft->counters);
	weft_engine_follow_link(weft, port);
}

/* The caller must have called weft_engine_provide(). */
static int bring_up(struct weft *weft, struct weft_port *port, struct weft_error *error)
{
	int status = weft_port_start(port, weft->pools, error);

	/* The port waits for its peer, and the driver will ask for another start. */
	if (status == -ENOTCONN && port->driver->needs_restart)
		return 0;
	if (!status)
		status = weft_tx_attach(weft->tx, port, error);
	if (!status) {
		weft_engine_follow_link(weft, port);
		status = weft_sched_attach(weft->sched, port, error);
	}
	if (status)
		take_down(weft, port);
	return status;
}

static int start_one(struct weft *weft, struct weft_port *port, struct weft_error *error)
{
	count_queues(weft, port);
	return about(port, weft_engine_provide(weft, error) ?: bring_up(weft, port, error), error);
}

static int open_one(struct weft *weft, struct weft_port *port, struct weft_error *error)
{
	weft_sched_tune(weft->sched, port);
	return about(port, weft_port_open(port, weft_drivers, error), error);
}

static bool is_still_busy(const struct weft_port *port, int status)
{
	return status == -EBUSY && port->device && port->driver->traits & WEFT_RELEASED_LATE;
}

int weft_engine_open_port(struct weft *weft, struct weft_port *port, struct weft_error *error)
{
	reclaim_pools(weft);
	for (unsigned wait_ms = FIRST_BUSY_WAIT_MS;; wait_ms *= 2) {
		const int status = open_one(weft, port, error) ?: start_one(weft, port, error);

		if (!is_still_busy(port, status) || wait_ms > LONGEST_BUSY_WAIT_MS)
			return status;
		weft_port_close(port);
		usleep(wait_ms * 1000);
	}
}

void weft_engine_close_port(struct weft *weft, struct weft_port *port)
{
	take_down(weft, port);
	weft_port_close(port);
}

int weft_engine_restart_port(struct weft *weft, struct weft_port *port,
			     const struct weft_port_config *config, struct weft_error *error)
{
	const struct weft_port_config before = port->config;
	struct weft_error restore_error;

	reclaim_pools(weft);
	take_down(weft, port);
	port->config = *config;

	const int status = start_one(weft, port, error);
	if (!status)
		return 0;
	port->config = before;
	if (start_one(weft, port, &restore_error) != 0)
		weft_log(&weft->config.log, WEFT_LOG_ERROR, "%s; it stays down",
			 restore_error.message);
	return status;
}

/* All ports are opened before any starts, so that they can share one pool. */
int weft_engine_start_ports(struct weft *weft, struct weft_error *error)
{
	int status = 0;

	weft_for_each_port(port, weft) {
		status = open_one(weft, port, error);
		if (status)
			return status;
		count_queues(weft, port);
	}
	status = weft_engine_provide(weft, error);
	weft_for_each_port(port, weft) {
		if (status)
			return status;
		status = about(port, bring_up(weft, port, error), error);
		if (is_still_busy(port, status)) {
			weft_port_close(port);
			status = weft_engine_open_port(weft, port, error);
		}
	}
	return status;
}

void weft_engine_close_ports(struct weft *weft)
{
	weft_for_each_port(port, weft)
		weft_engine_close_port(weft, port);
	memset(weft->pipeline->pools, 0, sizeof(weft->pipeline->pools));
}

/* The kernel holds a removal up until the device is closed. The port keeps its configuration. */
static void unplug(struct weft *weft, struct weft_port *port)
{
	char *device = port->config.device;

	/* The device may come back under another number, but not under another name. */
	if (!device[strspn(device, "0123456789")] && !*port->eal_devargs)
		rte_eth_dev_get_name_by_port(port->ethdev, device);
	weft_log(
		&weft->config.log, WEFT_LOG_WARNING,
		weft_port_removal_requested(port)
			? "port %s: the system has taken %s back; the port is down until it returns"
			: "port %s: %s has failed or gone; the port is down until it returns",
		port->config.name, device);
	weft_engine_close_port(weft, port);
}

/* The port is down from the PMD's event until its device has been reset and started again. */
static void recover(struct weft *weft, struct weft_port *port, uint64_t now_ms)
{
	const struct weft_log *log = &weft->config.log;
	struct weft_error error;

	if (port->started) {
		weft_log(log, WEFT_LOG_WARNING, "port %s: the device is being reset",
			 port->config.name);
		take_down(weft, port);
		port->recovery_failed = false;
	}

	const int status = weft_port_recover(port, now_ms, &error);
	if (status == -EBUSY)
		return;
	if (!about(port, status, &error) && start_one(weft, port, &error) == 0) {
		weft_log(log, WEFT_LOG_INFO, "port %s: the device has recovered",
			 port->config.name);
		return;
	}
	weft_port_recover_again(port);
	if (!port->recovery_failed)
		weft_log(log, WEFT_LOG_WARNING, "%s; trying again every second", error.message);
	port->recovery_failed = true;
}

static bool needs_restart(struct weft_port *port, uint64_t now_ms)
{
	return port->device && port->driver->needs_restart &&
	       port->driver->needs_restart(port, now_ms);
}

static void restart(struct weft *weft, struct weft_port *port)
{
	struct weft_error error;

	take_down(weft, port);
	if (start_one(weft, port, &error) != 0)
		weft_log(&weft->config.log, WEFT_LOG_WARNING, "%s", error.message);
}

static void replug(struct weft *weft, struct weft_port *port, uint64_t now_ms)
{
	struct weft_error error;

	if (weft_engine_open_port(weft, port, &error) == 0) {
		weft_log(&weft->config.log, WEFT_LOG_INFO, "port %s: %s is back", port->config.name,
			 port->config.device);
		return;
	}
	weft_log(&weft->config.log, WEFT_LOG_WARNING, "%s", error.message);
	weft_engine_close_port(weft, port);
	weft->replug_ms = now_ms + REPLUG_RETRY_MS;
}

void weft_engine_service_ports(struct weft *weft, uint64_t now_ms)
{
	const bool look = now_ms >= weft->replug_ms;

	if (look) {
		weft->replug_ms = now_ms + REPLUG_LOOK_MS;
		reclaim_pools(weft);
	}
	weft_for_each_port(port, weft) {
		const enum weft_device_state state = weft_port_device_state(port);

		if (weft->net->ifaces[port->index].deleting)
			continue;
		if (weft_port_removal_requested(port) || state == WEFT_DEVICE_LOST)
			unplug(weft, port);
		else if (state != WEFT_DEVICE_WORKING)
			recover(weft, port, now_ms);
		else if (needs_restart(port, now_ms))
			restart(weft, port);
		else if (port->started && weft_port_service(port, now_ms))
			weft_engine_follow_link(weft, port);
		else if (!port->device && look && weft_port_device_is_back(port))
			replug(weft, port, now_ms);
	}
}
