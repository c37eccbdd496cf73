/* SPDX-License-Identifier: BSD-3-Clause */
/* The hot path's side of a port. A queue has one user at a time. */
#pragma once

#include <rte_mbuf.h>

#include "port/port.h"

/* Why a queue is off the plain path. */
enum weft_queue_work {
	WEFT_RX_DOWN = 1 << 0, /* drop all that arrives */
	WEFT_RX_FIXUP = 1 << 1, /* frames may need weft_rxq_fix_up() */
	WEFT_RX_GATHER = 1 << 2, /* it reads several of the device's queues, or none */
	WEFT_RX_SPREAD = 1 << 3, /* what it reads goes to the queues' rings */
	WEFT_RX_RING = 1 << 4, /* its ring may hold frames */
	WEFT_TX_ONE_POOL = 1 << 5, /* fast free is on, and there are several pools */
	WEFT_TX_BY_DRIVER = 1 << 6, /* the driver sends, not the PMD */
	WEFT_RX_RESTORE_TAGS = 1 << 7, /* The device may have stripped VLAN tags. */
};

struct weft_rxq {
	struct weft_port *port;
	uint16_t index;
	uint16_t ring_size;
	uint16_t poll_size;
	uint16_t ethdev;
	uint16_t source; /* the device's queue to read next */
	uint32_t work; /* enum weft_queue_work */
	uint64_t packets; /* that polls have returned */
	uint64_t dropped, too_long;

	/* Other queues' users read these. */
	struct rte_ring *ring __rte_cache_aligned; /* NULL if the port has one queue */
	int event_fd; /* readable when an armed queue has frames; -1 without interrupts */
	int ring_fd;
	bool armed;
} __rte_cache_aligned;

struct weft_txq {
	struct weft_port *port;
	uint16_t index;
	uint16_t ring_size;
	uint16_t doorbell_size; /* the most packets that one doorbell announces */
	uint16_t ethdev;
	uint32_t work; /* enum weft_queue_work */
	uint64_t packets;
	uint64_t bytes; /* that the PMD did not see */
	bool busy; /* A qdisc sets this while it sends, as any worker may run the qdisc. */
} __rte_cache_aligned;

/*
 * Up to `room` frames, 8 to 64, each in one segment of one of the port's pools and with its
 * checksums and VLAN tags in place. Counts `received`, and what it drops. Call it RCU-online if the
 * port steers.
 */
unsigned weft_rxq_poll(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned room,
		       struct weft_counters *counters);

/*
 * One rte_eth_tx_burst() of single-segment frames with one reference each, from any pool of the
 * port's weft_pools. Returns how many it consumed, and counts those as `sent` or dropped. The
 * rest stay the caller's, in `mbufs`, in order, though some may have been replaced by copies.
 */
unsigned weft_txq_send(struct weft_txq *queue, struct rte_mbuf **mbufs, unsigned count,
		       struct weft_counters *counters);

/*
 * To sleep: arm, poll once more, wait for `event_fd` if that found nothing, then disarm.
 * Arming returns false, and needs no disarming, if the queue cannot interrupt.
 */
bool weft_rxq_arm(struct weft_rxq *queue);
void weft_rxq_disarm(struct weft_rxq *queue);
