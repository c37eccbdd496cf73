/* SPDX-License-Identifier: BSD-3-Clause */
/* The graph of stages, as the control thread sees it. Its nodes are built-in stages and hooks. */
#pragma once

#include <rte_ring.h>

#include <weft/stats.h>

#include "base/bits.h"
#include "base/drop.h"
#include "base/rcu.h"
#include "pipeline/nodes.h"
#include "pipeline/worker.h"

/* Ingress stages of interfaces other than ports run later, on this hook of their own. */
#define WEFT_HOOK_IFACE_INGRESS (WEFT_HOOK_NON_IP + 1)
#define WEFT_HOOKS (WEFT_HOOK_IFACE_INGRESS + 1)

#define WEFT_NO_IFACE UINT16_MAX
#define WEFT_MAX_NESTING 4 /* A packet may enter or leave a tunnel this many times. */

enum {
	WEFT_DROP_BY_STAGE = WEFT_DROPS_OF_PIPELINE,
	WEFT_DROP_INJECT_FULL,
	WEFT_DROP_NO_SUCH_PORT,
	WEFT_DROP_CHAINED,
	WEFT_DROP_SHUTDOWN,
	WEFT_DROP_IFACE_GONE,
	WEFT_DROP_NESTING,
};

extern const struct weft_drop_name weft_pipeline_drop_names[];

struct weft_node {
	const char *name; /* It is NULL for a node that has only a tick. */
	/* Passes on, drops or takes every lane of a nonempty set. It is NULL for a hook. */
	void (*run)(struct weft_batch *batch, weft_lanes lanes, void *context);
	/* Runs once in each poll round after weft_want_tick(), until it returns false. */
	bool (*tick)(struct weft_batch *batch, void *context);
	/* Drops what the node holds on the batch's worker. */
	void (*discard)(struct weft_batch *batch, void *context);
	/* The node may pass lanes to these nodes. Only the diagram of the graph uses this. */
	uint64_t next;
	unsigned hook; /* This is an enum weft_hook, or WEFT_HOOK_IFACE_INGRESS. */
};

/* This is a packet that is queued for a node, with the column values that it starts with. */
struct weft_injected {
	struct rte_mbuf *mbuf;
	uint32_t adjacency;
	uint16_t iface;
	uint8_t port;
	uint8_t node;
	uint32_t generation; /* The interface had this generation when the packet was queued. */
	uint8_t nesting; /* The packet has entered or left this many tunnels. */
};

struct weft_pipeline {
	struct weft_slot {
		void (*run)(struct weft_batch *batch, weft_lanes lanes, void *context);
		void *context;
	} slots[WEFT_MAX_NODES];
	/* This set of nodes has the hooks with stages, and the optional nodes that are in use. */
	uint64_t hooked;
	uint8_t first_nodes[WEFT_MAX_PORTS]; /* Each port's frames start at this node. */
	unsigned ticking_stages;
	uint32_t hash_seed; /* weft_flow_hashes() starts from this seed. */
	bool avx2;
	struct rte_ring *posted; /* The control thread puts struct weft_injected here. */
	struct rte_mempool *pools[WEFT_MAX_WORKERS];

	struct weft_hook_state {
		struct weft_attachment *first; /* The list is in running order, under RCU. */
		uint8_t node;
	} hooks[WEFT_HOOKS];

	struct weft_watch {
		struct weft_drop_watcher watcher;
		struct weft_observer *observers[2];
		unsigned visitors; /* This many threads are using the observers now. */
		bool changing;
	} watch __rte_cache_aligned;

	const struct weft_node *nodes[WEFT_MAX_NODES];
	struct weft_runner *runners[WEFT_MAX_WORKERS];
	unsigned workers;
	unsigned scratch_columns;
	struct weft_rcu *rcu;
	struct weft_counters *counters; /* These are the control thread's. */

	/*
	 * An interface's generation rises when it is deleted or changes its master. Packets that
	 * were queued under an older generation are dropped.
	 */
	uint32_t generations[WEFT_MAX_INTERFACES];
};

static inline uint32_t weft_generation(const struct weft_pipeline *pipeline, unsigned iface)
{
	return iface < WEFT_MAX_INTERFACES ? weft_observe(pipeline->generations[iface]) : 0;
}

/* These sizes bound the number of mbufs that the pipeline itself holds. */
enum {
	WEFT_INJECT_SIZE = 512, /* Each worker has a queue of this size. */
	WEFT_POSTED_SIZE = 256,
};

/* This works before the EAL has started. */
struct weft_pipeline *weft_pipeline_create(struct weft_rcu *rcu, struct weft_counters *counters,
					   struct weft_error *error);
void weft_pipeline_destroy(struct weft_pipeline *pipeline);

/* All nodes must be added before the start, which must come before any worker runs. */
void weft_pipeline_add(struct weft_pipeline *pipeline, unsigned number,
		       const struct weft_node *node, void *context);
int weft_pipeline_start(struct weft_pipeline *pipeline, unsigned workers, struct weft_error *error);

/* Queues a packet from the control thread for any worker. It always takes the mbuf. */
void weft_pipeline_post(struct weft_pipeline *pipeline, struct weft_injected packet);

/* Drops the packets that are still held. The workers must have stopped. */
void weft_pipeline_discard(struct weft_pipeline *pipeline);

int weft_pipeline_walk(const struct weft_pipeline *pipeline, int worker,
		       int (*visit)(const struct weft_stage_stats *, void *context), void *context);
