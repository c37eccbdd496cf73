/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends frames. */
#include "port/internal.h"

static __rte_always_inline unsigned write_device(struct weft_txq *queue, struct rte_mbuf **mbufs,
						 unsigned count, struct weft_counters *counters)
{
	const unsigned sent = rte_eth_tx_burst(queue->ethdev, queue->index, mbufs, count);

	weft_count(&queue->packets, sent);
	weft_count(&counters->sent, sent);
	return sent;
}

/* Fast free returns every buffer to one pool, so frames from other pools are copied first. */
static __rte_noinline unsigned send_from_one_pool(struct weft_txq *queue, struct rte_mbuf **mbufs,
						  unsigned count, struct weft_counters *counters)
{
	struct rte_mempool *pool = queue->port->device->pool;
	unsigned ready;

	for (ready = 0; ready < count; ready++) {
		if (mbufs[ready]->pool == pool)
			continue;

		struct rte_mbuf *copy = weft_mbuf_copy(mbufs[ready], pool);
		if (!copy)
			break;
		rte_pktmbuf_free(mbufs[ready]);
		mbufs[ready] = copy;
	}

	const unsigned sent = write_device(queue, mbufs, ready, counters);
	if (sent < ready || ready == count)
		return sent;
	weft_drop_mbufs(counters, &mbufs[ready], 1, queue->port->index, WEFT_DROP_TX_NO_BUFFER);
	return ready + 1;
}

static __rte_noinline unsigned send_by_driver(struct weft_txq *queue, struct rte_mbuf **mbufs,
					      unsigned count, struct weft_counters *counters)
{
	for (unsigned i = 0; i < count; i++) {
		if (!queue->port->driver->send(queue->port, mbufs[i])) {
			weft_count_drop(counters, mbufs[i], queue->port->index,
					WEFT_DROP_TX_REFUSED);
			continue;
		}
		weft_count(&queue->packets, 1);
		weft_count(&queue->bytes, mbufs[i]->pkt_len);
		weft_count(&counters->sent, 1);
	}
	rte_pktmbuf_free_bulk(mbufs, count);
	return count;
}

unsigned weft_txq_send(struct weft_txq *queue, struct rte_mbuf **mbufs, unsigned count,
		       struct weft_counters *counters)
{
	const uint32_t work = weft_observe(queue->work);

	if (likely(!work))
		return write_device(queue, mbufs, count, counters);
	if (work & WEFT_TX_BY_DRIVER)
		return send_by_driver(queue, mbufs, count, counters);
	return send_from_one_pool(queue, mbufs, count, counters);
}
