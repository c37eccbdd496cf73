/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives each RX queue one file descriptor to sleep on, for its device queues and its ring. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "port/internal.h"

static bool watch(const struct weft_rxq *queue, int fd)
{
	struct epoll_event event = {.events = EPOLLIN};

	return epoll_ctl(queue->event_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static int source_fd(const struct weft_rxq *queue, unsigned source)
{
	const struct weft_port *port = queue->port;

	return port->driver->rx_fd ? port->driver->rx_fd(port, source)
				   : rte_eth_dev_rx_intr_ctl_q_get_fd(queue->ethdev, source);
}

/*
 * A VF may have fewer vectors than queues. If two workers slept on one, the first to wake would
 * clear the event and mask the vector, and the other could sleep on. So a vector serves only its
 * first queue. sfc has a vector for each queue, but tells ethdev of the first alone.
 */
static bool shares_vector(const struct weft_rxq *queue, unsigned source)
{
	for (unsigned earlier = 0; earlier < source; earlier++)
		if (source_fd(queue, earlier) == source_fd(queue, source))
			return true;
	return false;
}

int weft_rxq_open_events(struct weft_rxq *queue, struct weft_error *error)
{
	const struct weft_port *port = queue->port;

	if (!port->device->setup.conf.intr_conf.rxq)
		return 0;
	queue->event_fd = epoll_create1(EPOLL_CLOEXEC);
	queue->ring_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (queue->event_fd < 0 || queue->ring_fd < 0 || !watch(queue, queue->ring_fd))
		return weft_fail(error, EMFILE, "no descriptor for a queue; raise `ulimit -n`");
	for (unsigned source = queue->index; source < port->device->setup.rx_queues;
	     source += port->rx_queues) {
		if (shares_vector(queue, source) || !watch(queue, source_fd(queue, source))) {
			weft_rxq_close_events(queue);
			weft_port_notice(
				port, WEFT_NOTICE_INTERRUPTS,
				"RX queue %u has no interrupt of its own, so its worker will nap",
				queue->index);
			break;
		}
	}
	return 0;
}

void weft_rxq_close_events(struct weft_rxq *queue)
{
	if (queue->event_fd >= 0)
		close(queue->event_fd);
	if (queue->ring_fd >= 0)
		close(queue->ring_fd);
	queue->event_fd = queue->ring_fd = -1;
}

static bool switch_interrupts(struct weft_rxq *queue, bool on)
{
	const struct weft_port *port = queue->port;
	bool done = true;
	eventfd_t events;

	if (weft_port_has(port, WEFT_READABLE_QUEUES))
		return true;
	for (unsigned source = queue->index; source < port->device->setup.rx_queues;
	     source += port->rx_queues) {
		rte_spinlock_lock(&port->device->interrupt_lock);
		if (on)
			done &= rte_eth_dev_rx_intr_enable(queue->ethdev, source) == 0;
		else if (!weft_port_has(port, WEFT_SELF_MASKING))
			rte_eth_dev_rx_intr_disable(queue->ethdev, source);
		rte_spinlock_unlock(&port->device->interrupt_lock);
		if (!on && !weft_port_has(port, WEFT_CONSUMES_EVENTS))
			eventfd_read(source_fd(queue, source), &events);
	}
	return done;
}

bool weft_rxq_arm(struct weft_rxq *queue)
{
	if (queue->event_fd < 0)
		return false;
	if (!switch_interrupts(queue, true)) {
		switch_interrupts(queue, false);
		return false;
	}
	/* Either the next poll finds a frame in the ring, or the frame's producer sees `armed`. */
	__atomic_store_n(&queue->armed, true, __ATOMIC_RELAXED);
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	return true;
}

void weft_rxq_disarm(struct weft_rxq *queue)
{
	eventfd_t events;

	if (queue->event_fd < 0)
		return;
	__atomic_store_n(&queue->armed, false, __ATOMIC_RELAXED);
	switch_interrupts(queue, false);
	if (queue->ring)
		eventfd_read(queue->ring_fd, &events);
}

void weft_rxq_wake(struct weft_rxq *queue)
{
	if (queue->event_fd < 0)
		return;
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (__atomic_load_n(&queue->armed, __ATOMIC_RELAXED) &&
	    __atomic_exchange_n(&queue->armed, false, __ATOMIC_RELAXED))
		eventfd_write(queue->ring_fd, 1);
}
