/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A sender is one worker's side of transmit. Unless a comment says otherwise, call these functions
 * on that worker while it is RCU-online.
 */
#pragma once

#include <rte_mbuf.h>

#include "base/bits.h"
#include "qdisc/tx.h"

#define WEFT_TX_BUFFER_SIZE 256
/* A call of the PMD costs about as much as a few packets do, so it should carry this many. */
#define WEFT_TX_FLUSH_THRESHOLD 64

/* A TX buffer collects the packets for one port. It is empty at the end of every poll round. */
struct weft_tx_buffer {
	unsigned count;
	/*
	 * While the path with this serial number is the port's, the worker has the TX queue
	 * `direct` to itself and nothing waits for that queue. The number is 0 otherwise.
	 */
	uint32_t direct_path;
	struct weft_txq *direct;
	struct weft_qdisc_stats stats;
	/* The array has spare room because a vector store may write past the last packet. */
	struct rte_mbuf *mbufs[WEFT_TX_BUFFER_SIZE + 8];
};

/* Each uint64_t here is a set of ports. */
struct weft_sender {
	uint64_t buffered; /* Their TX buffers have packets. */
	uint64_t owned; /* They have a backlog that this worker must retry. */
	uint64_t uncongested; /* Their last burst did not have to queue. */
	unsigned worker;
	/* Their TX buffers have reached the threshold. Next to `buffered`, stores to it would
	 * stall. */
	uint64_t over_threshold;
	struct weft_counters *counters;
	/* A port's path is read under RCU, and is NULL while the port is closed. */
	struct weft_tx_path *const *paths;
	uint64_t active; /* They got packets since the last weft_sender_flush_quiet(). */
	struct weft_tx_buffer buffers[WEFT_MAX_PORTS];
};

/*
 * Sends or queues every TX buffer, and retries the backlogs that this worker owns. Returns whether
 * it still owns one, in which case the worker must not sleep. A backlog that its device refuses for
 * some seconds is dropped, so in the end this returns false, and the worker may then stay away.
 */
bool weft_sender_flush(struct weft_sender *sender);
void weft_sender_flush_port(struct weft_sender *sender, unsigned port);

/*
 * Flushes in the middle of a poll round, when more packets are about to follow. A port that is not
 * congested sends only once it reaches the threshold, and only a multiple of its `doorbell_size`.
 */
void weft_sender_flush_full_bursts(struct weft_sender *sender);

/*
 * The control thread calls this for a worker that has stopped polling. Each backlog that the worker
 * owns is left to another worker that retries it, or else is dropped. The worker must have flushed
 * since the last change of configuration.
 */
void weft_sender_discard(struct weft_sender *sender);

/*
 * A fence keeps packets in order when an RX queue moves to another worker. Set it on the old
 * worker's sender, after the flush that follows its last poll. It has passed once the packets that
 * the old worker queued have left its rings. The control thread may use a fence too.
 */
struct weft_fence {
	struct {
		uint32_t
			path; /* This is its serial number, or 0 if there is nothing to wait for. */
		uint32_t position;
	} ports[WEFT_MAX_PORTS];
};

void weft_fence_set(struct weft_fence *fence, const struct weft_sender *sender);
bool weft_fence_passed(const struct weft_fence *fence, const struct weft_sender *sender);

/* Call this after each pass over the RX queues. It flushes the ports that got nothing in it. */
static inline void weft_sender_flush_quiet(struct weft_sender *sender)
{
	weft_for_each_bit(port, sender->buffered & ~sender->active)
		weft_sender_flush_port(sender, port);
	sender->active = 0;
}

/* Returns where to write `count` more packets for a port, 64 at most. The sender then owns them. */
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
