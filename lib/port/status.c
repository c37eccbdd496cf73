/* SPDX-License-Identifier: BSD-3-Clause */
/* Reports a port's link, counters, RX and TX paths, and notices. */
#include <ctype.h>
#include <stdarg.h>

#include "port/internal.h"

enum {
	/* Links are polled, because ixgbe delays its link-down interrupt by four seconds. */
	LINK_PERIOD_MS = 50,
	/* Counters are read often, because some of a NIC's are only 32 bits wide. */
	STATS_PERIOD_MS = 1000,
	/* A device that fails this many periodic reads in a row has stopped answering. */
	MOST_FAILED_STATS = 3,
};

#define DROP(reason) [WEFT_DROP_##reason - WEFT_DROPS_OF_PORT]

const struct weft_drop_name weft_port_drop_names[] = {
	DROP(RX_PORT_DOWN) = {"rx-port-down", "arrived on a port that is down or stopping"},
	DROP(RX_TOO_LONG) = {"rx-too-long", "longer than the receiving port's MTU allows"},
	DROP(RX_NO_BUFFER) = {"rx-no-buffer", "no buffer to copy a chained or foreign mbuf into"},
	DROP(RX_RING_FULL) = {"rx-ring-full", "spread by software to a queue that is behind"},
	DROP(RX_OUTGOING) = {"rx-outgoing",
			     "sent by the kernel on an interface that a port shares"},
	DROP(TX_NO_BUFFER) = {"tx-no-buffer", "no buffer to copy it into the egress port's pool"},
	DROP(TX_REFUSED) = {"tx-refused", "the kernel's side of the port is down or gone"},
	{NULL, NULL},
};

void weft_port_notice(const struct weft_port *port, enum weft_notice kind, const char *format, ...)
{
	char text[400];
	va_list args;

	if (port->device->noticed & kind)
		return;
	port->device->noticed |= kind;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	weft_log(port->log, WEFT_LOG_WARNING, "port %s: %s", port->config.name, text);
}

/* Some PMDs count from zero again after a reconnection. */
static uint64_t growth(uint64_t before, uint64_t now)
{
	return now >= before ? now - before : now;
}

void weft_port_read_stats(struct weft_port *port)
{
	struct rte_eth_stats *before = &port->device->stats, now;
	struct weft_port_counts *counts = &port->counts;

	if (weft_port_device_state(port) == WEFT_DEVICE_RECOVERING ||
	    rte_eth_stats_get(port->ethdev, &now) != 0)
		return;
	port->device->failed_stats = 0;
	counts->rx_bytes += growth(before->ibytes, now.ibytes);
	counts->tx_bytes += growth(before->obytes, now.obytes);
	counts->rx_missed += growth(before->imissed, now.imissed);
	counts->rx_errors += growth(before->ierrors, now.ierrors);
	counts->rx_no_buffer += growth(before->rx_nombuf, now.rx_nombuf);
	counts->tx_errors += growth(before->oerrors, now.oerrors);
	*before = now;
}

bool weft_port_read_link(struct weft_port *port)
{
	const bool was_up = port->link_up;
	struct rte_eth_link link = {0};

	if (port->driver->link_up)
		link.link_status = port->driver->link_up(port);
	else if (rte_eth_link_get_nowait(port->ethdev, &link) != 0)
		link.link_status = RTE_ETH_LINK_DOWN;
	port->link_up = link.link_status && !port->config.down;

	const bool real = port->link_up && !weft_port_has(port, WEFT_VIRTUAL) &&
			  link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN;
	/* A qdisc reads the speed on the workers. */
	__atomic_store_n(&port->speed_mbps, real ? link.link_speed : 0, __ATOMIC_RELAXED);
	return port->link_up != was_up;
}

/* The hot path never logs, so the control thread reports from its flags and counters. */
static void give_notices(const struct weft_port *port)
{
	if (port->txq->work & WEFT_TX_ONE_POOL)
		weft_port_notice(
			port, WEFT_NOTICE_COPIES,
			"frames from other buffer pools are copied, as the device frees into "
			"one; drivers.md tells how to avoid that");
	for (unsigned i = 0; i < port->rx_queues; i++)
		if (weft_counter_read(&port->rxq[i].too_long))
			weft_port_notice(port, WEFT_NOTICE_TOO_LONG,
					 "dropping frames longer than %u bytes; %s",
					 port->device->max_frame,
					 port->driver->too_long_cure
						 ?: "give the port and its peer the same MTU");
}

/*
 * Not every failure raises an event. ENA's watchdog, for one, runs only if an lcore calls
 * rte_timer_manage(). PMDs in the passive mode of error handling leave the reset to their user.
 */
