/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens, starts, adjusts, stops and closes a port. */
#include <stdlib.h>

#include "base/addr.h"
#include "base/memory.h"
#include "port/internal.h"
#include "port/interrupt_thread.h"

int weft_port_open(struct weft_port *port, const struct weft_driver *const *drivers,
		   struct weft_error *error)
{
	port->device = weft_zalloc(sizeof(*port->device));
	if (!port->device)
		return weft_fail_memory(error, "a port");
	/* The first call takes two descriptors, which might have run out when the port closes. */
	weft_interrupt_thread_settle();

	const int status = weft_device_acquire(port, drivers, error)
				   ?: weft_device_watch(port, error)
				   ?: weft_device_adopt(port, error);
	if (status) {
		weft_port_close(port);
		return status;
	}
	port->node = rte_eth_dev_socket_id(port->ethdev);
	if (port->node < 0 || port->node >= RTE_MAX_NUMA_NODES)
		port->node = rte_lcore_to_socket_id(rte_get_main_lcore());
	return 0;
}

void weft_port_close(struct weft_port *port)
{
	if (!port->device)
		return;
	weft_steering_free(port);
	weft_device_unwatch(port);
	weft_device_release(port);
	weft_interrupt_thread_settle();
	free(port->device);
	port->device = NULL;
}

static int check_plan(const struct weft_port *port, const struct weft_setup *plan,
		      struct weft_error *error)
{
	const struct weft_device *device = port->device;

	if (port->rx_queues > WEFT_MAX_QUEUES || !port->tx_queues)
		return weft_fail(error, EINVAL, "a port has at most %d RX queues, and a TX queue",
				 WEFT_MAX_QUEUES);
	if (!plan->tx_queues)
		return weft_fail(error, EINVAL, "%s has no TX queue", device->name);
	if (device->running && port->config.mtu > device->setup.mtu_limit)
		return weft_fail(error, EBUSY,
				 "%s was started for an MTU of %u at most, and cannot restart; "
				 "delete the port and add it with mtu %u",
				 device->name, device->setup.mtu_limit, port->config.mtu);
	if (port->config.mtu > plan->mtu_limit)
		return weft_fail(error, EINVAL, "%s carries an MTU of %u at most, not %u",
				 device->name, plan->mtu_limit, port->config.mtu);
	if (!device->pool || (!device->running && rte_pktmbuf_data_room_size(device->pool) <
							  RTE_PKTMBUF_HEADROOM + plan->room))
		return weft_fail(error, ENOBUFS, "no buffers were provided for %s", device->name);
	return 0;
}

static int set_mtu(struct weft_port *port, uint16_t mtu, struct weft_error *error)
{
	return port->driver->set_mtu ? port->driver->set_mtu(port, mtu, error) : 0;
}

/* Where the device can, its peer sees the link go down too. */
static void set_down(struct weft_port *port, bool down)
{
	weft_rxqs_set_work(port, WEFT_RX_DOWN, down);
	if (!weft_port_has(port, WEFT_VIRTUAL))
		(down ? rte_eth_dev_set_link_down : rte_eth_dev_set_link_up)(port->ethdev);
}

static void grant_tx_queues(struct weft_port *port)
{
	const unsigned available = port->device->setup.tx_queues;

	if (port->tx_queues <= available || port->driver->send)
		return;
	weft_port_notice(port, WEFT_NOTICE_TX_QUEUES, "%u workers share the device's %u TX queue%s",
			 port->tx_queues, available, available == 1 ? "" : "s");
	port->tx_queues = available;
}

static void notice_spare_rx_queues(const struct weft_port *port)
{
	const unsigned queues = port->device->setup.rx_queues;

	if (port->rx_queues > 1 && queues > port->rx_queues &&
	    !weft_port_has(port, WEFT_ALL_QUEUES | WEFT_STARTS_ONCE))
		weft_port_notice(port, WEFT_NOTICE_QUEUES,
				 "the device takes only a power of two of RX queues, so %u queues "
				 "read its %u",
				 port->rx_queues, queues);
}

static int start_on_running_device(struct weft_port *port, struct weft_error *error)
{
	int status = 0;

	weft_port_name_paths(port);
	if (port->driver->started)
		status = port->driver->started(port, error);
	if (!status)
		status = set_mtu(port, port->config.mtu, error)
				 ?: weft_steering_prepare(port, error);
	if (status)
		return status;
	/* This comes before the queues: sfc takes an address by a restart, with new eventfds. */
	weft_rx_filter_start(port);
	port->device->max_frame = RTE_MAX(port->config.mtu, RTE_ETHER_MTU) + WEFT_FRAME_OVERHEAD;
	grant_tx_queues(port);
	notice_spare_rx_queues(port);
	return weft_queues_create(port, error);
}

/* ethdev forbids a stop during a recovery, so weft_port_recover() makes it afterwards. */
static void pause_device(struct weft_port *port)
{
	if (!weft_port_has(port, WEFT_STARTS_ONCE) &&
	    weft_port_device_state(port) != WEFT_DEVICE_RECOVERING)
		weft_device_stop(port);
}

int weft_port_start(struct weft_port *port, struct weft_pools *pools, struct weft_error *error)
{
	struct weft_device *device = port->device;
	const struct weft_setup plan = weft_port_plan(port);
	int status = check_plan(port, &plan, error);

	device->pools = pools;
	if (!status && !device->running) {
		device->setup = plan;
		status = weft_device_start(port, error);
	}
	if (!status)
		status = start_on_running_device(port, error);
	if (status) {
		pause_device(port);
		return status;
	}
	port->started = true;
	weft_rss_start(port);
	weft_steering_start(port);
	if (port->config.down)
		set_down(port, true);
	weft_port_read_link(port);
	return 0;
}

void weft_port_stop(struct weft_port *port, struct weft_counters *counters)
{
	if (!port->started)
		return;
	weft_steering_stop(port);
	weft_queues_destroy(port, counters);
	pause_device(port);
	port->started = port->link_up = false;
	port->speed_mbps = 0;
}

bool weft_port_adjust(struct weft_port *port, const struct weft_port_config *config)
{
	const struct weft_port_config old = port->config;
	const struct weft_device *device = port->device;
	const bool new_mac = !weft_mac_equal(&config->mac, &old.mac);

	/* This PMD would restart itself, and refill its queues while workers use them. */
	if (weft_port_has(port, WEFT_RESTARTS_ITSELF) && (new_mac || config->down != old.down))
		return false;
	if (config->queues != old.queues || config->rx_ring != old.rx_ring ||
	    config->tx_ring != old.tx_ring || config->mtu > device->setup.mtu_limit ||
	    config->mtu + WEFT_FRAME_OVERHEAD > device->max_frame)
		return false;
	if (config->mtu != old.mtu && set_mtu(port, config->mtu, NULL) != 0)
		return false;
	port->config = *config;
	if (config->promiscuous != old.promiscuous || new_mac)
		weft_rx_filter_apply(port);
	if (config->down != old.down) {
		set_down(port, config->down);
		weft_port_read_link(port);
	}
	return true;
}
