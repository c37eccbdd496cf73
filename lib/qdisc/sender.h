/* SPDX-License-Identifier: BSD-3-Clause */
/* One worker's side of transmit. Call these on that worker, RCU-online, unless they say not. */
#pragma once

#include <rte_mbuf.h>

#include "base/bits.h"
#include "qdisc/tx.h"

#define WEFT_TX_BUFFER_SIZE 256
#define WEFT_TX_FLUSH_THRESHOLD 64 /* a call of the PMD costs about as much as a few packets do */

/* What this round has for one port. Empty after every flush. */
struct weft_tx_buffer {
	unsigned count;
	/* An exclusive queue for which nothing waits, for as long as this path is the port's. */
	uint32_t bypass_path; /* its serial number, or 0 */
	struct weft_txq *bypass;
	struct weft_qdisc_stats stats;
	struct rte_mbuf *mbufs[WEFT_TX_BUFFER_SIZE + 8]; /* a vector store may write past the end */
};

struct weft_sender {
	uint64_t buffered; /* ports whose buffer is in use */
	uint64_t owned; /* ports with a backlog that this worker must retry */
	uint64_t bypassing; /* ports whose buffer has a `bypass_path` */
	unsigned worker;
	uint64_t over_threshold; /* ports with WEFT_TX_FLUSH_THRESHOLD packets; beside `loaded` it
				    would stall */
	struct weft_counters *counters;
	struct weft_tx_path *const *paths; /* by port, under RCU; NULL while a port is closed */
	uint64_t active; /* ports that got packets since the last weft_sender_flush_quiet() */
	struct weft_tx_buffer buffers[WEFT_MAX_PORTS];
};

/*
 * Sends or queues every buffer, and retries the backlogs that this worker owns. Returns whether
 * it still owns one; it must then not sleep. Once it returns false, the worker may stay away for
 * ever. A backlog that its device has refused for some seconds is dropped, so that time comes.
 */
bool weft_sender_flush(struct weft_sender *sender);
void weft_sender_flush_port(struct weft_sender *sender, unsigned port);
/* Within a round: the same, but less than a batch, or than a doorbell, may stay in an buffer. */
void weft_sender_flush_whole(struct weft_sender *sender);

/*
 * For the control thread, when a worker has stopped polling and cannot wait for that. Leaves each
 * backlog that it owns to another worker that serves it, and drops the others.
 */
void weft_sender_discard(struct weft_sender *sender);

/*
 * Keeps order when an RX queue changes hands. Set a fence on the old poller's sender, after the
 * flush that follows its last poll; once it has passed, nothing that another worker sends can
 * overtake those packets. For the control thread, or any worker that is RCU-online.
 */
struct weft_fence {
	struct {
		uint32_t path; /* its serial number; 0: nothing to wait for */
		uint32_t position;
	} ports[WEFT_MAX_PORTS];
};

void weft_fence_set(struct weft_fence *fence, const struct weft_sender *sender);
bool weft_fence_passed(const struct weft_fence *fence, const struct weft_sender *sender);

/* Between passes over the queues: an buffer that the last pass gave nothing waits no longer. */
static inline void weft_sender_flush_quiet(struct weft_sender *sender)
{
	weft_for_each_bit(port, sender->buffered & ~sender->active)
		weft_sender_flush_port(sender, port);
	sender->active = 0;
}

/* Where to write `count` more packets for a port, 64 at most. They are the sender's from now. */
static inline struct rte_mbuf **weft_sender_append(struct weft_sender *sender, unsigned port,
						   unsigned count)
{
	struct weft_tx_buffer *buffer = &sender->buffers[port];

	if (unlikely(buffer->count + count > WEFT_TX_BUFFER_SIZE))
		weft_sender_flush_port(sender, port);
	sender->buffered |= weft_bit(port);
	sender->active |= weft_bit(port);
	buffer->count += count;
	sender->over_threshold |= (uint64_t)(buffer->count >= WEFT_TX_FLUSH_THRESHOLD) << port;
	return &buffer->mbufs[buffer->count - count];
}
