/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Follows ethdev's reset, removal and recovery events. A PMD reports them on the EAL's interrupt
 * thread, which only records the device's new state. The control thread acts on it.
 */
#include <sched.h>

#include "base/addr.h"
#include "port/internal.h"

/* A PF that is down, or being reconfigured, can take minutes to answer its VFs again. */
#define RETRY_MS 1000

static const struct {
	enum rte_eth_event_type event;
	enum weft_device_state state;
} transitions[] = {
	{RTE_ETH_EVENT_INTR_RESET, WEFT_DEVICE_NEEDS_RESET},
	{RTE_ETH_EVENT_ERR_RECOVERING, WEFT_DEVICE_RECOVERING},
	{RTE_ETH_EVENT_RECOVERY_SUCCESS, WEFT_DEVICE_NEEDS_RESTART},
	{RTE_ETH_EVENT_RECOVERY_FAILED, WEFT_DEVICE_LOST},
	{RTE_ETH_EVENT_INTR_RMV, WEFT_DEVICE_LOST},
};

enum weft_device_state weft_port_device_state(const struct weft_port *port)
{
	return port->device ? __atomic_load_n(&port->device->state, __ATOMIC_RELAXED)
			    : WEFT_DEVICE_WORKING;
}

/* Fails if an event has changed the state meanwhile, for the newer state must not be lost. */
static bool change_state(struct weft_device *device, enum weft_device_state from,
			 enum weft_device_state to)
{
	return __atomic_compare_exchange_n(&device->state, &from, to, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}

void weft_device_set_state(struct weft_device *device, enum weft_device_state state)
{
	enum weft_device_state old;

	do
		old = __atomic_load_n(&device->state, __ATOMIC_RELAXED);
	while (old != WEFT_DEVICE_LOST && !change_state(device, old, state));
}

static int on_event(uint16_t ethdev, enum rte_eth_event_type event, void *device, void *unused)
{
	for (size_t i = 0; i < RTE_DIM(transitions); i++)
		if (transitions[i].event == event)
			weft_device_set_state(device, transitions[i].state);
	return 0;
}

int weft_device_watch(struct weft_port *port, struct weft_error *error)
{
	port->device->watched = true;
	for (size_t i = 0; i < RTE_DIM(transitions); i++)
		if (rte_eth_dev_callback_register(port->ethdev, transitions[i].event, on_event,
						  port->device) != 0)
			return weft_fail_memory(error, "a device's events");
	return 0;
}

void weft_device_unwatch(struct weft_port *port)
{
	for (size_t i = 0; i < RTE_DIM(transitions) && port->device->watched; i++)
		while (rte_eth_dev_callback_unregister(port->ethdev, transitions[i].event, on_event,
						       port->device) == -EAGAIN)
			sched_yield();
}

/* The PF may have given the VF another MAC address, or another number of queues. */
static int reset(struct weft_port *port, struct weft_error *error)
{
	struct weft_device *device = port->device;
	const int status = rte_eth_dev_reset(port->ethdev);

	if (status == -ENOTSUP)
		return 0;
	if (status || rte_eth_dev_info_get(port->ethdev, &device->info) != 0 ||
	    rte_eth_macaddr_get(port->ethdev, (struct rte_ether_addr *)&device->mac) != 0)
		return weft_fail(error, EAGAIN, "%s does not come out of its reset%s", device->name,
				 device->vf ? "; its PF may be down" : "");
	return weft_device_adopt(port, error);
}

int weft_port_recover(struct weft_port *port, uint64_t now_ms, struct weft_error *error)
{
	struct weft_device *device = port->device;
	const enum weft_device_state state = weft_port_device_state(port);

	if ((state != WEFT_DEVICE_NEEDS_RESET && state != WEFT_DEVICE_NEEDS_RESTART) ||
	    now_ms < device->recovery_due_ms || !change_state(device, state, WEFT_DEVICE_WORKING))
		return -EBUSY;
	device->recovery_due_ms = now_ms + RETRY_MS;
	weft_device_stop(port);
	return state == WEFT_DEVICE_NEEDS_RESET ? reset(port, error) : 0;
}

void weft_port_recover_again(struct weft_port *port)
{
	change_state(port->device, WEFT_DEVICE_WORKING, WEFT_DEVICE_NEEDS_RESET);
}
