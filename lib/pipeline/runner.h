/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Built-in stages use this header to reach the private part of a batch, and to pass lanes on.
 *
 * A lane is one packet's position in the batch, and a column is an array with one element for each
 * lane. Packets never move: a stage passes them on by adding their bits to the next node's set.
 */
#pragma once

#include <rte_ether.h>
#include <rte_mbuf.h>

#include <weft/flow.h>

#include "pipeline/pipeline.h"

struct weft_stage_counters {
	uint64_t calls, lanes;
	uint64_t timed_calls, timed_cycles, timed_lanes;
};

/* This is all that a worker needs to run a node, in one cache line. */
struct weft_node_state {
	struct weft_slot slot; /* This is a copy of the pipeline's. */
	weft_lanes pending;
	struct weft_stage_counters counters;
} __rte_cache_aligned;

/* These sets of lanes are all empty when a batch starts. */
struct weft_marks {
	weft_lanes dropped, taken, redirected;
	/* These came in by, or will leave by, an interface that is not a port. */
	weft_lanes rx_virtual, tx_virtual;
	/*
	 * These mbufs still start with their VLAN tag. Their `frame` and `length` columns skip four
	 * bytes, so the EtherType and all that follows lie as in an untagged frame.
	 */
	weft_lanes tag_in_place;
	weft_lanes to_group; /* These were sent to a broadcast or multicast address. */
	weft_lanes in_vrf; /* These came in by an interface outside the default VRF. */
	weft_lanes prerouted; /* A prerouting stage has seen these, and may have changed them. */
	/* These IPv4 and IPv6 packets are on the fast path, where rewrite lowers the TTL. */
	weft_lanes fast[2];
	/* The router has acted on these, so it is no error if no endpoint wants them. */
	weft_lanes consumed;
	weft_lanes outbound; /* These have an egress interface, which their drops count against. */
	weft_lanes to_segment; /* These mbufs have RTE_MBUF_F_TX_TCP_SEG. */
	weft_lanes to_cut; /* These must be fragmented or segmented before they leave. */
	/* These have become several frames of one segment each, linked by the mbuf's `next`. */
	weft_lanes frame_lists;
	weft_lanes parsed, hashed; /* The columns `headers` and `hashes` are filled for these. */
	weft_lanes nested; /* These have entered or left a tunnel, and have the column `nesting`. */
	uint64_t scratch_used; /* This is a set of scratch columns, and not of lanes. */
};

/* Workers count the traffic of interfaces other than ports, whose devices count for them. */
struct weft_iface_traffic {
	uint64_t rx_packets, rx_bytes, tx_packets, tx_bytes;
};

struct weft_iface_drops {
	uint64_t rx, tx;
};

/* This names an egress interface, and the VLAN id to tag its frames with, or 0. */
union weft_output {
	struct {
		uint16_t iface, vlan;
	};
	uint32_t word;
};

struct weft_runner {
	struct weft_batch batch;
	uint32_t adjacency[WEFT_LANES] __rte_cache_aligned;
	uint16_t iface[WEFT_LANES]; /* Each packet came in by this interface. */

	struct weft_marks marks;
	uint64_t active; /* Lanes are waiting for these nodes. */
	/* This is a copy of the pipeline's `hooked`, taken when the batch started. */
	uint64_t hooked;
	bool watched; /* A trace or a capture is looking at this batch. */
	/* This many batches remain before the next one whose cycles are counted. */
	int until_timed;
	uint64_t ticking; /* The `tick` function of these nodes runs in each poll round. */
	struct weft_pipeline *pipeline;
	struct weft_node_state states[WEFT_MAX_NODES];

	union weft_output output[WEFT_LANES]; /* The lanes in `tx_virtual` have this column. */
	uint16_t egress_iface[WEFT_LANES]; /* weft_egress_interfaces() fills this column. */

	struct weft_headers headers __rte_cache_aligned;
	uint32_t hashes[WEFT_LANES];

	struct weft_scratch_column scratch[WEFT_MAX_SCRATCH];

	/* These lanes wait to be recirculated. The encapsulated ones have an outer adjacency. */
	weft_lanes decapsulated, encapsulated;
	uint32_t outer_adjacency[WEFT_LANES];
	uint8_t nesting[WEFT_LANES];

	unsigned inject_head, inject_tail;
	struct weft_counters counters;
	struct weft_injected injected[WEFT_INJECT_SIZE];
	struct weft_iface_traffic traffic[WEFT_MAX_INTERFACES] __rte_cache_aligned;
	struct weft_iface_drops drops[WEFT_MAX_INTERFACES];
};

static inline struct weft_runner *weft_runner(struct weft_batch *batch)
{
	return (struct weft_runner *)batch;
}

