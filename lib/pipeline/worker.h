/* SPDX-License-Identifier: BSD-3-Clause */
/* Workers drive the pipeline through this. A runner is one worker's batch, counters and queue. */
#pragma once

#include <weft/stage.h>

#include "base/counters.h"

struct rte_mempool;
struct weft_pipeline;
struct weft_runner;

/* The control thread calls these. Each worker's runner exists before any worker starts. */
struct weft_runner *weft_pipeline_runner(struct weft_pipeline *pipeline, unsigned worker);
struct weft_batch *weft_runner_batch(struct weft_runner *runner);
struct weft_counters *weft_runner_counters(struct weft_runner *runner);
/* Returns whether the control thread has queued packets for weft_runner_service() to take. */
bool weft_pipeline_has_posted(const struct weft_pipeline *pipeline);
/* Drops what a worker that has stopped polling still holds. */
void weft_runner_discard(struct weft_runner *runner);

/* A worker calls the rest while it is RCU-online. Packets that leave go to its TX buffers. */

/* Runs the stages over the first `count` mbufs of the batch, at least one, from `port`. */
void weft_runner_receive(struct weft_runner *runner, unsigned port, unsigned count);

/*
 * Runs the stages' ticks, and then the injected packets and those from the control thread. Call it
 * once in each poll round, before the TX flush. It returns whether a stage holds packets; the
 * worker must then call it again within about a millisecond.
 */
bool weft_runner_service(struct weft_runner *runner);
