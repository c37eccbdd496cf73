/* SPDX-License-Identifier: BSD-3-Clause */
/* Three bands are served in strict priority. The middle one can be any other discipline. */
#include <stdlib.h>

#include "base/memory.h"
#include "qdisc/discipline.h"

struct bands {
	struct weft_discipline base;
	struct weft_discipline *band[WEFT_QDISC_BANDS];
};

static void update_backlog(struct bands *bands)
{
	bands->base.backlog = 0;
	for (unsigned i = 0; i < WEFT_QDISC_BANDS; i++)
		bands->base.backlog += bands->band[i]->backlog;
}

static void bands_enqueue(struct weft_discipline *self, const struct weft_qdisc_packet *packets,
			  unsigned count, uint64_t now, const struct weft_tx_counters *counters)
{
	struct bands *bands = (struct bands *)self;

	for (unsigned first = 0, end = 0; first < count; first = end) {
		struct weft_discipline *band = bands->band[packets[first].band];

		while (end < count && packets[end].band == packets[first].band)
			end++;
		band->enqueue(band, packets + first, end - first, now, counters);
	}
	update_backlog(bands);
}

static unsigned bands_dequeue(struct weft_discipline *self, struct weft_qdisc_packet *packets,
			      unsigned room, struct weft_tx_budget *budget, uint64_t now,
			      const struct weft_tx_counters *counters)
{
	struct bands *bands = (struct bands *)self;
	unsigned count = 0;

	for (unsigned i = 0; i < WEFT_QDISC_BANDS; i++) {
		struct weft_discipline *band = bands->band[i];

		if (band->backlog)
			count += band->dequeue(band, packets + count, room - count, budget, now,
					       counters);
	}
	update_backlog(bands);
	return count;
}

static void bands_shed(struct weft_discipline *self, const struct weft_tx_counters *counters)
{
	struct bands *bands = (struct bands *)self;
	struct weft_discipline **band = &bands->band[WEFT_QDISC_BAND_BACKGROUND];

	while (!(*band)->backlog)
		band--;
	(*band)->shed(*band, counters);
	update_backlog(bands);
}

static void bands_destroy(struct weft_discipline *self)
{
	struct bands *bands = (struct bands *)self;

	for (unsigned i = 0; i < WEFT_QDISC_BANDS; i++)
		if (bands->band[i])
			bands->band[i]->destroy(bands->band[i]);
	free(bands);
}

struct weft_discipline *weft_bands_create(struct weft_discipline *normal, unsigned limit)
{
	struct bands *bands = weft_zalloc(sizeof(*bands));

	if (!bands) {
		normal->destroy(normal);
		return NULL;
	}
	*bands = (struct bands){
		.base = {bands_enqueue, bands_dequeue, bands_shed, bands_destroy},
		.band = {weft_fifo_create(limit), normal, weft_fifo_create(limit)},
	};
	if (!bands->band[WEFT_QDISC_BAND_URGENT] || !bands->band[WEFT_QDISC_BAND_BACKGROUND]) {
		bands_destroy(&bands->base);
		return NULL;
	}
	return &bands->base;
}
