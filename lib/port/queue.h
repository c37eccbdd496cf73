/* SPDX-License-Identifier: BSD-3-Clause */
/* Workers use a port through its queues. Only one thread at a time may use a queue. */
#pragma once

#include <rte_mbuf.h>

#include "port/port.h"

/* Each of these takes a queue off its fast path. */
enum weft_queue_work {
	WEFT_RX_DOWN = 1 << 0, /* The port is down, so all that arrives is dropped. */
	WEFT_RX_FIXUP = 1 << 1, /* Frames may need weft_rxq_fix_up(). */
	WEFT_RX_GATHER = 1 << 2, /* It reads several of the device's queues, or none. */
	WEFT_RX_SPREAD = 1 << 3, /* What it reads is spread over the rings of all the queues. */
	WEFT_RX_RING = 1 << 4, /* Its ring may hold frames. */
	WEFT_TX_ONE_POOL = 1 << 5, /* Fast free is on, but there are several pools. */
	WEFT_TX_BY_DRIVER = 1 << 6, /* The driver sends, rather than the PMD. */
	WEFT_RX_RESTORE_TAGS = 1 << 7, /* The device may have stripped VLAN tags. */
};

struct weft_rxq {
	struct weft_port *port;
	uint16_t index;
	uint16_t ring_size;
	uint16_t poll_size;
	uint16_t ethdev;
	uint16_t source; /* This queue of the device is read next. */
	uint32_t work; /* These are bits of `enum weft_queue_work`. */
	uint64_t packets; /* Polls have returned this many. */
	uint64_t dropped, too_long;

	/* The workers of other queues read these. */
	struct rte_ring *ring __rte_cache_aligned; /* It is NULL if the port has one queue. */
	/* It becomes readable when an armed queue has frames, and is -1 without interrupts. */
	int event_fd;
	int ring_fd;
	bool armed;
} __rte_cache_aligned;

struct weft_txq {
	struct weft_port *port;
	uint16_t index;
	uint16_t ring_size;
	uint16_t doorbell_size; /* One doorbell announces at most this many packets. */
	uint16_t ethdev;
	uint32_t work; /* These are bits of `enum weft_queue_work`. */
	uint64_t packets;
	uint64_t bytes; /* The driver sent these, so the PMD has not counted them. */
	bool busy; /* A qdisc sets this while it sends, as any worker may run the qdisc. */
} __rte_cache_aligned;

/*
 * Receives up to `room` frames; `room` is from 8 to 64. Each frame is in one segment of one of the
 * port's pools, with its checksums and VLAN tags in place. It counts what it receives and drops. If
 * the port has steering rules, the caller must be RCU-online.
 */
unsigned weft_rxq_poll(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned room,
		       struct weft_counters *counters);

/*
 * Makes one call of rte_eth_tx_burst(). Each frame must have one segment and one reference, and
 * come from the port's weft_pools. Returns how many it consumed, and counts those as sent or
 * dropped. The rest stay the caller's, in order in `mbufs`, though copies may have replaced some.
 */
unsigned weft_txq_send(struct weft_txq *queue, struct rte_mbuf **mbufs, unsigned count,
		       struct weft_counters *counters);

/*
 * To sleep, arm the queue, poll it once more, wait for `event_fd` if that found nothing, and disarm
 * it. If the queue cannot interrupt, arming returns false and needs no disarming.
 */
bool weft_rxq_arm(struct weft_rxq *queue);
void weft_rxq_disarm(struct weft_rxq *queue);
