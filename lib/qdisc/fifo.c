/* SPDX-License-Identifier: BSD-3-Clause */
/* First in, first out, with tail drop. */
#include <stdlib.h>

#include "base/memory.h"
#include "qdisc/discipline.h"

struct fifo {
	struct weft_discipline base;
	unsigned limit, mask, head;
	struct rte_mbuf *slots[];
};

static void fifo_enqueue(struct weft_discipline *self, struct rte_mbuf *mbuf, uint64_t now,
			 const struct weft_tx_counters *counters)
{
	struct fifo *fifo = (struct fifo *)self;

	if (self->backlog == fifo->limit)
		weft_qdisc_drop(counters, &mbuf, 1, WEFT_DROP_QDISC_FULL);
	else
		fifo->slots[(fifo->head + self->backlog++) & fifo->mask] = mbuf;
}

static struct rte_mbuf *fifo_dequeue(struct weft_discipline *self, uint64_t now,
				     const struct weft_tx_counters *counters)
{
	struct fifo *fifo = (struct fifo *)self;

	if (!self->backlog)
		return NULL;
	self->backlog--;
	return fifo->slots[fifo->head++ & fifo->mask];
}

static void fifo_shed(struct weft_discipline *self, const struct weft_tx_counters *counters)
{
	struct fifo *fifo = (struct fifo *)self;

	weft_qdisc_drop(counters, &fifo->slots[(fifo->head + --self->backlog) & fifo->mask], 1,
			WEFT_DROP_QDISC_FULL);
}

static void fifo_destroy(struct weft_discipline *self)
{
	free(self);
}

struct weft_discipline *weft_fifo_create(unsigned limit)
{
	const unsigned slots = rte_align32pow2(limit);
	struct fifo *fifo = weft_zalloc(sizeof(*fifo) + slots * sizeof(fifo->slots[0]));

	if (!fifo)
		return NULL;
	fifo->base = (struct weft_discipline){fifo_enqueue, fifo_dequeue, fifo_shed, fifo_destroy};
	fifo->limit = limit;
	fifo->mask = slots - 1;
	return &fifo->base;
}
