/* SPDX-License-Identifier: BSD-3-Clause */
#include "qdisc/sender.h"

#include "qdisc/path.h"
#include "qdisc/scarcity.h"

static struct weft_tally tally_of(struct weft_sender *sender, unsigned port)
{
	return (struct weft_tally){sender->counters, &sender->outbox[port].stats};
}

/* Whether all that an earlier path held has reached the device. Helps it there. */
static bool is_open(struct weft_path *path, unsigned worker, const struct weft_tally *tally)
{
	const enum weft_path_state state = weft_observe(path->state);

	if (likely(state != WEFT_PATH_INHERITING))
		return state == WEFT_PATH_OPEN;
	weft_backlog_drain(&path->inherited, worker, tally);
	if (weft_backlog_length(&path->inherited))
		return false;
	weft_publish(path->state, WEFT_PATH_OPEN);
	return true;
}

/* Returns whether the worker must come back. */
static bool drain(struct weft_path *path, unsigned worker, const struct weft_tally *tally)
{
	return !is_open(path, worker, tally) ||
	       weft_backlog_drain(path->of_worker[worker], worker, tally);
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
static bool queue_and_drain(struct weft_path *path, unsigned worker, struct rte_mbuf **mbufs,
			    unsigned count, const struct weft_tally *tally)
{
	struct weft_backlog *backlog = path->of_worker[worker];
	unsigned queued = 0, fitted = enqueue(backlog, mbufs, count);
	bool owned;

	/* What did not fit may do so once the device has taken its share. */
	do {
		queued += fitted;
		owned = drain(path, worker, tally);
	} while ((fitted = enqueue(backlog, mbufs + queued, count - queued)));
	if (queued < count)
		weft_tally_drop(tally, mbufs + queued, count - queued, WEFT_DROP_QDISC_FULL);
	return owned;
}

static __rte_noinline void flush_slowly(struct weft_sender *sender, unsigned port,
					struct weft_path *path, struct rte_mbuf **mbufs,
					unsigned count)
{
	const struct weft_tally tally = tally_of(sender, port);
	struct weft_outbox *outbox = &sender->outbox[port];

	weft_count(&sender->counters->held, count);
	sender->owned &= ~weft_bit(port);
	sender->bypassing &= ~weft_bit(port);
	outbox->bypass_path = 0;
	if (!path) {
		weft_tally_drop(&tally, mbufs, count, WEFT_DROP_TX_CLOSED);
	} else if (queue_and_drain(path, sender->worker, mbufs, count, &tally)) {
		sender->owned |= weft_bit(port);
	} else if (path->of_worker[sender->worker]->exclusive) {
		sender->bypassing |= weft_bit(port);
		outbox->bypass_path = path->serial;
		outbox->bypass = path->of_worker[sender->worker]->txq;
	}
}

/* With `whole`, a bypass keeps back the packets that would not fill a doorbell. */
static __rte_always_inline void flush_outbox(struct weft_sender *sender, unsigned port, bool whole)
{
	struct weft_outbox *outbox = &sender->outbox[port];
	struct weft_path *path = weft_observe(sender->paths[port]);
	const unsigned count = outbox->count;
	unsigned sent = 0;

	outbox->count = 0;
	sender->loaded &= ~weft_bit(port);
	sender->ripe &= ~weft_bit(port);
	if (likely(path && path->serial == outbox->bypass_path)) {
		const unsigned odd = whole ? count % outbox->bypass->doorbell_size : 0;

		if (count > odd)
			sent = weft_txq_send(outbox->bypass, outbox->mbufs, count - odd,
					     sender->counters);
		weft_tally_doorbells(&outbox->stats, outbox->bypass, sent);
		weft_count(&outbox->stats.bypassed, sent);
		if (likely(sent == count - odd)) {
			if (odd && sent)
				memcpy(outbox->mbufs, outbox->mbufs + sent,
				       odd * sizeof(*outbox->mbufs));
			outbox->count = odd;
			sender->loaded |= (uint64_t)(odd != 0) << port;
			return;
		}
	}
	flush_slowly(sender, port, path, outbox->mbufs + sent, count - sent);
}

void weft_sender_flush_port(struct weft_sender *sender, unsigned port)
{
	flush_outbox(sender, port, false);
}

void weft_sender_flush_whole(struct weft_sender *sender)
{
	weft_for_each_bit(port,
			  sender->ripe | sender->owned | (sender->loaded & ~sender->bypassing))
		flush_outbox(sender, port, true);
}

bool weft_sender_flush(struct weft_sender *sender)
{
	weft_for_each_bit(port, sender->loaded | sender->owned)
		flush_outbox(sender, port, false);
	return sender->owned;
}

void weft_sender_discard(struct weft_sender *sender)
{
	weft_for_each_bit(port, sender->loaded | sender->owned) {
		struct weft_outbox *outbox = &sender->outbox[port];
		struct weft_path *path = sender->paths[port];
		const struct weft_tally tally = tally_of(sender, port);

		weft_count(&sender->counters->held, outbox->count);
		weft_tally_drop(&tally, outbox->mbufs, outbox->count, WEFT_DROP_QDISC_FLUSHED);
		outbox->count = 0;
		if (path && sender->owned & weft_bit(port)) {
			weft_backlog_abandon(&path->inherited, sender->worker, &tally);
			weft_backlog_abandon(path->of_worker[sender->worker], sender->worker,
					     &tally);
		}
	}
	sender->loaded = sender->ripe = sender->owned = 0;
}

void weft_fence_set(struct weft_fence *fence, const struct weft_sender *sender)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++) {
		const struct weft_path *path = weft_observe(sender->paths[port]);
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
		const struct weft_path *path = weft_observe(sender->paths[port]);

		/* A later path sends what it inherited before anything else. */
		if (!path || path->serial != fence->ports[port].path)
			continue;
		if ((int32_t)(weft_backlog_left(path->of_worker[sender->worker]) -
			      fence->ports[port].position) < 0)
			return false;
	}
	return true;
}
