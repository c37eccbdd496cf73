/* SPDX-License-Identifier: BSD-3-Clause */
/* A worker's own side: the list of queues that it is given, and its loop over them. */
#pragma once

#include "base/rcu.h"
#include "flow/classifier.h"
#include "pipeline/worker.h"
#include "port/queue.h"
#include "port/steer.h"
#include "qdisc/sender.h"
#include "sched/plan.h"

/* An RX queue, as the one worker that polls it sees it. */
struct weft_polled_queue {
	struct weft_rxq *rxq;
	unsigned port;
	unsigned batches;

	/* Written by the control thread. */
	bool classifies; /* one of the next two is set */
	bool urgent; /* packets that have no flow policy are */
	const struct weft_classifier *flows; /* its values are policies */

	uint64_t classified[WEFT_POLICY_MIX]; /* packets, by their flow's policy */
	/* From a sample of the batches. */
	uint64_t timed_cycles, timed_packets;
	uint64_t buckets[WEFT_RSS_BUCKETS + 1]; /* packets; the last is for those without a hash */
} __rte_cache_aligned;

/* What a worker polls. It does not change once published. */
struct weft_poll_list {
	unsigned count;
	unsigned urgent; /* this many come first, and are polled between the others */
	bool power_saving; /* all are `cpu` queues, so the worker may nap */
	struct weft_polled_queue *queues[WEFT_TOTAL_QUEUES];
};

struct weft_worker {
	/* Written by the control thread. */
	const struct weft_poll_list *poll_list;
	bool stop;
	unsigned index;
	int wake_fd;
	struct weft_rcu *rcu;
	struct weft_pipeline *pipeline;
	struct weft_runner *runner;
	struct weft_counters *counters;
	struct weft_sender *sender;
	struct rte_mbuf **mbufs; /* the batch's column */

	/* Written by the worker. */
	uint64_t rounds __rte_cache_aligned;
	bool backlog; /* its sender has packets to retry */
	bool holding; /* a stage has */
	bool running;
	uint64_t sleeps;
	uint64_t arrivals, arrivals_since; /* packets since that time, in TSC cycles */
	uint64_t last_arrival, last_received;
};

/* Gives each packet its flow's policy, and marks the urgent ones for the qdisc. */
void weft_apply_flow_policies(struct weft_polled_queue *polled, struct rte_mbuf *const *mbufs,
			      unsigned count);

/* Polls until `stop` is set, and clears it. */
void weft_worker_run(struct weft_worker *worker);

/* One round from outside the loop, RCU-online only meanwhile. Returns the packets received. */
unsigned weft_worker_step(struct weft_worker *worker);
/* The same from inside the loop. */
unsigned weft_worker_round(struct weft_worker *worker, const struct weft_poll_list *list);
/* From outside again, but it only retries the backlog. */
void weft_worker_flush(struct weft_worker *worker);

/* After a round of a power_saving list: sleeps for as long as the traffic allows, RCU-offline. */
void weft_worker_idle(struct weft_worker *worker, const struct weft_poll_list *list,
		      unsigned received);

/* Ends the worker's sleep, or its next one. Safe in a signal handler. */
void weft_worker_wake(struct weft_worker *worker);
