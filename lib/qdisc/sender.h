/* SPDX-License-Identifier: BSD-3-Clause */
/* One worker's side of transmit. Call these on that worker, RCU-online. */
#pragma once

#include <rte_mbuf.h>

#include "base/bits.h"
#include "qdisc/tx.h"

#define WEFT_OUTBOX_SIZE 256

/* What this round has for one port. Empty after every flush. */
struct weft_outbox {
	unsigned count;
	struct rte_mbuf *mbufs[WEFT_OUTBOX_SIZE + 8]; /* a vector store may write past the end */
};

struct weft_sender {
	uint64_t loaded; /* ports whose outbox is in use */
	struct weft_outbox outbox[WEFT_MAX_PORTS];
};

/*
 * Sends or queues every outbox, and retries the backlogs that this worker owns. Returns whether
 * it still owns one; it must then not sleep.
 */
bool weft_sender_flush(struct weft_sender *sender);
void weft_sender_flush_port(struct weft_sender *sender, unsigned port);

/* Where to write `count` more packets for a port, 64 at most. They are the sender's from now. */
static inline struct rte_mbuf **weft_sender_append(struct weft_sender *sender, unsigned port,
						   unsigned count)
{
	struct weft_outbox *outbox = &sender->outbox[port];

	if (unlikely(outbox->count + count > WEFT_OUTBOX_SIZE))
		weft_sender_flush_port(sender, port);
	sender->loaded |= weft_bit(port);
	outbox->count += count;
	return &outbox->mbufs[outbox->count - count];
}
