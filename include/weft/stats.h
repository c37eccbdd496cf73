/* SPDX-License-Identifier: BSD-3-Clause */
/* Counters. They are read without stopping a worker, so they balance only at rest. */
#pragma once

#include <weft/common.h>

WEFT_BEGIN_API

#define WEFT_ALL_WORKERS (-1)

/* received + generated = sent + delivered + merged + held + dropped */
struct weft_totals {
	uint64_t received; /* from ports */
	uint64_t generated; /* made here: answers, solicitations, further fragments */
	uint64_t sent; /* taken by a device */
	uint64_t delivered; /* consumed here: ARP, echo requests, packets that a stage took */
	uint64_t merged; /* became part of another packet */
	uint64_t held; /* waiting for a neighbour, or in a queue */
	uint64_t dropped;
	uint64_t reserved[4];
};

struct weft_drop_stats {
	const char *reason;
	const char *description;
	uint64_t packets;
};

struct weft_stage_stats {
	const char *name;
	const char *const *next; /* the stages it may pass lanes to, up to a NULL */
	bool is_hook;
	const char *hook; /* for an added stage, the hook that it is attached to; otherwise NULL */
	uint64_t calls, lanes;
	double cycles_per_packet; /* from a sample of the batches; 0 before the first */
};

unsigned weft_worker_count(struct weft *weft);

/* The name of the primitives in use: "avx2" or "portable". */
const char *weft_primitives(struct weft *weft);

void weft_totals_get(struct weft *weft, struct weft_totals *totals);

/* `worker` is below weft_worker_count(), or WEFT_ALL_WORKERS. Visits every reason, even at 0. */
int weft_drop_walk(struct weft *weft, int worker,
		   int (*visit)(const struct weft_drop_stats *, void *context), void *context);

/* In the order in which they run. */
int weft_stage_walk(struct weft *weft, int worker,
		    int (*visit)(const struct weft_stage_stats *, void *context), void *context);

WEFT_END_API
