/* SPDX-License-Identifier: BSD-3-Clause */
#include "qdisc/sender.h"

#include "qdisc/path.h"
#include "qdisc/scarcity.h"

static struct weft_tx_counters counters_of(struct weft_sender *sender, unsigned port)
{
	return (struct weft_tx_counters){sender->counters, &sender->buffers[port].stats};
}

/* Whether all that an earlier path held has reached the device. Helps it there. */
static bool is_open(struct weft_tx_path *path, unsigned worker,
		    const struct weft_tx_counters *counters)
{
	const enum weft_tx_path_state state = weft_observe(path->state);

	if (likely(state != WEFT_PATH_INHERITING))
		return state == WEFT_PATH_OPEN;
	weft_backlog_drain(&path->inherited, worker, counters);
	if (weft_backlog_length(&path->inherited))
		return false;
	weft_publish(path->state, WEFT_PATH_OPEN);
	return true;
}

/* Returns whether the worker must come back. */
static bool drain(struct weft_tx_path *path, unsigned worker,
		  const struct weft_tx_counters *counters)
{
	return !is_open(path, worker, counters) ||
	       weft_backlog_drain(path->of_worker[worker], worker, counters);
}

/* Returns how many fitted. */
static unsigned enqueue(struct weft_backlog *backlog, struct rte_mbuf **mbufs, unsigned count)
{
	/* A discipline chooses for itself what to drop, and a short ring cannot do harm. */
	const bool may_hoard =
		!backlog->dispatcher && rte_ring_get_capacity(backlog->ring) > WEFT_DEFAULT_LIMIT;

	if (!count || (may_hoard && weft_buffers_scarce(weft_backlog_length(backlog), mbufs[0])))
		return 0;
	return weft_backlog_enqueue(backlog, mbufs, count);
}

/* Queues the packets, if any, and drains. Returns whether the worker must come back. */
static bool queue_and_drain(struct weft_tx_path *path, unsigned worker, struct rte_mbuf **mbufs,
			    unsigned count, const struct weft_tx_counters *counters)
{
	struct weft_backlog *backlog = path->of_worker[worker];
	unsigned queued = 0, fitted = enqueue(backlog, mbufs, count);
	bool owned;

	/* What did not fit may do so once the device has taken its share. */
	do {
		queued += fitted;
		owned = drain(path, worker, counters);
	} while ((fitted = enqueue(backlog, mbufs + queued, count - queued)));
	if (queued < count)
		weft_qdisc_drop(counters, mbufs + queued, count - queued, WEFT_DROP_QDISC_FULL);
	return owned;
}

static __rte_noinline void flush_slowly(struct weft_sender *sender, unsigned port,
					struct weft_tx_path *path, struct rte_mbuf **mbufs,
					unsigned count)
{
	const struct weft_tx_counters counters = counters_of(sender, port);
	struct weft_tx_buffer *buffer = &sender->buffers[port];

	weft_count(&sender->counters->held, count);
	sender->owned &= ~weft_bit(port);
	sender->bypassing &= ~weft_bit(port);
	buffer->bypass_path = 0;
	if (!path) {
		weft_qdisc_drop(&counters, mbufs, count, WEFT_DROP_TX_CLOSED);
	} else if (queue_and_drain(path, sender->worker, mbufs, count, &counters)) {
		sender->owned |= weft_bit(port);
	} else if (path->of_worker[sender->worker]->exclusive) {
		sender->bypassing |= weft_bit(port);
		buffer->bypass_path = path->serial;
		buffer->bypass = path->of_worker[sender->worker]->txq;
	}
}

/* With `whole`, a bypass keeps back the packets that would not fill a doorbell. */
static __rte_always_inline void flush_buffer(struct weft_sender *sender, unsigned port, bool whole)
{
	struct weft_tx_buffer *buffer = &sender->buffers[port];
	struct weft_tx_path *path = weft_observe(sender->paths[port]);
	const unsigned count = buffer->count;
	unsigned sent = 0;

	buffer->count = 0;
	sender->buffered &= ~weft_bit(port);
	sender->over_threshold &= ~weft_bit(port);
	if (likely(path && path->serial == buffer->bypass_path)) {
		const unsigned odd = whole ? count % buffer->bypass->doorbell_size : 0;

		if (count > odd)
			sent = weft_txq_send(buffer->bypass, buffer->mbufs, count - odd,
					     sender->counters);
		weft_qdisc_count_sent(&buffer->stats, buffer->bypass, sent);
		weft_count(&buffer->stats.bypassed, sent);
		if (likely(sent == count - odd)) {
			if (odd && sent)
				memcpy(buffer->mbufs, buffer->mbufs + sent,
				       odd * sizeof(*buffer->mbufs));
			buffer->count = odd;
			sender->buffered |= (uint64_t)(odd != 0) << port;
			return;
		}
	}
	flush_slowly(sender, port, path, buffer->mbufs + sent, count - sent);
}

void weft_sender_flush_port(struct weft_sender *sender, unsigned port)
{
	flush_buffer(sender, port, false);
}

void weft_sender_flush_whole(struct weft_sender *sender)
{
	weft_for_each_bit(port, sender->over_threshold | sender->owned |
					(sender->buffered & ~sender->bypassing))
		flush_buffer(sender, port, true);
}

bool weft_sender_flush(struct weft_sender *sender)
{
	weft_for_each_bit(port, sender->buffered | sender->owned)
		flush_buffer(sender, port, false);
	return sender->owned;
}

void weft_sender_discard(struct weft_sender *sender)
{
	weft_for_each_bit(port, sender->buffered | sender->owned) {
		struct weft_tx_buffer *buffer = &sender->buffers[port];
		struct weft_tx_path *path = sender->paths[port];
		const struct weft_tx_counters counters = counters_of(sender, port);

		weft_count(&sender->counters->held, buffer->count);
		weft_qdisc_drop(&counters, buffer->mbufs, buffer->count, WEFT_DROP_QDISC_FLUSHED);
		buffer->count = 0;
		if (path && sender->owned & weft_bit(port)) {
			weft_backlog_abandon(&path->inherited, sender->worker, &counters);
			weft_backlog_abandon(path->of_worker[sender->worker], sender->worker,
					     &counters);
		}
	}
	sender->buffered = sender->over_threshold = sender->owned = 0;
}

void weft_fence_set(struct weft_fence *fence, const struct weft_sender *sender)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++) {
		const struct weft_tx_path *path = weft_observe(sender->paths[port]);
		/* One ring keeps the order by itself. */
		const bool several = path && path->backlog_count > 1;

		fence->ports[port].path = several ? path->serial : 0;
		fence->ports[port].position =
			several ? weft_backlog_entered(path->of_worker[sender->worker]) : 0;
	}
}

bool weft_fence_passed(const struct weft_fence *fence, const struct weft_sender *sender)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++) {
		const struct weft_tx_path *path = weft_observe(sender->paths[port]);

		/* A later path sends what it inherited before anything else. */
		if (!path || path->serial != fence->ports[port].path)
			continue;
		if ((int32_t)(weft_backlog_left(path->of_worker[sender->worker]) -
			      fence->ports[port].position) < 0)
			return false;
	}
	return true;
}