static void check_health(struct weft_port *port)
{
	struct weft_device *device = port->device;

	if (rte_eth_dev_is_removed(port->ethdev))
		weft_device_set_state(device, WEFT_DEVICE_LOST);
	else if (device->failed_stats >= MOST_FAILED_STATS &&
		 device->info.err_handle_mode == RTE_ETH_ERROR_HANDLE_MODE_PASSIVE)
		weft_device_set_state(device, WEFT_DEVICE_NEEDS_RESET);
}

bool weft_port_service(struct weft_port *port, uint64_t now_ms)
{
	struct weft_device *device = port->device;

	weft_rx_filter_service(port);
	if (now_ms >= device->stats_due_ms) {
		device->stats_due_ms = now_ms + STATS_PERIOD_MS;
		device->failed_stats++; /* A read that succeeds clears it. */
		weft_port_read_stats(port);
		check_health(port);
		give_notices(port);
	}
	if (now_ms < device->link_due_ms)
		return false;
	if (port->driver->is_lost && port->driver->is_lost(port))
		weft_device_set_state(device, WEFT_DEVICE_LOST);
	if (!weft_port_has(port, WEFT_VIRTUAL) || weft_port_has(port, WEFT_SHARED))
		device->link_due_ms = now_ms + LINK_PERIOD_MS;
	return weft_port_read_link(port);
}

static void name_path(const struct weft_port *port,
		      int (*get)(uint16_t, uint16_t, struct rte_eth_burst_mode *), char *path,
		      size_t size)
{
	struct rte_eth_burst_mode mode;

	if (!port->device->setup.rx_queues || get(port->ethdev, 0, &mode) != 0)
		strcpy(mode.info, "default");
	snprintf(path, size, "%s", mode.info);
	for (; *path; path++)
		*path = tolower((unsigned char)*path);
}

void weft_port_name_paths(struct weft_port *port)
{
	struct weft_device *device = port->device;

	name_path(port, rte_eth_rx_burst_mode_get, device->rx_path, sizeof(device->rx_path));
	name_path(port, rte_eth_tx_burst_mode_get, device->tx_path, sizeof(device->tx_path));
}

static const char *list_software(const struct weft_port *port)
{
	struct weft_device *device = port->device;
	const struct {
		bool used;
		const char *name;
	} fallbacks[] = {
		{device->software_rss, "RSS"},
		{!device->software_rss && port->rx_queues && port->rxq->work & WEFT_RX_SPREAD,
		 "steering"},
		{device->noticed & WEFT_NOTICE_TX_QUEUES, "TX queue sharing"},
		{weft_port_has(port, WEFT_PARTIAL_CHECKSUMS), "checksum completion"},
		{port->txq->work & WEFT_TX_ONE_POOL, "copying between pools"},
	};
	char *list = device->in_software;

	*list = '\0';
	for (size_t i = 0, used = 0; i < RTE_DIM(fallbacks); i++, used = strlen(list))
		if (fallbacks[i].used)
			snprintf(list + used, sizeof(device->in_software) - used, "%s%s",
				 used ? ", " : "", fallbacks[i].name);
	return list;
}

static void describe_started(struct weft_port *port, struct weft_port_info *info)
{
	info->rx_path = port->device->rx_path;
	info->tx_path = port->device->tx_path;
	info->in_software = list_software(port);
	info->rx_queues = port->rx_queues;
	info->tx_queues = port->tx_queues;
	for (unsigned i = 0; i < port->rx_queues; i++)
		info->rx_packets += weft_counter_read(&port->rxq[i].packets) +
				    weft_counter_read(&port->rxq[i].dropped);
	for (unsigned i = 0; i < port->tx_queues; i++) {
		info->tx_packets += weft_counter_read(&port->txq[i].packets);
		info->tx_bytes += weft_counter_read(&port->txq[i].bytes);
	}
}

void weft_port_describe(struct weft_port *port, struct weft_port_info *info)
{
	const struct weft_port_counts *counts = &port->counts;

	if (port->started)
		weft_port_read_stats(port);
	*info = (struct weft_port_info){
		.config = port->config,
		.index = port->index,
		.mac = port->mac,
		.driver = port->driver ? port->driver->name : "",
		.pmd = port->device ? port->device->info.driver_name : "",
		.rx_path = "",
		.tx_path = "",
		.in_software = "",
		.numa_node = port->node,
		.link_up = port->link_up,
		.speed_mbps = port->speed_mbps,
		.rx_packets = counts->rx_packets,
		.tx_packets = counts->tx_packets,
		.rx_bytes = counts->rx_bytes,
		.tx_bytes = counts->tx_bytes,
		.rx_missed = counts->rx_missed,
		.rx_errors = counts->rx_errors,
		.rx_no_buffer = counts->rx_no_buffer,
		.tx_errors = counts->tx_errors,
	};
	if (port->driver && port->device && port->started)
		describe_started(port, info);
}