static inline struct weft_marks *weft_marks(struct weft_batch *batch)
{
	return &weft_runner(batch)->marks;
}

/* The lane must be in the set `outbound`. */
static inline union weft_output weft_output_of(const struct weft_runner *runner, unsigned lane)
{
	if (runner->marks.tx_virtual & weft_bit(lane))
		return runner->output[lane];
	return (union weft_output){.iface = runner->batch.egress[lane]};
}

/* Makes the mbufs of lanes start where their `frame` does. The MAC addresses are not moved. */
static inline void weft_skip_tags(struct weft_batch *batch, weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes & weft_marks(batch)->tag_in_place) {
		struct rte_mbuf *mbuf = batch->mbuf[lane];

		mbuf->data_off += RTE_VLAN_HLEN;
		mbuf->data_len -= RTE_VLAN_HLEN;
		mbuf->pkt_len -= RTE_VLAN_HLEN;
	}
	weft_marks(batch)->tag_in_place &= ~lanes;
}

/*
 * Removes the VLAN tag that is still in a received frame. A stage must call this before it reads
 * the mbuf or the MAC addresses.
 */
static inline void weft_strip_tags(struct weft_batch *batch, weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes & weft_marks(batch)->tag_in_place) {
		uint8_t macs[2 * RTE_ETHER_ADDR_LEN];

		memcpy(macs, batch->frame[lane] - RTE_VLAN_HLEN, sizeof(macs));
		memcpy(batch->frame[lane], macs, sizeof(macs));
	}
	weft_skip_tags(batch, lanes);
}

/* Adds lanes to those that wait for a node. */
static inline void weft_pass(struct weft_batch *batch, weft_lanes lanes, unsigned node)
{
	struct weft_runner *runner = weft_runner(batch);

	/* With a branch here, the CPU can start the next stage before this one's result is in. */
	if (!lanes)
		return;
	runner->states[node].pending |= lanes;
	runner->active |= weft_bit(node);
}

/* Passes on a set that is nearly always empty. */
static inline void weft_divert(struct weft_batch *batch, weft_lanes lanes, unsigned node)
{
	if (unlikely(lanes))
		weft_pass(batch, lanes, node);
}

/*
 * Passes lanes to a hook, if it has stages. The caller also passes them to the node after the hook.
 * The hook takes back the lanes that its stages do not let on, so an empty hook need not run.
 */
static inline void weft_offer(struct weft_batch *batch, weft_lanes lanes, unsigned hook_node)
{
	if (unlikely(weft_runner(batch)->hooked & weft_bit(hook_node)))
		weft_pass(batch, lanes, hook_node);
}

/* Whatever changes a packet's addresses, protocol or ports, or moves its IP header, calls this. */
static inline void weft_forget_headers(struct weft_batch *batch, weft_lanes lanes)
{
	weft_marks(batch)->parsed &= ~lanes;
	weft_marks(batch)->hashed &= ~lanes;
}

static inline void weft_want_tick(struct weft_batch *batch, unsigned node)
{
	weft_runner(batch)->ticking |= weft_bit(node);
}

void weft_watch_kept(struct weft_runner *runner, weft_lanes lanes, const uint64_t *counter);

/* Gives the lanes' mbufs to the caller, and adds them to `counter`: held, merged or delivered. */
static inline void weft_keep(struct weft_batch *batch, weft_lanes lanes, uint64_t *counter)
{
	if (unlikely(weft_runner(batch)->watched))
		weft_watch_kept(weft_runner(batch), lanes, counter);
	weft_marks(batch)->taken |= lanes;
	weft_count(counter, weft_count_bits(lanes));
}

/* Counts lanes as delivered, and has them freed. */
static inline void weft_consume(struct weft_batch *batch, weft_lanes lanes)
{
	weft_marks(batch)->dropped |= lanes;
	weft_take(batch, lanes);
}

/* Passes on a lane whose mbuf has been rewritten into the reply to its packet. */
static inline void weft_answer(struct weft_batch *batch, unsigned lane, unsigned node)
{
	weft_count(&weft_runner(batch)->counters.delivered, 1);
	weft_count(&weft_runner(batch)->counters.generated, 1);
	weft_refresh(batch, lane);
	weft_pass(batch, weft_bit(lane), node);
}

/* Queues a packet that is already counted as held. It runs within this poll round. */
void weft_release(struct weft_batch *batch, const struct weft_injected *packet);
/* Counts a new packet, and queues it in the same way. */
void weft_generate(struct weft_batch *batch, struct weft_injected packet);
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
		weft_count(&counters->timed_calls, 1);
		weft_count(&counters->timed_lanes, weft_count_bits(lanes));
	}
}
