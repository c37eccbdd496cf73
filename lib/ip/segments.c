/* SPDX-License-Identifier: BSD-3-Clause */
#include "ip/segments.h"

#include <weft/qdisc.h>

#include "ip/stage.h"

struct rte_mbuf *weft_train_add(struct weft_train *train, unsigned gap, unsigned offset,
				unsigned size)
{
	const struct rte_mbuf *whole = train->batch->mbuf[train->lane];
	struct rte_mbuf *piece = weft_alloc(train->batch);
	char *frame = piece ? rte_pktmbuf_append(piece, train->header_size + gap + size) : NULL;

	if (!frame) {
		rte_pktmbuf_free(piece);
		rte_pktmbuf_free(train->first);
		return NULL;
	}

	char *part = frame + train->header_size + gap;
	const void *in_place = rte_pktmbuf_read(whole, train->header_size + offset, size, part);

	if (in_place != part)
		memcpy(part, in_place, size);
	memcpy(frame, train->batch->frame[train->lane], train->header_size);
	weft_mark_set(piece, weft_mark_get(whole));
	if (!train->count) { /* a trace follows the first */
		piece->ol_flags |=
			whole->ol_flags & (2 * RTE_MBUF_F_LAST_FREE - RTE_MBUF_F_FIRST_FREE);
		rte_mbuf_dynfield_copy(piece, whole);
	}
	weft_pad(piece);
	*(train->last ? &train->last->next : &train->first) = piece;
	train->last = piece;
	train->count++;
	return piece;
}

void weft_train_finish(struct weft_train *train)
{
	struct weft_runner *runner = weft_runner(train->batch);

	rte_pktmbuf_free(runner->batch.mbuf[train->lane]);
	runner->batch.mbuf[train->lane] = train->first;
	runner->trains |= weft_bit(train->lane);
	weft_refresh(&runner->batch, train->lane);
	weft_count(&runner->counters.generated, train->count - 1);
}
