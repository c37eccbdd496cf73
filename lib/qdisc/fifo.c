/* SPDX-License-Identifier: BSD-3-Clause */
/* Packets leave in the order of their arrival. A full queue drops the newest that is not urgent. */
#include <stdlib.h>

#include "base/memory.h"
#include "qdisc/discipline.h"

struct fifo {
	struct weft_discipline base;
	unsigned limit, mask, head;
	struct weft_qdisc_packet slots[];
};

static void fifo_enqueue(struct weft_discipline *self, const struct weft_qdisc_packet *packets,
			 unsigned count, uint64_t now, const struct weft_tx_counters *counters)
{
	struct fifo *fifo = (struct fifo *)self;
	const unsigned fitting = RTE_MIN(count, fifo->limit - self->backlog);
	const unsigned tail = fifo->head + self->backlog;
	struct rte_mbuf *excess[WEFT_QDISC_BURST];

	for (unsigned i = 0; i < fitting; i++)
		fifo->slots[(tail + i) & fifo->mask] = packets[i];
	self->backlog += fitting;
	if (fitting == count)
		return;

	struct weft_qdisc_packet *newest = &fifo->slots[(tail + fitting - 1) & fifo->mask];
	for (unsigned i = fitting; i < count; i++) {
		excess[i] = packets[i].mbuf;
		if (packets[i].band == WEFT_QDISC_BAND_URGENT &&
		    newest->band != WEFT_QDISC_BAND_URGENT) {
			excess[i] = newest->mbuf;
			*newest = packets[i];
		}
	}
	weft_qdisc_drop(counters, excess + fitting, count - fitting, WEFT_DROP_QDISC_FULL);
}

static unsigned fifo_dequeue(struct weft_discipline *self, struct weft_qdisc_packet *packets,
			     unsigned room, struct weft_tx_budget *budget, uint64_t now,
			     const struct weft_tx_counters *counters)
{
	struct fifo *fifo = (struct fifo *)self;
	struct weft_tx_budget left = *budget;
	unsigned count;

	room = RTE_MIN(room, self->backlog);
	for (count = 0; count < room && weft_budget_allows(&left); count++) {
		packets[count] = fifo->slots[(fifo->head + count) & fifo->mask];
		weft_budget_spend(&left, packets[count].length);
	}
	fifo->head += count;
	self->backlog -= count;
	*budget = left;
	return count;
}

static void fifo_shed(struct weft_discipline *self, const struct weft_tx_counters *counters)
{
	struct fifo *fifo = (struct fifo *)self;

	weft_qdisc_drop(counters, &fifo->slots[(fifo->head + --self->backlog) & fifo->mask].mbuf, 1,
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
