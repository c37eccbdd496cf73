/* SPDX-License-Identifier: BSD-3-Clause */
/* One worker's side of transmit. Call these on that worker, RCU-online, unless they say not. */
#pragma once

#include <rte_mbuf.h>

#include "base/bits.h"
#include "qdisc/tx.h"

#define WEFT_OUTBOX_SIZE 256
#define WEFT_OUTBOX_RIPE 64 /* a call of the PMD costs about as much as a few packets do */

/* What this round has for one port. Empty after every flush. */
struct weft_outbox {
	unsigned count;
	/* An exclusive queue for which nothing waits, for as long as this path is the port's. */
	uint32_t bypass_path; /* its serial number, or 0 */
	struct weft_txq *bypass;
	struct weft_qdisc_stats stats;
	struct rte_mbuf *mbufs[WEFT_OUTBOX_SIZE + 8]; /* a vector store may write past the end */
};

struct weft_sender {
	uint64_t loaded; /* ports whose outbox is in use */
	uint64_t owned; /* ports with a backlog that this worker must retry */
	uint64_t bypassing; /* ports whose outbox has a `bypass_path` */
	unsigned worker;
	uint64_t ripe; /* ports with WEFT_OUTBOX_RIPE packets; beside `loaded` it would stall */
	struct weft_counters *counters;
	struct weft_path *const *paths; /* by port, under RCU; NULL while a port is closed */
	uint64_t fed; /* ports that got packets since the last weft_sender_flush_quiet() */
	struct weft_outbox outbox[WEFT_MAX_PORTS];
};

/*
 * Sends or queues every outbox, and retries the backlogs that this worker owns. Returns whether
 * it still owns one; it must then not sleep. Once it returns false, the worker may stay away for
 * ever. A backlog that its device has refused for some seconds is dropped, so that time comes.
 */
bool weft_sender_flush(struct weft_sender *sender);
void weft_sender_flush_port(struct weft_sender *sender, unsigned port);
/* Within a round: the same, but less than a batch, or than a doorbell, may stay in an outbox. */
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

/* Between passes over the queues: an outbox that the last pass gave nothing waits no longer. */
static inline void weft_sender_flush_quiet(struct weft_sender *sender)
{
	weft_for_each_bit(port, sender->loaded & ~sender->fed)
		weft_sender_flush_port(sender, port);
	sender->fed = 0;
}

/* Where to write `count` more packets for a port, 64 at most. They are the sender's from now. */
static inline struct rte_mbuf **weft_sender_append(struct weft_sender *sender, unsigned port,
						   unsigned count)
{
	struct weft_outbox *outbox = &sender->outbox[port];

	if (unlikely(outbox->count + count > WEFT_OUTBOX_SIZE))
		weft_sender_flush_port(sender, port);
	sender->loaded |= weft_bit(port);
	sender->fed |= weft_bit(port);
	outbox->count += count;
	sender->ripe |= (uint64_t)(outbox->count >= WEFT_OUTBOX_RIPE) << port;
	return &outbox->mbufs[outbox->count - count];
}
