/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This flushes a worker's TX buffers. Packets go straight to the NIC's TX queue if nothing waits
 * for it, and otherwise into a backlog, which is a software queue of the port's qdisc. A port's
 * backlogs make up its TX path (path.h), and a change of settings replaces that path.
 */
#include "qdisc/sender.h"

#include "qdisc/bypass.h"
#include "qdisc/path.h"

static struct weft_tx_counters counters_of(struct weft_sender *sender, unsigned port)
{
	return (struct weft_tx_counters){sender->counters, &sender->buffers[port].stats};
}

static void set_port(uint64_t *ports, unsigned port, bool member)
{
	*ports = (*ports & ~weft_bit(port)) | (uint64_t)member << port;
}

/*
 * Sends from the backlog, starting with what a replaced path left behind. Returns whether packets
 * remain that this worker must retry.
 */
static bool drain(struct weft_tx_path *path, unsigned worker,
		  const struct weft_tx_counters *counters)
{
	if (unlikely(!path->dispatcher && weft_observe(path->inherited.dispatcher->backlog)))
		weft_backlog_drain(&path->inherited, worker, counters);
	return weft_backlog_drain(path->of_worker[worker].backlog, worker, counters);
}

/* Swaps the first urgent packet to the front. Returns whether there is one. */
static bool move_urgent_first(struct rte_mbuf **mbufs, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		if ((uint8_t)weft_mark_get(mbufs[i]) == WEFT_BAND_URGENT) {
			RTE_SWAP(mbufs[0], mbufs[i]);
			return true;
		}
	}
	return false;
}

/* Queues the packets, if any, and drains. Returns whether the worker must retry. */
static bool queue_and_drain(struct weft_tx_path *path, unsigned worker, struct rte_mbuf **mbufs,
			    unsigned count, const struct weft_tx_counters *counters)
{
	struct weft_backlog *backlog = path->of_worker[worker].backlog;
	const unsigned txq = path->of_worker[worker].txq->index;
	unsigned queued = 0, fitted = weft_backlog_enqueue(backlog, mbufs, count, txq);
	bool retry;

	/* What did not fit may do so once the device has taken its share. */
	do {
		queued += fitted;
		retry = drain(path, worker, counters);
	} while (queued < count &&
		 (fitted = weft_backlog_enqueue(backlog, mbufs + queued, count - queued, txq)));
	if (queued == count)
		return retry;
	/* Congestion must not silence a protocol such as LACP, whose frames are marked urgent. */
	if (move_urgent_first(mbufs + queued, count - queued)) {
		queued += weft_backlog_displace(backlog, mbufs[queued], worker, counters);
		retry = drain(path, worker, counters);
	}
	weft_qdisc_drop(counters, mbufs + queued, count - queued, WEFT_DROP_QDISC_FULL);
	return retry;
}

/* Moves the packets of shaped VLANs behind the others, in order. Returns the others' number. */
static unsigned put_shaped_vlans_last(const struct weft_qdisc_classifier *classifier,
				      struct rte_mbuf **mbufs, unsigned count)
{
	struct rte_mbuf *shaped[WEFT_TX_BUFFER_SIZE];
	unsigned shaped_count = 0, others = 0;

	for (unsigned i = 0; i < count; i++) {
		if (weft_qdisc_shaped_vlan(classifier, mbufs[i]))
			shaped[shaped_count++] = mbufs[i];
		else
			mbufs[others++] = mbufs[i];
	}
	if (shaped_count)
		memcpy(mbufs + others, shaped, shaped_count * sizeof(*mbufs));
	return others;
}

/* Sends on a port that has a queueing discipline or a shaper. */
static void send_scheduled(struct weft_sender *sender, unsigned port, struct weft_tx_path *path,
			   struct rte_mbuf **mbufs, unsigned count,
			   const struct weft_tx_counters *counters)
{
	const struct weft_qdisc_classifier *classifier = &path->dispatcher->classifier;
	const unsigned unshaped =
		classifier->by_vlan ? put_shaped_vlans_last(classifier, mbufs, count) : count;
	const unsigned sent = weft_qdisc_bypass(path->backlogs, path->of_worker[sender->worker].txq,
						mbufs, unshaped, counters);

	/* An urgent packet must not wait in the TX buffer for others to join it. */
	if (count)
		set_port(&sender->uncongested, port, sent == unshaped && !path->urgent);
	if (sent < count || sender->owned & weft_bit(port))
		set_port(&sender->owned, port,
			 queue_and_drain(path, sender->worker, mbufs + sent, count - sent,
					 counters));
}

