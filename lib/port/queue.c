/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates and destroys a port's queues. */
#include <stdlib.h>

#include <rte_malloc.h>

#include "base/memory.h"
#include "port/internal.h"

static uint32_t rx_work(const struct weft_port *port, unsigned index)
{
	const struct weft_setup *setup = &port->device->setup;
	const bool needs_fixup =
		weft_port_has(port, WEFT_CHAINS | WEFT_FOREIGN_MBUFS | WEFT_PARTIAL_CHECKSUMS) ||
		setup->chains;
	const bool has_one_source =
		index < setup->rx_queues && index + port->rx_queues >= setup->rx_queues;

	return (needs_fixup ? WEFT_RX_FIXUP : 0) |
	       (port->device->strips_vlan ? WEFT_RX_RESTORE_TAGS : 0) |
	       (has_one_source ? 0 : WEFT_RX_GATHER);
}

/* rte_ring_create() would need a name that no other engine in the process uses. */
static struct rte_ring *create_ring(int node)
{
	const size_t size = rte_ring_get_memsize(WEFT_SPREAD_RING_SIZE);
	struct rte_ring *ring = rte_zmalloc_socket(NULL, size, RTE_CACHE_LINE_SIZE, node)
					?: rte_zmalloc(NULL, size, RTE_CACHE_LINE_SIZE);

	if (ring)
		rte_ring_init(ring, "spread", WEFT_SPREAD_RING_SIZE, RING_F_SC_DEQ);
	return ring;
}

static void init_queues(struct weft_port *port)
{
	const struct weft_device *device = port->device;
	const bool fast_free =
		device->setup.conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;

	for (unsigned i = 0; i < port->rx_queues; i++)
		port->rxq[i] = (struct weft_rxq){
			.port = port,
			.index = i,
			.ring_size = device->setup.rx_backlog ?: device->setup.rx_ring,
			.poll_size = device->setup.poll_size,
			.ethdev = port->ethdev,
			.source = i,
			.work = rx_work(port, i),
			.event_fd = -1,
			.ring_fd = -1,
		};
	for (unsigned i = 0; i < port->tx_queues; i++)
		port->txq[i] = (struct weft_txq){
			.port = port,
			.index = i,
			.ring_size = device->setup.tx_ring,
			.doorbell_size = device->setup.doorbell_size,
			.ethdev = port->ethdev,
			.work = (port->driver->send ? WEFT_TX_BY_DRIVER : 0) |
				(fast_free && !weft_pools_single(device->pools) ? WEFT_TX_ONE_POOL
										: 0),
		};
}

static void free_queues(struct weft_port *port)
{
	for (unsigned i = 0; i < port->rx_queues; i++) {
		weft_rxq_close_events(&port->rxq[i]);
		rte_free(port->rxq[i].ring);
	}
	free(port->rxq);
	port->rxq = NULL;
	port->txq = NULL;
}

int weft_queues_create(struct weft_port *port, struct weft_error *error)
{
	int status = 0;

	port->rxq = weft_zalloc(port->rx_queues * sizeof(*port->rxq) +
				port->tx_queues * sizeof(*port->txq));
	if (!port->rxq)
		return weft_fail_memory(error, "a port's queues");
	port->txq = (struct weft_txq *)(port->rxq + port->rx_queues);
	init_queues(port);
	for (unsigned i = 0; i < port->rx_queues && !status; i++) {
		struct weft_rxq *queue = &port->rxq[i];

		if (port->rx_queues > 1)
			queue->ring = create_ring(port->node);
		if (port->rx_queues > 1 && !queue->ring)
			status = weft_fail_memory(error, "a queue's ring");
		else
			status = weft_rxq_open_events(queue, error);
	}
	if (status)
		free_queues(port);
	return status;
}

void weft_queues_destroy(struct weft_port *port, struct weft_counters *counters)
{
	for (unsigned i = 0; i < port->rx_queues; i++) {
		struct weft_rxq *queue = &port->rxq[i];
		struct rte_mbuf *mbuf;

		while (queue->ring && rte_ring_sc_dequeue(queue->ring, (void **)&mbuf) == 0) {
			weft_count(&counters->held, -1);
			weft_rxq_drop(queue, &mbuf, 1, WEFT_DROP_RX_PORT_DOWN, counters);
		}
		port->counts.rx_packets += queue->packets + queue->dropped;
	}
	for (unsigned i = 0; i < port->tx_queues; i++) {
		port->counts.tx_packets += port->txq[i].packets;
		port->counts.tx_bytes += port->txq[i].bytes;
	}
	free_queues(port);
}

void weft_rxqs_set_work(struct weft_port *port, uint32_t work, bool on)
{
	for (unsigned i = 0; i < port->rx_queues; i++) {
		struct weft_rxq *queue = &port->rxq[i];

		weft_publish(queue->work, on ? queue->work | work : queue->work & ~work);
	}
}
