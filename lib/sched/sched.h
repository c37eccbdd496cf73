/* SPDX-License-Identifier: BSD-3-Clause */
/* Workers, and which of them polls which queue. For the control thread, under the engine's lock. */
#pragma once

#include <weft/engine.h>

#include "base/rcu.h"
#include "pipeline/worker.h"
#include "port/port.h"
#include "qdisc/tx.h"

struct weft_sched;

struct weft_sched_parts {
	struct weft_pipeline *pipeline;
	struct weft_tx *tx;
	struct weft_rcu *rcu;
	const struct weft_log *log;
	unsigned attached_workers; /* as in struct weft_config */
};

/* Needs no EAL. */
struct weft_sched *weft_sched_create(const struct weft_sched_parts *parts,
				     struct weft_error *error);
void weft_sched_destroy(struct weft_sched *sched);

/* With the EAL up: finds the workers, and checks the settings made so far. Returns how many. */
int weft_sched_prepare(struct weft_sched *sched, struct weft_error *error);
/* The worker's NUMA node. */
int weft_sched_node(const struct weft_sched *sched, unsigned worker);

/* How many RX queues an open port should have, from its settings, its pins and the workers. */
unsigned weft_sched_rx_queues(const struct weft_sched *sched, const struct weft_port *port);

/* Has the queues of a started port polled. */
int weft_sched_attach(struct weft_sched *sched, struct weft_port *port, struct weft_error *error);
/* On return nobody polls them. Its pins and policy stay. */
void weft_sched_detach(struct weft_sched *sched, struct weft_port *port);
/* Forgets the settings of a port that is being deleted. */
void weft_sched_forget(struct weft_sched *sched, struct weft_port *port);

/* Launches the workers, all but the main lcore's. Stopping waits for them. */
int weft_sched_start(struct weft_sched *sched, struct weft_error *error);
void weft_sched_stop(struct weft_sched *sched);

/* Call it every few milliseconds while started. */
void weft_sched_service(struct weft_sched *sched, uint64_t now_ms);

/* weft_run() and weft_interrupt(); these two take no lock. */
void weft_sched_run_main(struct weft_sched *sched);
void weft_sched_interrupt(struct weft_sched *sched);
