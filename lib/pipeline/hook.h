/* SPDX-License-Identifier: BSD-3-Clause */
/* Hooks: the nodes that run added stages. */
#pragma once

#include "pipeline/watch.h"

#define WEFT_ANY_PORT WEFT_NO_PORT

struct weft_attachment {
	struct weft_attachment *next;
	/* The stage's `batch` function and context, or a stand-in that calls its other kind. */
	weft_lanes (*run)(struct weft_batch *batch, weft_lanes lanes, void *context);
	void *context;
	uint64_t sources; /* by port modulo 64: the batches of which it gets every lane */
	struct weft_stage stage;
	unsigned port;
	char name[WEFT_NAME_SIZE];
	struct {
		struct weft_stage_counters of;
	} __rte_cache_aligned counters[WEFT_MAX_WORKERS];
};

int weft_hook_attach(struct weft_pipeline *pipeline, enum weft_hook hook, unsigned port,
		     const struct weft_stage *stage, struct weft_error *error);
/* Waits for the workers to leave it. Returns whether there was such a stage. */
bool weft_hook_detach(struct weft_pipeline *pipeline, enum weft_hook hook, unsigned port,
		      const char *name);
/* Detaches every stage of one port. */
void weft_hooks_forget(struct weft_pipeline *pipeline, unsigned port);

void weft_hooks_tick(const struct weft_pipeline *pipeline, struct weft_batch *batch);

/* The lanes that leave by a port. */
weft_lanes weft_lanes_towards(const struct weft_batch *batch, unsigned port);
/* Takes lanes back from the nodes after the hook, and settles those that no stage did. */
void weft_hook_withdraw(struct weft_runner *runner, weft_lanes lanes);

/* Part of the runner's loop, so that an added stage costs one call, as a built-in one does. */
static __rte_always_inline void weft_hook_run(struct weft_runner *runner,
					      const struct weft_hook_state *hook, weft_lanes lanes,
					      bool timed, bool watched)
{
	struct weft_batch *batch = &runner->batch;

	for (struct weft_attachment *at = weft_observe(hook->first); at;
	     at = weft_observe(at->next)) {
		weft_lanes given = lanes;

		if (unlikely(!(at->sources >> batch->port % 64 & 1))) {
			given &= at->sources ? 0 : weft_lanes_towards(batch, at->port);
			if (!given)
				continue;
		}
		if (watched)
			weft_watch_stage(runner, given, at->name, 0);

		const uint64_t started = timed ? rte_rdtsc() : 0;
		const weft_lanes onward = at->run(batch, given, at->context);
		const weft_lanes gone =
			given & (~onward | runner->dropped | runner->taken | runner->redirected);

		weft_stage_count(&at->counters[batch->worker].of, given, started);
		if (!(at->stage.flags & WEFT_STAGE_KEEPS_HEADERS))
			weft_forget_headers(batch, given);
		if (unlikely(gone)) {
			weft_hook_withdraw(runner, gone);
			if (!(lanes &= ~gone))
				return;
		}
	}
}
