/* SPDX-License-Identifier: BSD-3-Clause */
/* Hooks: the nodes that run added stages. */
#pragma once

#include "pipeline/runner.h"

#define WEFT_ANY_PORT WEFT_NO_PORT

struct weft_attachment {
	struct weft_attachment *next;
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

/* The node's function; its context is the struct weft_hook_state. */
void weft_hook_run(struct weft_batch *batch, weft_lanes lanes, void *context);
void weft_hooks_tick(const struct weft_pipeline *pipeline, struct weft_batch *batch);
