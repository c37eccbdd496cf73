/* SPDX-License-Identifier: BSD-3-Clause */
/* A hook is a node of the graph that runs the stages which modules and applications attach. */
#pragma once

#include "pipeline/watch.h"

#define WEFT_ANY_IFACE WEFT_NO_IFACE

/* An attachment is a stage on one port, on every interface, or on a set of interfaces. */
struct weft_attachment {
	struct weft_attachment *next;
	/* This is the stage's `batch` function, or a wrapper that calls its `packet` or `tap`. */
	weft_lanes (*run)(struct weft_batch *batch, weft_lanes lanes, void *context);
	void *context;
	/* The stage gets every lane of a batch whose port, modulo 64, has its bit here. */
	uint64_t whole_batches;
	struct weft_stage stage;
	unsigned port; /* It is WEFT_ANY_IFACE for all interfaces, and WEFT_NO_PORT for a set. */
	unsigned iface_count;
	char name[WEFT_NAME_SIZE];
	uint64_t ifaces[WEFT_MAX_INTERFACES / 64 + 1];
	struct {
		struct weft_stage_counters of;
	} __rte_cache_aligned counters[WEFT_MAX_WORKERS];
};

/* `iface` is the index of an interface, or WEFT_ANY_IFACE. */
int weft_hook_attach(struct weft_pipeline *pipeline, enum weft_hook hook, unsigned iface,
		     const struct weft_stage *stage, struct weft_error *error);
/* Waits for the workers to leave the stage. Returns whether there was one of that name. */
bool weft_hook_detach(struct weft_pipeline *pipeline, enum weft_hook hook, unsigned iface,
		      const char *name);
/* Detaches every stage of one interface. */
void weft_hooks_forget(struct weft_pipeline *pipeline, unsigned iface);

void weft_hooks_tick(const struct weft_pipeline *pipeline, struct weft_batch *batch);

/* Returns the lanes that a stage gets, where that depends on more than the batch's port. */
weft_lanes weft_hook_select_lanes(const struct weft_runner *runner, unsigned node,
				  const struct weft_attachment *at, weft_lanes lanes);
/* Takes lanes back from the nodes after the hook, and drops those that no stage disposed of. */
void weft_hook_withdraw(struct weft_runner *runner, weft_lanes lanes);

static __rte_always_inline weft_lanes weft_hook_select(const struct weft_runner *runner,
						       unsigned node,
						       const struct weft_attachment *at,
						       weft_lanes lanes)
{
	if (likely(at->whole_batches >> runner->batch.port % 64 & 1))
		return lanes;
	return at->whole_batches ? 0 : weft_hook_select_lanes(runner, node, at, lanes);
}

/* Returns the lanes that at least one stage of the hook would be given. */
static inline weft_lanes weft_hook_wants(const struct weft_runner *runner, enum weft_hook hook,
					 weft_lanes lanes)
{
	const struct weft_hook_state *state = &runner->pipeline->hooks[hook];
	weft_lanes wanted = 0;

	for (const struct weft_attachment *at = weft_observe(state->first); at;
	     at = weft_observe(at->next))
		wanted |= weft_hook_select(runner, state->node, at, lanes & ~wanted);
	return wanted;
}

/*
 * Runs a hook's stages in order of priority. It is inlined into the runner's loop, so that an
 * attached stage costs one call, as a built-in stage does.
 */
static __rte_always_inline void weft_hook_run(struct weft_runner *runner,
					      const struct weft_hook_state *hook, weft_lanes lanes,
					      bool timed, bool watched)
{
	struct weft_batch *batch = &runner->batch;
	struct weft_marks *marks = &runner->marks;

	for (struct weft_attachment *at = weft_observe(hook->first); at;
	     at = weft_observe(at->next)) {
		const weft_lanes given = weft_hook_select(runner, hook->node, at, lanes);

		if (!given)
			continue;
		/*
		 * Attached stages see frames without their VLAN tag. Outbound frames already have
		 * their new MAC addresses behind the tag, so those need not be moved.
		 */
		if (unlikely(given & marks->tag_in_place)) {
			weft_skip_tags(batch, given & marks->outbound);
			weft_strip_tags(batch, given);
		}
		if (hook->node == WEFT_NODE_PREROUTING)
			marks->prerouted |= given;
		if (watched)
			weft_watch_stage(runner, given, at->name, 0);

		const uint64_t started = timed ? rte_rdtsc() : 0;
		const weft_lanes onward = at->run(batch, given, at->context);
		const weft_lanes gone =
			given & (~onward | marks->dropped | marks->taken | marks->redirected);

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
