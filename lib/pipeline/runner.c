/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The runner takes a batch through the graph on one worker. It calls the lowest-numbered node that
 * has lanes waiting, until no node has any. Packets that stages inject run afterwards, in batches
 * of their own.
 */
#include "pipeline/runner.h"

#include "base/vector.h"
#include "pipeline/hook.h"

enum {
	/* One batch in this many is timed. A prime spreads the samples over all RX queues. */
	TIMED_PERIOD = 1021,
	WIDEST_VECTOR = 8,
	/* This limit ends a poll round even if injected packets keep injecting more. */
	INJECTED_BATCHES_A_ROUND = 2 * WEFT_INJECT_SIZE,
};

/* Unused lanes of the last vector point at this frame, so that vector loads are safe. */
static const uint8_t blank_frame[128] __rte_cache_aligned;

static __rte_always_inline void fill_lane(struct weft_batch *batch, size_t lane)
{
	const struct rte_mbuf *mbuf = batch->mbuf[lane];
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);

	__builtin_prefetch(frame);
	batch->length[lane] = mbuf->pkt_len;
	batch->frame[lane] = frame;
}

static void fill_columns(struct weft_batch *batch, size_t count)
{
	weft_map_lanes(lane, weft_first_bits(count), fill_lane(batch, lane));
	for (size_t lane = count; lane % WIDEST_VECTOR; lane++)
		batch->frame[lane] = (uint8_t *)blank_frame;
	batch->count = count;
}

/* Runs nodes until no lane waits. Nearly every batch runs a copy with both flags false. */
static __rte_always_inline void run_active(struct weft_runner *runner, bool timed, bool watched)
{
	while (runner->active) {
		const size_t node = (unsigned)__builtin_ctzll(runner->active);
		struct weft_node_state *state = &runner->states[node];
		const weft_lanes lanes = state->pending;

		runner->active &= runner->active - 1;
		state->pending = 0;
		if (!state->slot.run) {
			weft_hook_run(runner, state->slot.context, lanes, timed, watched);
			continue;
		}
		if (watched)
			weft_watch_stage(runner, lanes, runner->pipeline->nodes[node]->name, node);

		const uint64_t started = timed ? rte_rdtsc() : 0;
		state->slot.run(&runner->batch, lanes, state->slot.context);
		weft_stage_count(&state->counters, lanes, started);
	}
}

static __rte_noinline void run_observed(struct weft_runner *runner, bool received)
{
	const bool timed = runner->until_timed < 0;

	if (timed)
		runner->until_timed = TIMED_PERIOD - 1;
	runner->watched = weft_observe(runner->counters.watcher);
	if (runner->watched && received)
		weft_watch_received(runner);
	run_active(runner, timed, runner->watched);
	runner->watched = false;
}

static void run_nodes(struct weft_runner *runner, bool received)
{
	if (unlikely(--runner->until_timed < 0 || weft_observe(runner->counters.watcher)))
		run_observed(runner, received);
	else
		run_active(runner, false, false);
	/* Mbufs are freed only now, since vectors read every lane's frame whatever the mask. */
	weft_for_each_lane(lane, runner->marks.dropped)
		rte_pktmbuf_free(runner->batch.mbuf[lane]);
	weft_clear(&runner->marks, sizeof(runner->marks));
	runner->batch.count = 0;
}

static void enter(struct weft_batch *batch, weft_lanes lanes, unsigned node)
{
	if (node == WEFT_NODE_ETH_INPUT) {
		weft_offer(batch, lanes, WEFT_NODE_INGRESS);
		node = weft_observe(weft_runner(batch)->pipeline->first_nodes[batch->port]);
	}
	weft_pass(batch, lanes, node);
}

