/* SPDX-License-Identifier: BSD-3-Clause */
/* Three bands in strict priority, around any other discipline. */
#include <stdlib.h>

#include "base/memory.h"
#include "qdisc/discipline.h"
#include "qdisc/traffic_class.h"

/* In the order served. */
enum {
	URGENT,
	NORMAL,
	BACKGROUND,
	BANDS,
};

/* RFC 8622 and RFC 4594. */
enum {
	DSCP_LE = 1,
	DSCP_CS1 = 8,
	DSCP_CS5 = 40,
};

struct bands {
	struct weft_discipline base;
	struct weft_discipline *band[BANDS];
	bool by_dscp;
};

static unsigned band_of(const struct bands *bands, const struct rte_mbuf *mbuf)
{
	const uint8_t marked = weft_mark_get(mbuf);

	if (marked == WEFT_BAND_URGENT)
		return URGENT;
	if (marked == WEFT_BAND_BACKGROUND)
		return BACKGROUND;
	if (!bands->by_dscp)
		return NORMAL;

	const unsigned dscp = weft_dscp_of(mbuf);
	if (dscp >= DSCP_CS5)
		return URGENT;
	return dscp == DSCP_LE || dscp == DSCP_CS1 ? BACKGROUND : NORMAL;
}

static void bands_enqueue(struct weft_discipline *self, struct rte_mbuf *mbuf, uint64_t now,
			  const struct weft_tx_counters *counters)
{
	struct bands *bands = (struct bands *)self;
	struct weft_discipline *band = bands->band[band_of(bands, mbuf)];

	self->backlog -= band->backlog;
	band->enqueue(band, mbuf, now, counters);
	self->backlog += band->backlog;
}

static struct rte_mbuf *bands_dequeue(struct weft_discipline *self, uint64_t now,
				      const struct weft_tx_counters *counters)
{
	struct bands *bands = (struct bands *)self;
	struct rte_mbuf *mbuf = NULL;

	for (unsigned i = 0; i < BANDS && !mbuf; i++) {
		struct weft_discipline *band = bands->band[i];

		if (!band->backlog)
			continue;
		self->backlog -= band->backlog;
		mbuf = band->dequeue(band, now, counters);
		self->backlog += band->backlog;
	}
	return mbuf;
}

static void bands_shed(struct weft_discipline *self, const struct weft_tx_counters *counters)
{
	struct weft_discipline **band = &((struct bands *)self)->band[BACKGROUND];

	while (!(*band)->backlog)
		band--;
	self->backlog -= (*band)->backlog;
	(*band)->shed(*band, counters);
	self->backlog += (*band)->backlog;
}

static void bands_destroy(struct weft_discipline *self)
{
	struct bands *bands = (struct bands *)self;

	for (unsigned i = 0; i < BANDS; i++)
		if (bands->band[i])
			bands->band[i]->destroy(bands->band[i]);
	free(bands);
}

struct weft_discipline *weft_bands_create(struct weft_discipline *normal, unsigned limit,
					  bool by_dscp)
{
	struct bands *bands = weft_zalloc(sizeof(*bands));

	if (!bands) {
		normal->destroy(normal);
		return NULL;
	}
	*bands = (struct bands){
		.base = {bands_enqueue, bands_dequeue, bands_shed, bands_destroy},
		.band = {weft_fifo_create(limit), normal, weft_fifo_create(limit)},
		.by_dscp = by_dscp,
	};
	if (!bands->band[URGENT] || !bands->band[BACKGROUND]) {
		bands_destroy(&bands->base);
		return NULL;
	}
	return &bands->base;
}
