/* SPDX-License-Identifier: BSD-3-Clause */
/* The scheduler's insides, which only the control thread touches. */
#pragma once

#include <pthread.h>

#include "sched/sched.h"
#include "sched/worker.h"

enum {
	WEFT_PERIOD_MS = 100, /* between measurements */
	WEFT_HOLD_DOWN = 3, /* periods for which a move must be wanted */
};

struct weft_queue {
	struct weft_polled_queue polled;
	int owner, target; /* the worker that polls it, and the one that is to */
	enum weft_policy policy; /* in effect */
	uint8_t recent[WEFT_POLICY_MIX]; /* by flow policy: which of the last 8 periods had any */
	const char *reason;
	uint32_t load;
	uint64_t moves;
	double cycles_per_packet;
	uint64_t seen_packets, seen_timed_cycles, seen_timed_packets; /* at the last measurement */
	uint64_t seen_classified[WEFT_POLICY_MIX], seen_buckets[WEFT_RSS_BUCKETS];
};

struct weft_steered {
	struct weft_steered_flow flow;
	struct weft_pattern pattern;
	uint64_t seen_ms; /* if learnt */
};

struct weft_sched_port {
	struct weft_port *port; /* NULL until it is attached or has a setting */
	enum weft_policy policy;
	uint64_t pinned; /* queues */
	uint16_t pins[WEFT_MAX_QUEUES]; /* their lcores */
	unsigned queue_count; /* 0 unless attached */
	struct weft_queue *queues;

	unsigned steered_count;
	struct weft_steered steered[WEFT_MAX_STEERED_FLOWS]; /* the learnt ones last */
	bool stale; /* the port has yet to be given the present rules */
	bool split; /* under `mix`: its last queue is for the latency flows that the device finds */
	uint64_t anchored; /* queues that carry a flow to the lcore that polls them */

	double bucket_loads[WEFT_RSS_BUCKETS];
	unsigned bucket_moves_wanted; /* measurements in a row after which a bucket should have
					 moved */
};

struct weft_flow_entry {
	struct weft_flow_policy flow;
	uint64_t rank;
};

/* A worker fills a slot that is empty, and the control thread empties it. */
struct weft_flow_sample {
	bool full;
	uint8_t port, consumer;
	struct weft_key key;
};

/* A worker, and the thread that runs it. */
struct weft_worker_thread {
	struct weft_worker worker;
	unsigned lcore;
	struct weft_cpu cpu;
	pthread_t pthread; /* valid while it runs, or is attached */
	bool launched; /* by us, on an EAL lcore */
	bool registered; /* by us, with the EAL */
	bool absent; /* no thread runs it */
	bool offline; /* its CPU is */
	struct weft_flow_sample samples[WEFT_MAX_STEERED_FLOWS];
	/*
	 * Used in turn, so that a hand-over cannot fail. There is a grace period between any three
	 * publications, so the oldest is free.
	 */
	unsigned published;
	struct weft_poll_list poll_lists[3];
};

struct weft_lcore_setting {
	enum weft_policy policy;
	bool disabled;
};

struct weft_sched {
	struct weft_sched_parts parts;
	struct weft_sched_config config;
	struct weft_lcore_setting lcores[RTE_MAX_LCORE];
	struct weft_sched_port ports[WEFT_MAX_PORTS];

	unsigned flow_count;
	uint32_t flow_serial;
	struct weft_flow_entry flows[WEFT_MAX_FLOW_POLICIES];
	struct weft_classifier *classifier; /* NULL until the first */
	uint32_t sample_seed;

	unsigned count; /* of threads; 0 until prepared */
	struct weft_worker_thread *threads[WEFT_MAX_WORKERS];
	struct weft_worker_thread *main; /* the main lcore's, unless threads attach */
	bool interrupted; /* before there was one */
	bool started;
	bool unsettled; /* a list has been published since our last grace period */
	uint64_t main_seen_ms, measured_ms;
	unsigned moves_wanted; /* measurements in a row after which the plan wanted a move */

	struct weft_sched_plan plan;
};

#define weft_for_each_queue(queue, entry, sched)                   \
	for (struct weft_sched_port *entry = (sched)->ports;       \
	     (entry) < (sched)->ports + WEFT_MAX_PORTS; (entry)++) \
		for (struct weft_queue *queue = (entry)->queues;   \
		     (queue) && (queue) < (entry)->queues + (entry)->queue_count; (queue)++)

static inline bool weft_thread_available(const struct weft_sched *sched,
					 const struct weft_worker_thread *thread)
{
	return !thread->absent && !thread->offline && !sched->lcores[thread->lcore].disabled;
}

/* The queues that RSS feeds. */
static inline unsigned weft_bulk_queues(const struct weft_sched_port *entry)
{
	return entry->queue_count - entry->split;
}

/* threads.c */
int weft_sched_worker_of(const struct weft_sched *sched, unsigned lcore); /* or WEFT_NOBODY */
void weft_sched_watch_workers(struct weft_sched *sched, uint64_t now_ms);

/* settings.c */
int weft_sched_check_lcore(const struct weft_sched *sched, unsigned lcore,
			   struct weft_error *error);
int weft_sched_check_settings(const struct weft_sched *sched, struct weft_error *error);

/* placement.c. Sets each queue's target, and returns whether any is to move. */
bool weft_sched_propose(struct weft_sched *sched, bool eager);
/* Acts on that proposal. */
void weft_sched_commit(struct weft_sched *sched);
/* Gives each queue its target and the policy that it has there, whatever was proposed. */
void weft_sched_apply(struct weft_sched *sched);
/* Proposes and commits, after a change of settings, ports or workers. */
void weft_sched_replan(struct weft_sched *sched);

/* handover.c. Moves each queue to its target. */
void weft_sched_hand_over(struct weft_sched *sched);

/* flows.c */
int weft_sched_check_match(const struct weft_match *match, struct weft_error *error);

/* steering.c. Brings each port's rules and RSS table into line with the settings and the plan. */
void weft_sched_steer(struct weft_sched *sched);
void weft_steered_remove(struct weft_sched_port *entry, struct weft_steered *steered);
struct weft_steered *weft_steered_find(struct weft_sched_port *entry,
				       const struct weft_match *match);

/* consumers.c. Learns flows from what the workers have seen, and ages them out. */
void weft_sched_learn(struct weft_sched *sched, uint64_t now_ms);

/* buckets.c. Moves RSS buckets where moving queues cannot even out the load. */
void weft_sched_balance_buckets(struct weft_sched *sched, struct weft_sched_port *entry);

/* balance.c */
void weft_sched_balance(struct weft_sched *sched, uint64_t elapsed_ms);
