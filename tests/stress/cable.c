/* SPDX-License-Identifier: BSD-3-Clause */
#include "cable.h"

#include <sanitizer/tsan_interface.h>

#include <rte_ethdev.h>
#include <rte_mbuf_pool_ops.h>

enum {
	QUEUES = 16,
	BURST = 24, /* This is less than a PMD's full burst, so that each poll is one call. */
};

/* The fields are plain, so two workers that use one queue at once are reported as a race. */
struct queue {
	struct rte_mempool *pool;
	uint16_t port;
	unsigned cursor;
};

static struct queue rx_queues[RTE_MAX_ETHPORTS][QUEUES], tx_queues[RTE_MAX_ETHPORTS][QUEUES];
static void *rx_data[RTE_MAX_ETHPORTS][QUEUES], *tx_data[RTE_MAX_ETHPORTS][QUEUES];
static const struct frame *traffic;
static unsigned traffic_count;
static bool unplugged;
static uint64_t received[RTE_MAX_LCORE], sent[RTE_MAX_LCORE];
static struct rte_mempool_ops real_ops;

static void count_on_lcore(uint64_t *counters, unsigned frames)
{
	if (rte_lcore_id() < RTE_MAX_LCORE)
		__atomic_fetch_add(&counters[rte_lcore_id()], frames, __ATOMIC_RELAXED);
}

static uint16_t receive(void *data, struct rte_mbuf **mbufs, uint16_t room)
{
	struct queue *queue = data;
	uint16_t count = 0;

	if (__atomic_load_n(&unplugged, __ATOMIC_RELAXED))
		return 0;
	for (unsigned n = 0; n < traffic_count && count < RTE_MIN(room, BURST); n++) {
		const struct frame *frame = &traffic[queue->cursor++ % traffic_count];
		struct rte_mbuf *mbuf =
			frame->port == queue->port ? rte_pktmbuf_alloc(queue->pool) : NULL;

		if (!mbuf)
			continue;
		memcpy(rte_pktmbuf_append(mbuf, frame->length), frame->bytes, frame->length);
		mbuf->port = queue->port;
		mbufs[count++] = mbuf;
	}
	count_on_lcore(received, count);
	return count;
}

static uint16_t transmit(void *data, struct rte_mbuf **mbufs, uint16_t count)
{
	((struct queue *)data)->cursor++;
	for (unsigned n = 0; n < count; n++)
		rte_pktmbuf_free(mbufs[n]);
	count_on_lcore(sent, count);
	return count;
}

/* The linker sends Weft's calls of these two functions here. */
typeof(rte_eth_rx_queue_setup) __real_rte_eth_rx_queue_setup, __wrap_rte_eth_rx_queue_setup;
typeof(rte_eth_dev_start) __real_rte_eth_dev_start, __wrap_rte_eth_dev_start;

int __wrap_rte_eth_rx_queue_setup(uint16_t port, uint16_t queue, uint16_t descriptors,
				  unsigned socket, const struct rte_eth_rxconf *conf,
				  struct rte_mempool *pool)
{
	RTE_VERIFY(queue < QUEUES);
	rx_queues[port][queue] = (struct queue){pool, port};
	return __real_rte_eth_rx_queue_setup(port, queue, descriptors, socket, conf, pool);
}

int __wrap_rte_eth_dev_start(uint16_t port)
{
	struct rte_eth_fp_ops *ops = &rte_eth_fp_ops[port];
	const int status = __real_rte_eth_dev_start(port);

	if (status)
		return status;
	for (unsigned queue = 0; queue < QUEUES; queue++) {
		rx_data[port][queue] = &rx_queues[port][queue];
		tx_data[port][queue] = &tx_queues[port][queue];
	}
	ops->rxq.data = rx_data[port];
	ops->txq.data = tx_data[port];
	ops->rx_pkt_burst = receive;
	ops->tx_pkt_burst = transmit;
	return 0;
}

/* A mempool's ring is inside DPDK. These say that a buffer's reuse comes after its return. */
static int enqueue(struct rte_mempool *pool, void *const *objects, unsigned count)
{
	for (unsigned n = 0; n < count; n++)
		__tsan_release(objects[n]);
	return real_ops.enqueue(pool, objects, count);
}

static int dequeue(struct rte_mempool *pool, void **objects, unsigned count)
{
	const int status = real_ops.dequeue(pool, objects, count);

	for (unsigned n = 0; !status && n < count; n++)
		__tsan_acquire(objects[n]);
	return status;
}

void cable_plug(const struct frame *frames, unsigned count)
{
	traffic = frames;
	traffic_count = count;
	for (unsigned n = 0; n < rte_mempool_ops_table.num_ops; n++) {
		struct rte_mempool_ops *ops = &rte_mempool_ops_table.ops[n];

		if (strcmp(ops->name, rte_mbuf_best_mempool_ops()) == 0) {
			real_ops = *ops;
			ops->enqueue = enqueue;
			ops->dequeue = dequeue;
		}
	}
}

void cable_unplug(void)
{
	__atomic_store_n(&unplugged, true, __ATOMIC_RELAXED);
}

uint64_t cable_received(unsigned lcore)
{
	return __atomic_load_n(&received[lcore], __ATOMIC_RELAXED);
}

uint64_t cable_sent(unsigned lcore)
{
	return __atomic_load_n(&sent[lcore], __ATOMIC_RELAXED);
}
