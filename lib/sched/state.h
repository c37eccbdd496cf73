/* SPDX-License-Identifier: BSD-3-Clause */
/* This is the scheduler's private state. Only the control thread changes it. */
#pragma once

#include <pthread.h>

#include "sched/sched.h"
#include "sched/worker.h"

enum {
	WEFT_PERIOD_MS = 100, /* Load is measured this often. */
	WEFT_HOLD_DOWN = 3, /* A move must be wanted for this many periods in a row. */
};

struct weft_queue {
	struct weft_polled_queue polled;
	int owner, target; /* The owner polls the queue now, and the target is to poll it. */
	enum weft_policy policy; /* This is the policy in effect. */
	/* For each flow policy, the bits say which of the last 8 periods had such packets. */
	uint8_t recent[WEFT_POLICY_MIX];
	const char *reason;
	uint32_t load;
	uint64_t moves;
	double cycles_per_packet;
	/* The `seen` members are the counters' values at the last measurement. */
	uint64_t seen_packets, seen_timed_cycles, seen_timed_packets;
	uint64_t seen_classified[WEFT_POLICY_MIX], seen_buckets[WEFT_RSS_BUCKETS];
};

struct weft_steered {
	struct weft_steered_flow flow;
	struct weft_pattern pattern;
	uint64_t seen_ms; /* A learnt flow was last seen at this time. */
};

struct weft_sched_port {
	struct weft_port *port; /* It is NULL until the port is attached or has a setting. */
	enum weft_policy policy;
	uint64_t pinned; /* Bit N is set if queue N is pinned. */
	uint16_t pins[WEFT_MAX_QUEUES]; /* A pinned queue belongs on this lcore. */
	unsigned queue_count; /* It is 0 unless the port is attached. */
	struct weft_queue *queues;

	unsigned steered_count;
	struct weft_steered steered[WEFT_MAX_STEERED_FLOWS]; /* The learnt flows come last. */
	bool stale; /* The port has yet to be given the present rules. */
	/* Under `mix`, the last queue is kept for the latency flows that the device finds. */
	bool split;
	uint64_t anchored; /* These queues carry a flow to the lcore that polls them. */

	double bucket_loads[WEFT_RSS_BUCKETS];
	unsigned bucket_moves_wanted; /* This many periods in a row wanted a bucket moved. */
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

/* This is a worker together with the thread that runs it. */
struct weft_worker_thread {
	struct weft_worker worker;
	unsigned lcore;
	struct weft_cpu cpu;
	pthread_t pthread; /* It is valid while the worker runs or is attached. */
	bool launched; /* The scheduler launched it on an EAL lcore. */
	bool registered; /* The scheduler registered it with the EAL. */
	bool absent; /* No thread runs the worker. */
	bool offline; /* Its CPU is offline. */
	struct weft_flow_sample samples[WEFT_MAX_STEERED_FLOWS];
	/*
	 * The poll lists are used in turn, so that a hand-over cannot fail. There is a grace period
	 * between any three publications, so the oldest is free.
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
	struct weft_classifier *classifier; /* It is NULL until the first flow policy is added. */
	uint32_t sample_seed;

	unsigned count; /* There are this many workers, or 0 until the scheduler is prepared. */
	struct weft_worker_thread *threads[WEFT_MAX_WORKERS];
	/* This is the main lcore's worker, or NULL if threads attach. */
	struct weft_worker_thread *main;
	bool interrupted; /* An interrupt came before `main` was set. */
	bool started;
	bool unsettled; /* A poll list has been published since the last grace period. */
	uint64_t main_seen_ms, measured_ms;
	unsigned moves_wanted; /* This many periods in a row wanted a queue moved. */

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

/* Returns how many queues get packets by RSS. */
static inline unsigned weft_bulk_queues(const struct weft_sched_port *entry)
{
	return entry->queue_count - entry->split;
}

/* threads.c */
/* It returns WEFT_NOBODY if the lcore has no worker. */
int weft_sched_worker_of(const struct weft_sched *sched, unsigned lcore);
void weft_sched_watch_workers(struct weft_sched *sched, uint64_t now_ms);

/* settings.c */
int weft_sched_check_lcore(const struct weft_sched *sched, unsigned lcore,
			   struct weft_error *error);
int weft_sched_check_settings(const struct weft_sched *sched, struct weft_error *error);

/* placement.c. Sets each queue's target, and returns whether any is to move. */
bool weft_sched_propose(struct weft_sched *sched, bool eager);
/* Acts on the last proposal. */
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
