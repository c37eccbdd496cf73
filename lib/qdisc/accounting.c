/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions send or drop the packets that a qdisc has held, and count them. */
#include "qdisc/accounting.h"

#include "base/drop.h"
#include "qdisc/tx.h"

const struct weft_drop_name weft_qdisc_drop_names[] = {
	{"qdisc-full", "a port's or VLAN's backlog was at its limit, or buffers were scarce"},
	{"qdisc-codel", "fq_codel signalled congestion to a flow that does not use ECN"},
	{"tx-stalled", "the device took nothing for seconds"},
	{"qdisc-flushed", "still queued when its port or worker stopped, or its VLAN was deleted"},
	{"tx-closed", "the egress port is not running"},
	{NULL, NULL},
};

int weft_qdisc_send(const struct weft_tx_counters *counters, struct weft_txq *txq,
		    struct rte_mbuf **mbufs, unsigned count)
{
	if (unlikely(__atomic_exchange_n(&txq->busy, true, __ATOMIC_ACQUIRE)))
		return -EBUSY;

	const unsigned sent = weft_txq_send(txq, mbufs, count, counters->thread);

	__atomic_store_n(&txq->busy, false, __ATOMIC_RELEASE);
	weft_qdisc_count_sent(counters->port, txq, sent);
	weft_count(&counters->thread->held, -(uint64_t)sent);
	return sent;
}

static void count_drops(struct weft_qdisc_stats *stats, unsigned count,
			enum weft_qdisc_drop_reason reason)
{
	switch (reason) {
	case WEFT_DROP_QDISC_FULL:
		weft_count(&stats->dropped_full, count);
		break;
	case WEFT_DROP_QDISC_CODEL:
		weft_count(&stats->dropped_codel, count);
		break;
	case WEFT_DROP_TX_STALLED:
		weft_count(&stats->dropped_stalled, count);
		break;
	case WEFT_DROP_QDISC_FLUSHED:
		weft_count(&stats->dropped_flushed, count);
		break;
	case WEFT_DROP_TX_CLOSED: /* A closed port has no qdisc to count this in. */
		break;
	}
}

void weft_qdisc_drop(const struct weft_tx_counters *counters, struct rte_mbuf **mbufs,
		     unsigned count, enum weft_qdisc_drop_reason reason)
{
	weft_drop_mbufs(counters->thread, mbufs, count, WEFT_NO_PORT, reason);
	weft_count(&counters->thread->held, -(uint64_t)count);
	count_drops(counters->port, count, reason);
	if (counters->vlan)
		count_drops(counters->vlan, count, reason);
}

void weft_qdisc_count_mark(const struct weft_tx_counters *counters)
{
	weft_count(&counters->port->marked, 1);
	if (counters->vlan)
		weft_count(&counters->vlan->marked, 1);
}

void weft_qdisc_stats_add(struct weft_qdisc_stats *sum, const struct weft_qdisc_stats *part)
{
	sum->bypassed += weft_counter_read(&part->bypassed);
	sum->packets += weft_counter_read(&part->packets);
	sum->doorbells += weft_counter_read(&part->doorbells);
	sum->marked += weft_counter_read(&part->marked);
	sum->dropped_full += weft_counter_read(&part->dropped_full);
	sum->dropped_codel += weft_counter_read(&part->dropped_codel);
	sum->dropped_stalled += weft_counter_read(&part->dropped_stalled);
	sum->dropped_flushed += weft_counter_read(&part->dropped_flushed);
}
