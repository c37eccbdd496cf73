/* SPDX-License-Identifier: BSD-3-Clause */
/* Counters are read without stopping the workers, so they add up exactly only without traffic. */
#pragma once

#include <weft/common.h>

WEFT_BEGIN_API

#define WEFT_ALL_WORKERS (-1)

/* received + generated = sent + delivered + merged + held + dropped */
struct weft_totals {
	uint64_t received; /* These came from ports. */
	uint64_t generated; /* The router made these: answers, solicitations and extra fragments. */
	uint64_t sent; /* A device took these. */
	uint64_t delivered; /* The router consumed these, as it does ARP, or a stage took them. */
	uint64_t merged; /* These became part of another packet. */
	uint64_t held; /* These wait for a neighbour, or in a queue. */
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
	const char *const *next; /* It may pass lanes to these stages. The list ends with NULL. */
	bool is_hook;
	const char *hook; /* This names the hook of an attached stage, and is otherwise NULL. */
	uint64_t calls, lanes;
	/* It comes from a sample of the batches, and is 0 while that is too small. */
	double cycles_per_packet;
};

unsigned weft_worker_count(struct weft *weft);

/* Returns the name of the vector primitives in use: "avx2" or "portable". */
const char *weft_primitives(struct weft *weft);

void weft_totals_get(struct weft *weft, struct weft_totals *totals);

/* `worker` is below weft_worker_count(), or WEFT_ALL_WORKERS. Visits every reason, even at 0. */
int weft_drop_walk(struct weft *weft, int worker,
		   int (*visit)(const struct weft_drop_stats *, void *context), void *context);

/* Visits the stages in the order in which they run. */
int weft_stage_walk(struct weft *weft, int worker,
		    int (*visit)(const struct weft_stage_stats *, void *context), void *context);

WEFT_END_API
