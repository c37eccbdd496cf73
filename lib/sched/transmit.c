/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorts a batch by egress port, into the worker's TX buffers, in lane order. */
#include "sched/transmit.h"

#include "base/vector.h"
#include "pipeline/runner.h"
#include "qdisc/sender.h"

static void append_lists(struct weft_sender *sender, struct weft_batch *batch, weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes) {
		for (struct rte_mbuf *frame = batch->mbuf[lane], *next; frame; frame = next) {
			next = frame->next;
			frame->next = NULL;
			*weft_sender_append(sender, batch->egress[lane], 1) = frame;
		}
	}
}

static void transmit(struct weft_batch *batch, weft_lanes lanes, void *senders)
{
	struct weft_sender *sender = ((struct weft_sender **)senders)[batch->worker];

	if (unlikely(weft_marks(batch)->frame_lists)) {
		append_lists(sender, batch, lanes);
		return;
	}
	do {
		const unsigned port = batch->egress[__builtin_ctzll(lanes)];
		const weft_lanes same = lanes & weft_where_byte(batch->egress, port);
		struct rte_mbuf **out = weft_sender_append(sender, port, weft_count_bits(same));

		if (same == UINT64_MAX) {
			weft_copy_pointers(out, batch->mbuf);
			return;
		}
		weft_compress((void **)out, (void *const *)batch->mbuf, same);
		lanes &= ~same;
	} while (lanes);
}

const struct weft_node WEFT_VARIANT(weft_transmit) = {.name = "transmit", .run = transmit};
