/* SPDX-License-Identifier: BSD-3-Clause */
/* A worker is given a list of RX queues, and polls them in a loop. */
#pragma once

#include "base/rcu.h"
#include "flow/classifier.h"
#include "pipeline/worker.h"
#include "port/queue.h"
#include "port/steer.h"
#include "qdisc/sender.h"
#include "sched/plan.h"

/* This is an RX queue as the one worker that polls it sees it. */
struct weft_polled_queue {
	struct weft_rxq *rxq;
	unsigned port;
	unsigned batches;

	/* The control thread writes these. */
	bool classifies; /* One of the next two members is set. */
	bool urgent; /* Packets that have no flow policy are urgent. */
	const struct weft_classifier *flows; /* The values in it are policies. */

	uint64_t classified[WEFT_POLICY_MIX]; /* These count packets by their flow's policy. */
	/* These come from a sample of the batches. */
	uint64_t timed_cycles, timed_packets;
	/* These count packets by RSS bucket. The last is for those without a hash. */
	uint64_t buckets[WEFT_RSS_BUCKETS + 1];
} __rte_cache_aligned;

/* A poll list does not change once it is published. */
struct weft_poll_list {
	unsigned count;
	unsigned urgent; /* This many come first, and are polled between the others. */
	bool power_saving; /* All are `cpu` queues, so the worker may nap. */
	struct weft_polled_queue *queues[WEFT_TOTAL_QUEUES];
};

struct weft_worker {
	/* The control thread writes these. */
	const struct weft_poll_list *poll_list;
	bool stop;
	unsigned index;
	int wake_fd;
	struct weft_rcu *rcu;
	struct weft_pipeline *pipeline;
	struct weft_runner *runner;
	struct weft_counters *counters;
	struct weft_sender *sender;
	struct rte_mbuf **mbufs; /* This is the batch's column of mbufs. */

	/* The worker writes these. */
	uint64_t rounds __rte_cache_aligned;
	bool backlog; /* Its sender has packets to retry. */
	bool holding; /* A stage is holding packets. */
	bool running;
	uint64_t sleeps;
	uint64_t arrivals, arrivals_since; /* Packets are counted from this TSC value. */
	uint64_t last_arrival, last_received;
};

/* Gives each packet its flow's policy, and marks the urgent ones for the qdisc. */
void weft_apply_flow_policies(struct weft_polled_queue *polled, struct rte_mbuf *const *mbufs,
			      unsigned count);

/* Polls until `stop` is set, and clears it. */
void weft_worker_run(struct weft_worker *worker);

/*
 * Runs one round from outside the loop, and is RCU-online only meanwhile. Returns the packets
 * received.
 */
unsigned weft_worker_step(struct weft_worker *worker);
/* Runs one round for a caller that is already RCU-online. */
unsigned weft_worker_round(struct weft_worker *worker, const struct weft_poll_list *list);
/* Retries the backlogs from outside the loop, and polls nothing. */
void weft_worker_flush(struct weft_worker *worker);

/* Call this after a power-saving round. It sleeps RCU-offline for as long as the traffic allows. */
void weft_worker_idle(struct weft_worker *worker, const struct weft_poll_list *list,
		      unsigned received);

/* Ends the worker's sleep, or its next one. It is safe in a signal handler. */
void weft_worker_wake(struct weft_worker *worker);
