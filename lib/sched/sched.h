/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The scheduler runs the workers, and decides which of them polls which queue. Unless a comment
 * says otherwise, call it on the control thread, under the engine's lock.
 */
#pragma once

#include <weft/engine.h>
#include <weft/sched.h>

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
	unsigned attached_workers; /* It is the same as in struct weft_config. */
};

/* Creating it needs no EAL. */
struct weft_sched *weft_sched_create(const struct weft_sched_parts *parts,
				     struct weft_error *error);
void weft_sched_destroy(struct weft_sched *sched);

/*
 * Finds the workers once the EAL is up, and checks the settings made so far. Returns how many
 * workers there are.
 */
int weft_sched_prepare(struct weft_sched *sched, struct weft_error *error);
/* Returns the worker's NUMA node. */
int weft_sched_node(const struct weft_sched *sched, unsigned worker);

/*
 * Returns how many RX queues an open port should have, by its settings, pins and workers. The
 * result may be 0.
 */
unsigned weft_sched_rx_queues(const struct weft_sched *sched, const struct weft_port *port);

/* Fails if that many RX queues are too few for the port's pins. */
int weft_sched_check_pins(const struct weft_sched *sched, const struct weft_port *port,
			  unsigned queues, struct weft_error *error);

/* Sets what the policies ask of a device. Call it before the port is opened, and each start. */
void weft_sched_tune(const struct weft_sched *sched, struct weft_port *port);

/* Gives the queues of a started port to the workers. */
int weft_sched_attach(struct weft_sched *sched, struct weft_port *port, struct weft_error *error);
/* On return nobody polls the port's queues. Its pins and policy stay. */
void weft_sched_detach(struct weft_sched *sched, struct weft_port *port);
/* Forgets the settings of a port that is being deleted. */
void weft_sched_forget(struct weft_sched *sched, struct weft_port *port);

/* Launches the workers, all but the main lcore's. Stopping waits for them. */
int weft_sched_start(struct weft_sched *sched, struct weft_error *error);
void weft_sched_stop(struct weft_sched *sched);

/* Call it every few milliseconds while started. */
void weft_sched_service(struct weft_sched *sched, uint64_t now_ms);
/* Wakes a worker if the control thread has posted packets. weft_sched_service() does so too. */
void weft_sched_wake_for_posted(struct weft_sched *sched);

/* These two implement weft_run() and weft_interrupt(), and take no lock. */
void weft_sched_run_main(struct weft_sched *sched);
void weft_sched_interrupt(struct weft_sched *sched);

/* The rest implement <weft/sched.h> and attached workers, for ports that have been looked up. */

int weft_sched_join(struct weft_sched *sched, struct weft_worker **worker,
		    struct weft_error *error);
void weft_sched_leave(struct weft_sched *sched, struct weft_worker *worker);

int weft_sched_set_port_policy(struct weft_sched *sched, struct weft_port *port,
			       enum weft_policy policy, struct weft_error *error);
enum weft_policy weft_sched_port_policy(const struct weft_sched *sched,
					const struct weft_port *port);
int weft_sched_set_lcore_policy(struct weft_sched *sched, unsigned lcore, enum weft_policy policy,
				struct weft_error *error);
int weft_sched_add_flow(struct weft_sched *sched, const struct weft_flow_policy *flow,
			struct weft_error *error);
int weft_sched_del_flow(struct weft_sched *sched, const struct weft_match *match, bool of_endpoint,
			struct weft_error *error);
int weft_sched_add_steered(struct weft_sched *sched, struct weft_port *port,
			   const struct weft_steered_flow *flow, struct weft_error *error);
int weft_sched_del_steered(struct weft_sched *sched, struct weft_port *port,
			   const struct weft_match *match, struct weft_error *error);
/* A worker calls this one. */
void weft_sched_consumed_by(struct weft_sched *sched, const struct weft_batch *batch, unsigned lane,
			    unsigned worker);
int weft_sched_enable(struct weft_sched *sched, unsigned lcore, bool enable,
		      struct weft_error *error);
int weft_sched_pin(struct weft_sched *sched, struct weft_port *port, unsigned queue, unsigned lcore,
		   struct weft_error *error);
int weft_sched_unpin(struct weft_sched *sched, struct weft_port *port, unsigned queue,
		     struct weft_error *error);
void weft_sched_configure(struct weft_sched *sched, const struct weft_sched_config *config);
const struct weft_sched_config *weft_sched_configuration(const struct weft_sched *sched);

int weft_sched_walk_pins(struct weft_sched *sched,
			 int (*visit)(const struct weft_pin *, void *context), void *context);
int weft_sched_walk_flows(struct weft_sched *sched,
			  int (*visit)(const struct weft_flow_policy *, void *context),
			  void *context);
int weft_sched_walk_steered(struct weft_sched *sched,
			    int (*visit)(const struct weft_steered_flow *, void *context),
			    void *context);
int weft_sched_walk_lcores(struct weft_sched *sched,
			   int (*visit)(const struct weft_lcore_info *, void *context),
			   void *context);
int weft_sched_walk_queues(struct weft_sched *sched,
			   int (*visit)(const struct weft_queue_info *, void *context),
			   void *context);
