/* SPDX-License-Identifier: BSD-3-Clause */
/* Receives frames. The slow path makes up in software for what the device lacks. */
#include "base/bits.h"
#include "port/internal.h"

#define MIN_BURST 8 /* i40e's vector path returns nothing if asked for fewer. */

static __rte_always_inline unsigned read_device(const struct weft_rxq *queue, uint16_t source,
						struct rte_mbuf **mbufs, unsigned room)
{
	unsigned count = 0, got;

	do {
		got = rte_eth_rx_burst(queue->ethdev, source, mbufs + count,
				       RTE_MIN(room - count, (unsigned)queue->poll_size));
		count += got;
	} while (got == WEFT_RX_CHUNK && room - count >= MIN_BURST);
	return count;
}

/*
 * The device may have more queues than the port's R. Queue N then tries the device's N, N + R, N +
 * 2R... until one has frames.
 */
static unsigned gather(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned room)
{
	const unsigned sources = queue->port->device->setup.rx_queues;
	const unsigned first = queue->source;
	unsigned count;

	if (first >= sources)
		return 0;
	do {
		const unsigned next = queue->source + queue->port->rx_queues;

		count = read_device(queue, queue->source, mbufs, room);
		queue->source = next < sources ? next : queue->index;
	} while (!count && queue->source != first);
	return count;
}

static void enqueue_for(struct weft_rxq *queue, struct weft_rxq *target, struct rte_mbuf **mbufs,
			unsigned count, struct weft_counters *counters)
{
	const unsigned taken = rte_ring_mp_enqueue_burst(target->ring, (void **)mbufs, count, NULL);

	weft_count(&counters->held, taken);
	if (taken < count)
		weft_rxq_drop(queue, mbufs + taken, count - taken, WEFT_DROP_RX_RING_FULL,
			      counters);
	weft_rxq_wake(target);
}

static void spread(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned count,
		   struct weft_counters *counters)
{
	struct rte_mbuf *share[WEFT_MOST_POLLED];
	uint8_t targets[WEFT_MOST_POLLED];

	weft_rss_apply(queue, mbufs, count, targets);
	weft_steering_apply(queue->port, mbufs, count, targets);
	for (uint64_t left = weft_first_bits(count); left;) {
		const uint8_t target = targets[__builtin_ctzll(left)];
		unsigned size = 0;

		for (unsigned i = 0; i < count; i++) {
			if (targets[i] == target) {
				share[size++] = mbufs[i];
				left &= ~weft_bit(i);
			}
		}
		enqueue_for(queue, &queue->port->rxq[target], share, size, counters);
	}
}

static unsigned read_ring(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned room,
			  struct weft_counters *counters)
{
	const unsigned count = rte_ring_sc_dequeue_burst(queue->ring, (void **)mbufs, room, NULL);

	weft_count(&counters->held, -(uint64_t)count);
	return count;
}

static __rte_noinline unsigned poll_slow_path(struct weft_rxq *queue, uint32_t work,
					      struct rte_mbuf **mbufs, unsigned room,
					      struct weft_counters *counters)
{
	/* Frames that software RSS left in the ring are older than the device's, so go first. */
	if ((work & (WEFT_RX_RING | WEFT_RX_SPREAD)) == WEFT_RX_RING &&
	    !rte_ring_empty(queue->ring))
		return read_ring(queue, mbufs, room, counters);

	/* A port that is down must not touch shared rings, so that its peer can go away safely. */
	const bool idle = work & WEFT_RX_DOWN && weft_port_has(queue->port, WEFT_SHARES_RINGS);
	unsigned count = idle ? 0 : gather(queue, mbufs, room);

	weft_count(&counters->received, count);
	if (work & WEFT_RX_DOWN) {
		weft_rxq_drop(queue, mbufs, count, WEFT_DROP_RX_PORT_DOWN, counters);
		count = 0;
	}
	if (work & WEFT_RX_FIXUP)
		count = weft_rxq_fix_up(queue, mbufs, count, counters);
	if (work & WEFT_RX_RESTORE_TAGS)
		weft_restore_vlan_tags(mbufs, count);
	if (!(work & WEFT_RX_SPREAD))
		return count;
	if (count)
		spread(queue, mbufs, count, counters);
	return read_ring(queue, mbufs, room, counters);
}

unsigned weft_rxq_poll(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned room,
		       struct weft_counters *counters)
{
	const uint32_t work = weft_observe(queue->work);
	unsigned count;

	if (likely(!work)) {
		count = read_device(queue, queue->index, mbufs, room);
		weft_count(&counters->received, count);
	} else {
		count = poll_slow_path(queue, work, mbufs, room, counters);
	}
	weft_count(&queue->packets, count);
	return count;
}
