/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens, restarts and closes the two ports. */
#include "cable.h"

#include "base/time.h"
#include "drivers/drivers.h"
#include "port/pools.h"

static int about(const struct weft_port *port, int status, struct weft_error *error)
{
	if (status)
		weft_error_prefix(error, "port %s", port->config.name);
	return status;
}

static int provide(struct cable *cable, struct weft_error *error)
{
	struct weft_port *const ports[] = {&cable->ports[0], &cable->ports[1]};

	return weft_pools_provide(cable->pools, ports, RTE_DIM(ports), 1, MOST_FRAMES, error);
}

static int open_port(struct weft_port *port, unsigned index, const char *device,
		     const struct weft_log *log, struct weft_error *error)
{
	*port = (struct weft_port){
		.config = {.name = {'A' + index}, .mtu = JUMBO_MTU},
		.index = index,
		.log = log,
		.interrupts = true,
		.tx_queues = 1,
	};
	if (strlen(device) >= sizeof(port->config.device))
		return weft_fail(error, EINVAL, "a device's name and arguments are too long");
	snprintf(port->config.device, sizeof(port->config.device), "%s", device);

	const int status = weft_port_open(port, weft_drivers, error);
	port->rx_queues = RTE_MIN(port->useful_rx_queues, (unsigned)MOST_QUEUES);
	return about(port, status, error);
}

/* Some devices can start only once, so the first start asks for all that any check needs. */
static int start_port(struct cable *cable, struct weft_port *port, struct weft_error *error)
{
	if (weft_port_start(port, cable->pools, &cable->jumbo_refusals[port->index]) == 0)
		return 0;
	port->config.mtu = RTE_ETHER_MTU;
	return about(port, weft_port_start(port, cable->pools, error), error);
}

int cable_open(struct cable *cable, char *const devices[2], const struct weft_log *log,
	       struct weft_error *error)
{
	cable->pools = weft_pools_create(false, false, error);
	if (!cable->pools)
		return -ENOMEM;

	int status = weft_rcu_init(&cable->rcu, error);
	for (unsigned i = 0; i < 2 && !status; i++)
		status = open_port(&cable->ports[i], i, devices[i], log, error);
	status = status ?: provide(cable, error);
	for (unsigned i = 0; i < 2 && !status; i++)
		status = start_port(cable, &cable->ports[i], error);
	return status;
}

int cable_restart(struct cable *cable, struct weft_error *error)
{
	for (unsigned i = 0; i < 2; i++) {
		weft_port_stop(&cable->ports[i], &cable->counters);
		cable->ports[i].config.mtu = RTE_ETHER_MTU;
		cable->ports[i].interrupts = false;
	}

	int status = provide(cable, error);
	for (struct weft_port *port = cable->ports; port < cable->ports + 2 && !status; port++)
		status = about(port, weft_port_start(port, cable->pools, error), error);
	return status;
}

int cable_close(struct cable *cable, struct weft_error *error)
{
	for (unsigned i = 0; i < 2; i++)
		weft_port_stop(&cable->ports[i], &cable->counters);
	for (unsigned i = 0; i < 2; i++)
		weft_port_close(&cable->ports[i]);
	if (cable->rcu.qsbr)
		weft_rcu_fini(&cable->rcu);
	return weft_pools_destroy(cable->pools, error);
}

void cable_service(struct cable *cable)
{
	for (unsigned i = 0; i < 2; i++)
		weft_port_service(&cable->ports[i], weft_now_ms());
}
