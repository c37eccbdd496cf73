/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fragmentation and GSO build their output here: a list of whole frames, linked by the mbuf's
 * `next`, that replaces one packet of the batch.
 */
#include "ip/segments.h"

#include <weft/qdisc.h>

struct rte_mbuf *weft_segments_add(struct weft_segments *list, unsigned gap, unsigned offset,
				   unsigned size)
{
	const struct rte_mbuf *whole = list->batch->mbuf[list->lane];
	struct rte_mbuf *piece = weft_alloc(list->batch);
	char *frame = piece ? rte_pktmbuf_append(piece, list->header_size + gap + size) : NULL;

	if (!frame) {
		rte_pktmbuf_free(piece);
		rte_pktmbuf_free(list->first);
		return NULL;
	}

	char *part = frame + list->header_size + gap;
	const void *in_place = rte_pktmbuf_read(whole, list->header_size + offset, size, part);

	if (in_place != part)
		memcpy(part, in_place, size);
	memcpy(frame, rte_pktmbuf_mtod(whole, const void *), list->header_size);
	weft_mark_set(piece, weft_mark_get(whole));
	/* The first piece inherits the dynamic fields, so a trace follows it. */
	if (!list->count) {
		piece->ol_flags |=
			whole->ol_flags & (2 * RTE_MBUF_F_LAST_FREE - RTE_MBUF_F_FIRST_FREE);
		rte_mbuf_dynfield_copy(piece, whole);
	}
	weft_pad(piece);
	*(list->last ? &list->last->next : &list->first) = piece;
	list->last = piece;
	list->count++;
	return piece;
}

void weft_segments_finish(struct weft_segments *list)
{
	struct weft_runner *runner = weft_runner(list->batch);

	rte_pktmbuf_free(runner->batch.mbuf[list->lane]);
	runner->batch.mbuf[list->lane] = list->first;
	runner->marks.frame_lists |= weft_bit(list->lane);
	weft_refresh(&runner->batch, list->lane);
	weft_count(&runner->counters.generated, list->count - 1);
}
