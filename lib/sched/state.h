/* SPDX-License-Identifier: BSD-3-Clause */
/* The scheduler's insides, which only the control thread touches. */
#pragma once

#include <pthread.h>

#include "sched/sched.h"
#include "sched/worker.h"

struct weft_queue {
	struct weft_feed feed;
	int owner, target; /* the worker that polls it, and the one that is to */
	enum weft_policy policy; /* in effect */
	const char *reason;
	uint32_t load;
	uint64_t moves;
	double cycles_per_packet;
	uint64_t seen_packets, seen_timed_cycles, seen_timed_packets; /* at the last measurement */
};

struct weft_sched_port {
	struct weft_port *port; /* NULL until it is attached or has a setting */
	enum weft_policy policy;
	uint64_t pinned; /* queues */
	uint16_t pins[WEFT_MAX_QUEUES]; /* their lcores */
	unsigned queue_count; /* 0 unless attached */
	struct weft_queue *queues;
};

/* A worker, and the thread that runs it. */
struct weft_seat {
	struct weft_worker worker;
	unsigned lcore;
	struct weft_cpu cpu;
	pthread_t thread;
	bool launched; /* by us, on an EAL lcore */
	bool registered; /* by us, with the EAL */
	bool absent; /* no thread runs it */
	bool offline; /* its CPU is */
	/*
	 * Used in turn, so that a hand-over cannot fail. There is a grace period between any three
	 * publications, so the oldest is free.
	 */
	unsigned published;
	struct weft_duty duties[3];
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

	unsigned count; /* of seats; 0 until prepared */
	struct weft_seat *seats[WEFT_MAX_WORKERS];
	struct weft_seat *main; /* the main lcore's, unless threads attach */
	bool interrupted; /* before there was one */
	bool started;
	bool unsettled; /* a duty has been published since our last grace period */
	uint64_t main_seen_ms, measured_ms;
	unsigned restless; /* measurements in a row after which the plan wanted a move */

	struct weft_plan plan;
};

#define weft_for_each_queue(queue, entry, sched)                   \
	for (struct weft_sched_port *entry = (sched)->ports;       \
	     (entry) < (sched)->ports + WEFT_MAX_PORTS; (entry)++) \
		for (struct weft_queue *queue = (entry)->queues;   \
		     (queue) && (queue) < (entry)->queues + (entry)->queue_count; (queue)++)

static inline bool weft_seat_available(const struct weft_sched *sched, const struct weft_seat *seat)
{
	return !seat->absent && !seat->offline && !sched->lcores[seat->lcore].disabled;
}

/* seats.c */
int weft_sched_worker_of(const struct weft_sched *sched, unsigned lcore); /* or WEFT_NOBODY */
void weft_sched_watch_workers(struct weft_sched *sched, uint64_t now_ms);

/* settings.c */
int weft_sched_check_settings(const struct weft_sched *sched, struct weft_error *error);
int weft_sched_check_pins(const struct weft_sched_port *entry, unsigned queues,
			  struct weft_error *error);

/* placement.c. Sets each queue's target, and returns whether any is to move. */
bool weft_sched_propose(struct weft_sched *sched, bool eager);
/* Acts on that proposal. */
void weft_sched_commit(struct weft_sched *sched);
/* Both, after a change of settings, ports or workers. */
void weft_sched_replan(struct weft_sched *sched);

/* handover.c. Moves each queue to its target. */
void weft_sched_hand_over(struct weft_sched *sched);

/* balance.c */
void weft_sched_balance(struct weft_sched *sched, uint64_t now_ms);
