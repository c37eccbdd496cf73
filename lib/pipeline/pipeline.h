/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The graph of stages, as the control thread sees it. Its nodes are the built-in stages and the
 * hooks. Their numbers are a topological order: a node passes lanes only to higher ones.
 */
#pragma once

#include <rte_ring.h>

#include <weft/stats.h>

#include "base/bits.h"
#include "base/drop.h"
#include "base/rcu.h"
#include "pipeline/worker.h"

/* The ends of the graph. The protocols number the nodes between. */
enum {
	WEFT_NODE_INGRESS = 0,
	WEFT_NODE_FIRST = 1, /* gets what a port received */
	WEFT_NODE_TRANSMIT = 63,
	WEFT_MAX_NODES,
};

#define WEFT_HOOKS (WEFT_HOOK_EGRESS + 1)
#define WEFT_TO(node) (UINT64_C(1) << WEFT_NODE_##node)

enum {
	WEFT_DROP_BY_STAGE = WEFT_DROPS_OF_PIPELINE,
	WEFT_DROP_INJECT_FULL,
	WEFT_DROP_NO_SUCH_PORT,
	WEFT_DROP_CHAINED,
	WEFT_DROP_SHUTDOWN,
};

extern const struct weft_drop_name weft_pipeline_drop_names[];

struct weft_node {
	const char *name;
	/* Passes on, drops or takes every lane of a set that is not empty. NULL for a hook. */
	void (*run)(struct weft_batch *batch, weft_lanes lanes, void *context);
	/* Runs once a round after weft_want_tick(), for as long as it returns true. */
	bool (*tick)(struct weft_batch *batch, void *context);
	/* Drops what the node holds on the batch's worker. */
	void (*discard)(struct weft_batch *batch, void *context);
	uint64_t next; /* the nodes that it passes to, for the diagram */
	enum weft_hook hook;
};

/* A packet on its way to a node, with the columns that it starts with. */
struct weft_injected {
	struct rte_mbuf *mbuf;
	uint32_t next_hop;
	uint16_t iface;
	uint8_t port;
	uint8_t node;
};

struct weft_pipeline {
	struct weft_slot {
		void (*run)(struct weft_batch *batch, weft_lanes lanes, void *context);
		void *context;
	} slots[WEFT_MAX_NODES];
	uint64_t hooked; /* the hook nodes that have stages */
	unsigned ticking_stages;
	uint32_t hash_seed; /* of weft_flow_hashes() */
	bool avx2;
	struct rte_ring *posted; /* of struct weft_injected, from the control thread */
	struct rte_mempool *pools[WEFT_MAX_WORKERS];

	struct weft_hook_state {
		struct weft_attachment *first; /* a list in running order, under RCU */
		uint8_t node;
	} hooks[WEFT_HOOKS];
	uint8_t route_entry, transmit_entry; /* the nodes behind enum weft_entry */

	struct weft_watch {
		struct weft_drop_watcher watcher;
		struct weft_observer *observers[2];
		unsigned visitors; /* threads that are using those two */
		bool changing;
	} watch __rte_cache_aligned;

	const struct weft_node *nodes[WEFT_MAX_NODES];
	struct weft_runner *runners[WEFT_MAX_WORKERS];
	unsigned workers;
	struct weft_rcu *rcu;
	struct weft_counters *counters; /* the control thread's */
};

/* The most mbufs that the pipeline itself holds. */
enum {
	WEFT_INJECT_SIZE = 512, /* a worker */
	WEFT_POSTED_SIZE = 256,
};

/* Needs no EAL. */
struct weft_pipeline *weft_pipeline_create(struct weft_rcu *rcu, struct weft_counters *counters,
					   struct weft_error *error);
void weft_pipeline_destroy(struct weft_pipeline *pipeline);

/* All nodes first, then the start, and only then any worker. */
void weft_pipeline_add(struct weft_pipeline *pipeline, unsigned number,
		       const struct weft_node *node, void *context);
int weft_pipeline_start(struct weft_pipeline *pipeline, unsigned workers, struct weft_error *error);

/* Hands a new packet to whichever worker comes first. Always takes the mbuf. */
void weft_pipeline_post(struct weft_pipeline *pipeline, const struct weft_injected *packet);

/* Once the workers have stopped: drops whatever is still held. */
void weft_pipeline_discard(struct weft_pipeline *pipeline);

int weft_pipeline_walk(const struct weft_pipeline *pipeline, int worker,
		       int (*visit)(const struct weft_stage_stats *, void *context), void *context);