/* Runs the oldest packets that share a port and a node as one batch. */
static void run_injected(struct weft_runner *runner)
{
	struct weft_batch *batch = &runner->batch;
	const struct weft_injected first = runner->injected[runner->inject_head % WEFT_INJECT_SIZE];
	unsigned count = 0;

	runner->hooked = weft_observe(runner->pipeline->hooked);
	batch->port = first.port;
	while (count < WEFT_LANES && runner->inject_head != runner->inject_tail) {
		const struct weft_injected *packet =
			&runner->injected[runner->inject_head % WEFT_INJECT_SIZE];

		if (packet->port != first.port || packet->node != first.node)
			break;
		runner->inject_head++;
		if (packet->generation != weft_generation(runner->pipeline, packet->iface)) {
			weft_drop_held(&runner->counters, packet->mbuf, WEFT_DROP_IFACE_GONE);
			continue;
		}
		batch->mbuf[count] = packet->mbuf;
		runner->iface[count] = packet->iface;
		runner->adjacency[count] = packet->adjacency;
		runner->nesting[count] = packet->nesting;
		runner->marks.nested |= (weft_lanes)(packet->nesting > 0) << count;
		if (packet->iface != packet->port && packet->port != WEFT_NO_PORT)
			runner->marks.rx_virtual |= weft_bit(count);
		if (packet->mbuf->ol_flags & RTE_MBUF_F_TX_TCP_SEG)
			runner->marks.to_segment |= weft_bit(count);
		count++;
	}
	enter(batch, weft_first_bits(count), first.node);
	weft_count(&runner->counters.held, -(uint64_t)count);
	fill_columns(batch, count);
	run_nodes(runner, false);
}

static void drain_injected(struct weft_runner *runner)
{
	for (unsigned n = 0;
	     runner->inject_head != runner->inject_tail && n < INJECTED_BATCHES_A_ROUND; n++)
		run_injected(runner);
}

void weft_runner_receive(struct weft_runner *runner, unsigned port, unsigned count)
{
	struct weft_batch *batch = &runner->batch;

	batch->port = port;
	for (unsigned lane = 0; lane < WEFT_LANES; lane++)
		runner->iface[lane] = port;
	runner->hooked = weft_observe(runner->pipeline->hooked);
	enter(batch, weft_first_bits(count), WEFT_NODE_ETH_INPUT);
	fill_columns(batch, count);
	run_nodes(runner, true);
	drain_injected(runner);
}

static void take_posted(struct weft_runner *runner)
{
	struct weft_injected packets[WEFT_LANES];
	const unsigned count = rte_ring_mc_dequeue_burst_elem(runner->pipeline->posted, packets,
							      sizeof(*packets), WEFT_LANES, NULL);

	for (unsigned n = 0; n < count; n++)
		weft_release(&runner->batch, &packets[n]);
}

bool weft_runner_service(struct weft_runner *runner)
{
	struct weft_pipeline *pipeline = runner->pipeline;

	weft_for_each_bit(node, runner->ticking) {
		if (!pipeline->nodes[node]->tick(&runner->batch, pipeline->slots[node].context))
			runner->ticking &= ~weft_bit(node);
	}
	if (unlikely(weft_observe(pipeline->ticking_stages)))
		weft_hooks_tick(pipeline, &runner->batch);
	if (unlikely(weft_pipeline_has_posted(pipeline)))
		take_posted(runner);
	drain_injected(runner);
	return runner->ticking || runner->inject_head != runner->inject_tail;
}

bool weft_pipeline_has_posted(const struct weft_pipeline *pipeline)
{
	return !rte_ring_empty(pipeline->posted);
}

void weft_runner_discard(struct weft_runner *runner)
{
	const struct weft_pipeline *pipeline = runner->pipeline;

	weft_for_each_bit(node, runner->ticking)
		pipeline->nodes[node]->discard(&runner->batch, pipeline->slots[node].context);
	runner->ticking = 0;
	while (runner->inject_head != runner->inject_tail)
		weft_drop_held(&runner->counters,
			       runner->injected[runner->inject_head++ % WEFT_INJECT_SIZE].mbuf,
			       WEFT_DROP_SHUTDOWN);
}

struct weft_batch *weft_runner_batch(struct weft_runner *runner)
{
	return &runner->batch;
}

struct weft_counters *weft_runner_counters(struct weft_runner *runner)
{
	return &runner->counters;
}
