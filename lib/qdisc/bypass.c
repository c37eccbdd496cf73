/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker sends a burst straight to the NIC if the qdisc is empty, and the port's rate and byte
 * queue limit have room for it. Linux does the same with TCQ_F_CAN_BYPASS.
 */
#include "qdisc/bypass.h"

#include <rte_cycles.h>

/*
 * Adds up the packets' bytes. Returns whether any of them has a mark, which chooses a band or a TX
 * queue and so must go through the qdisc.
 */
static __rte_always_inline bool measure(struct rte_mbuf *const *mbufs, unsigned count,
					struct weft_tx_budget *size)
{
	uint64_t flags = 0;

	*size = (struct weft_tx_budget){0};
	for (unsigned i = 0; i < count; i++) {
		flags |= mbufs[i]->ol_flags;
		size->bytes += mbufs[i]->pkt_len;
		size->wire_bytes += weft_wire_bytes(mbufs[i]->pkt_len);
	}
	return flags & RTE_MBUF_F_RX_FDIR_ID;
}

/* As in the qdisc, the last frame may overdraw the budget. */
static bool fits(struct weft_tx_budget budget, struct weft_tx_budget size, uint32_t last_length)
{
	return budget.bytes > size.bytes - last_length &&
	       budget.wire_bytes > size.wire_bytes - weft_wire_bytes(last_length);
}

unsigned weft_qdisc_bypass(struct weft_backlog *backlog, struct weft_txq *txq,
			   struct rte_mbuf **mbufs, unsigned count,
			   const struct weft_tx_counters *counters)
{
	struct weft_dispatcher *dispatcher = backlog->dispatcher;
	struct weft_tx_budget size, refused;

	/* `prio` puts even a single burst in order. */
	if (!count || dispatcher->classifier.by_dscp || !weft_backlog_is_idle(backlog))
		return 0;

	/* With several workers the buckets are in another core's cache, and will be written. */
	__builtin_prefetch(&dispatcher->pacer.shaper, 1);
	if (measure(mbufs, count, &size))
		return 0;

	const uint64_t now = rte_rdtsc();
	if (!fits(weft_pacer_budget(&dispatcher->pacer, now, false), size,
		  mbufs[count - 1]->pkt_len))
		return 0;

	/* Paying first lets other workers see the cost while the device is being served. */
	weft_pacer_charge(&dispatcher->pacer, now, false, size);

	const unsigned sent = RTE_MAX(weft_qdisc_send(counters, txq, mbufs, count), 0);
	if (unlikely(sent < count)) {
		measure(mbufs + sent, count - sent, &refused);
		weft_pacer_charge(&dispatcher->pacer, now, false,
				  (struct weft_tx_budget){-refused.bytes, -refused.wire_bytes});
	}
	weft_count(&counters->port->bypassed, sent);
	return sent;
}
