/* SPDX-License-Identifier: BSD-3-Clause */
/* What a built-in stage works with: the rest of its batch, and ways to pass lanes on. */
#pragma once

#include <rte_mbuf.h>

#include <weft/flow.h>

#include "pipeline/pipeline.h"

struct weft_stage_counters {
	uint64_t calls, lanes;
	uint64_t timed_cycles, timed_lanes;
};

/* All that a worker needs to run a node, in one cache line. */
struct weft_station {
	struct weft_slot slot; /* a copy of the pipeline's */
	weft_lanes pending;
	struct weft_stage_counters counters;
} __rte_cache_aligned;

struct weft_runner {
	struct weft_batch batch;
	uint32_t next_hop[WEFT_LANES] __rte_cache_aligned;
	uint16_t iface[WEFT_LANES]; /* that a packet came in by; a port's is its index */

	uint64_t active; /* the nodes that lanes wait for */
	uint64_t hooked; /* the pipeline's, as this batch found it */
	weft_lanes dropped, taken, redirected;
	/* Lanes that have become several frames, linked by `next` and each of one segment. */
	weft_lanes trains;
	weft_lanes to_segment; /* lanes whose mbuf has RTE_MBUF_F_TX_TCP_SEG */
	weft_lanes parsed, hashed; /* the lanes for which `headers` and `hashes` are filled */
	bool watched; /* by a trace or a capture */
	int until_timed; /* batches before the next sample for the cycle counts */
	uint64_t ticking; /* the nodes that want their tick */
	struct weft_pipeline *pipeline;
	struct weft_station stations[WEFT_MAX_NODES];

	struct weft_headers headers __rte_cache_aligned;
	uint32_t hashes[WEFT_LANES];

	unsigned inject_head, inject_tail;
	struct weft_counters counters;
	struct weft_injected injected[WEFT_INJECT_SIZE];
};

static inline struct weft_runner *weft_runner(struct weft_batch *batch)
{
	return (struct weft_runner *)batch;
}

static inline void weft_pass(struct weft_batch *batch, weft_lanes lanes, unsigned node)
{
	struct weft_runner *runner = weft_runner(batch);

	/* A branch, so that the CPU can start on the next stage before this one's result is in. */
	if (!lanes)
		return;
	runner->stations[node].pending |= lanes;
	runner->active |= weft_bit(node);
}

/* The same, for a set that is nearly always empty. */
static inline void weft_divert(struct weft_batch *batch, weft_lanes lanes, unsigned node)
{
	if (unlikely(lanes))
		weft_pass(batch, lanes, node);
}

/*
 * Shows lanes to a hook, besides passing them to a node after it. The hook withdraws those that
 * its stages keep back, so an empty one need not run at all.
 */
static inline void weft_offer(struct weft_batch *batch, weft_lanes lanes, unsigned hook_node)
{
	if (unlikely(weft_runner(batch)->hooked & weft_bit(hook_node)))
		weft_pass(batch, lanes, hook_node);
}

/* Whatever changes a packet's addresses, protocol or ports, or moves its IP header, calls this. */
static inline void weft_forget_headers(struct weft_batch *batch, weft_lanes lanes)
{
	weft_runner(batch)->parsed &= ~lanes;
	weft_runner(batch)->hashed &= ~lanes;
}

static inline void weft_want_tick(struct weft_batch *batch, unsigned node)
{
	weft_runner(batch)->ticking |= weft_bit(node);
}

void weft_watch_kept(struct weft_runner *runner, weft_lanes lanes, const uint64_t *counter);

/* Moves lanes' mbufs to the caller, who counts them as held or merged. */
static inline void weft_keep(struct weft_batch *batch, weft_lanes lanes, uint64_t *counter)
{
	if (unlikely(weft_runner(batch)->watched))
		weft_watch_kept(weft_runner(batch), lanes, counter);
	weft_runner(batch)->taken |= lanes;
	weft_count(counter, weft_count_bits(lanes));
}

/* Counts lanes as delivered, and has them freed. */
static inline void weft_consume(struct weft_batch *batch, weft_lanes lanes)
{
	weft_runner(batch)->dropped |= lanes;
	weft_take(batch, lanes);
}

/* Passes on a lane whose mbuf now holds the answer to the packet that it brought. */
static inline void weft_answer(struct weft_batch *batch, unsigned lane, unsigned node)
{
	weft_count(&weft_runner(batch)->counters.delivered, 1);
	weft_count(&weft_runner(batch)->counters.generated, 1);
	weft_refresh(batch, lane);
	weft_pass(batch, weft_bit(lane), node);
}

/* Queues a packet that is already counted as held. It runs within this poll round. */
void weft_release(struct weft_batch *batch, const struct weft_injected *packet);
/* The same for a new packet. */
void weft_generate(struct weft_batch *batch, const struct weft_injected *packet);
/* Frees a packet that is counted as held. */
void weft_drop_held(struct weft_counters *counters, struct rte_mbuf *mbuf, unsigned reason);

/* Counts a call of a stage. `started` is the TSC before it in a timed batch, and otherwise 0. */
static inline void weft_stage_count(struct weft_stage_counters *counters, weft_lanes lanes,
				    uint64_t started)
{
	weft_count(&counters->calls, 1);
	weft_count(&counters->lanes, weft_count_bits(lanes));
	if (unlikely(started)) {
		weft_count(&counters->timed_cycles, rte_rdtsc() - started);
		weft_count(&counters->timed_lanes, weft_count_bits(lanes));
	}
}
