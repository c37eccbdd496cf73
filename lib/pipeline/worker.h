/* SPDX-License-Identifier: BSD-3-Clause */
/* The pipeline as a worker drives it. A runner is one worker's batch, counters and inject queue. */
#pragma once

#include <weft/stage.h>

#include "base/counters.h"

struct rte_mempool;
struct weft_pipeline;
struct weft_runner;

/* For the control thread. The engine makes a runner for each worker before any starts. */
struct weft_runner *weft_pipeline_runner(struct weft_pipeline *pipeline, unsigned worker);
struct weft_batch *weft_runner_batch(struct weft_runner *runner);
struct weft_counters *weft_runner_counters(struct weft_runner *runner);
/* Whether the control thread has left packets, which the next weft_runner_service() takes. */
bool weft_pipeline_has_posted(const struct weft_pipeline *pipeline);
/* Drops what a worker that has stopped polling still holds. */
void weft_runner_discard(struct weft_runner *runner);

/* The rest is for the worker, RCU-online. What leaves is put in its sender's TX buffers. */

/* Runs the stages over the first `count` mbufs of the batch, at least one, from `port`. */
void weft_runner_receive(struct weft_runner *runner, unsigned port, unsigned count);

/*
 * Once a round, before the flush: ticks, then injected and posted packets. Returns whether a
 * stage holds packets; the worker must then come back within about a millisecond.
 */
bool weft_runner_service(struct weft_runner *runner);