/* Sends on a port with a plain FIFO, and notes whether the next flush may skip the backlog. */
static void send_plain(struct weft_sender *sender, unsigned port, struct weft_tx_path *path,
		       struct rte_mbuf **mbufs, unsigned count,
		       const struct weft_tx_counters *counters)
{
	/*
	 * Once `settled` is true, no more packets arrive from the replaced path. It is read first,
	 * so that the drain cannot miss any of them.
	 */
	const bool settled = weft_observe(path->settled);
	const bool retry = queue_and_drain(path, sender->worker, mbufs, count, counters);
	const bool direct = settled && !retry && path->of_worker[sender->worker].backlog->exclusive;

	set_port(&sender->owned, port, retry);
	set_port(&sender->uncongested, port, direct);
	sender->buffers[port].direct_path = direct ? path->serial : 0;
	sender->buffers[port].direct = path->of_worker[sender->worker].txq;
}

static __rte_noinline void send_through_qdisc(struct weft_sender *sender, unsigned port,
					      struct weft_tx_path *path, struct rte_mbuf **mbufs,
					      unsigned count)
{
	const struct weft_tx_counters counters = counters_of(sender, port);

	weft_count(&sender->counters->held, count);
	if (unlikely(!path)) {
		set_port(&sender->owned, port, false);
		weft_qdisc_drop(&counters, mbufs, count, WEFT_DROP_TX_CLOSED);
		return;
	}

	struct weft_tx_path *previous = weft_observe(path->previous);
	if (unlikely(previous)) {
		weft_tx_path_inherit(path, previous, sender->worker, &counters);
		set_port(&sender->owned, port, true);
	}
	if (path->dispatcher)
		send_scheduled(sender, port, path, mbufs, count, &counters);
	else
		send_plain(sender, port, path, mbufs, count, &counters);
}

/*
 * A doorbell is the register write that tells the NIC of new packets, up to `doorbell_size` at a
 * time. This returns how many packets are left over after the full bursts of that size.
 */
static __rte_always_inline unsigned remainder_of(const struct weft_txq *txq, unsigned count)
{
	return count % txq->doorbell_size;
}

/* With `full_bursts`, a port that is not congested keeps the remainder in its TX buffer. */
static __rte_always_inline void flush_buffer(struct weft_sender *sender, unsigned port,
					     bool full_bursts)
{
	struct weft_tx_buffer *buffer = &sender->buffers[port];
	struct weft_tx_path *path = weft_observe(sender->paths[port]);
	const unsigned count = buffer->count;
	unsigned kept = 0;

	if (likely(path && path->serial == buffer->direct_path && weft_observe(path->settled))) {
		unsigned sent = 0;

		kept = full_bursts ? remainder_of(buffer->direct, count) : 0;
		if (count > kept)
			sent = weft_txq_send(buffer->direct, buffer->mbufs, count - kept,
					     sender->counters);
		weft_qdisc_count_sent(&buffer->stats, buffer->direct, sent);
		weft_count(&buffer->stats.bypassed, sent);
		if (unlikely(sent < count - kept)) {
			send_through_qdisc(sender, port, path, buffer->mbufs + sent, count - sent);
			kept = 0;
		}
	} else {
		if (full_bursts && path && sender->uncongested & weft_bit(port))
			kept = remainder_of(path->of_worker[sender->worker].txq, count);
		send_through_qdisc(sender, port, path, buffer->mbufs, count - kept);
	}
	if (kept && kept < count)
		memcpy(buffer->mbufs, buffer->mbufs + count - kept, kept * sizeof(*buffer->mbufs));
	buffer->count = kept;
	set_port(&sender->buffered, port, kept);
	sender->over_threshold &= ~weft_bit(port);
}

void weft_sender_flush_port(struct weft_sender *sender, unsigned port)
{
	flush_buffer(sender, port, false);
}

void weft_sender_flush_full_bursts(struct weft_sender *sender)
{
	weft_for_each_bit(port, sender->over_threshold | sender->owned |
					(sender->buffered & ~sender->uncongested))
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
		if (!path || !(sender->owned & weft_bit(port)))
			continue;
		if (!path->dispatcher)
			weft_backlog_abandon(&path->inherited, sender->worker, &counters);
		weft_backlog_abandon(path->of_worker[sender->worker].backlog, sender->worker,
				     &counters);
	}
	sender->buffered = sender->over_threshold = sender->owned = 0;
}

void weft_fence_set(struct weft_fence *fence, const struct weft_sender *sender)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++) {
		const struct weft_tx_path *path = weft_observe(sender->paths[port]);
		/* With one TX queue there is one ring, which keeps the order by itself. */
		const bool several = path && path->of_worker[0].txq->port->tx_queues > 1;

		fence->ports[port].path = several ? path->serial : 0;
		fence->ports[port].position =
			several ? weft_backlog_entered(path->of_worker[sender->worker].backlog) : 0;
	}
}

bool weft_fence_passed(const struct weft_fence *fence, const struct weft_sender *sender)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++) {
		const struct weft_tx_path *path = weft_observe(sender->paths[port]);

		/* A later path sends what it inherited before anything else. */
		if (!path || path->serial != fence->ports[port].path)
			continue;
		if ((int32_t)(weft_backlog_left(path->of_worker[sender->worker].backlog) -
			      fence->ports[port].position) < 0)
			return false;
	}
	return true;
}
