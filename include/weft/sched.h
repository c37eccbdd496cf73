/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The scheduler decides which worker polls which queue, and how. A policy says what matters to a
 * port, a worker or a flow, and the narrower one wins. Settings made before weft_start() are
 * checked against the EAL's lcores then.
 *
 * A worker is named by its lcore. Attached threads have the numbers from 0 up instead, each
 * taking the lowest that is free.
 */
#pragma once

#include <weft/match.h>
#include <weft/stage.h>

WEFT_BEGIN_API

#define WEFT_MAX_FLOW_POLICIES 256
#define WEFT_MAX_STEERED_FLOWS 256 /* A port has at most this many, given and learnt together. */

enum weft_policy {
	WEFT_POLICY_NONE, /* The wider setting decides, and in the end `bulk`. */
	WEFT_POLICY_BULK, /* This gives the most packets a second. */
	WEFT_POLICY_CPU, /* This takes the least CPU time. */
	WEFT_POLICY_LATENCY, /* This gives the shortest delay. */
	/* On a port, this is `latency` for the flows that ask, and `bulk` for the rest. */
	WEFT_POLICY_MIX,
};

/* Returns "none", "bulk", "cpu", "latency" or "mix". */
const char *weft_policy_name(enum weft_policy policy);

int weft_port_policy_set(struct weft *weft, const char *port, enum weft_policy policy,
			 struct weft_error *error);
int weft_port_policy_get(struct weft *weft, const char *port, enum weft_policy *policy,
			 struct weft_error *error);
int weft_lcore_policy_set(struct weft *weft, unsigned lcore, enum weft_policy policy,
			  struct weft_error *error);

struct weft_flow_policy {
	struct weft_match match;
	enum weft_policy policy;
	uint32_t offloaded; /* In a walk, bit N is set if the device of port N does the matching. */
	bool of_endpoint; /* In a walk, this says that it comes and goes with an endpoint. */
	uint64_t reserved[2];
};

/*
 * A flow policy holds for packets from any port. Where several match, the one that names the most
 * bits wins.
 */
int weft_flow_policy_add(struct weft *weft, const struct weft_flow_policy *flow,
			 struct weft_error *error);
int weft_flow_policy_del(struct weft *weft, const struct weft_match *match,
			 struct weft_error *error);
int weft_flow_policy_walk(struct weft *weft,
			  int (*visit)(const struct weft_flow_policy *, void *context),
			  void *context);

/* Takes a worker out of service, handing its queues to the others, or puts it back. */
int weft_lcore_enable(struct weft *weft, unsigned lcore, bool enable, struct weft_error *error);

struct weft_pin {
	const char *port;
	unsigned queue;
	unsigned lcore;
	uint64_t reserved[2];
};

/*
 * Keeps an RX queue on one worker, moving it there if need be. A port whose queue count is left
 * open starts with enough queues for its pins.
 */
int weft_queue_pin(struct weft *weft, const struct weft_pin *pin, struct weft_error *error);
int weft_queue_unpin(struct weft *weft, const char *port, unsigned queue, struct weft_error *error);
int weft_pin_walk(struct weft *weft, int (*visit)(const struct weft_pin *, void *context),
		  void *context);

/* Sends a port's matching packets to one RX queue. A change can reorder the flow. */
struct weft_steered_flow {
	const char *port;
	struct weft_match match;
	bool to_lcore; /* `target` is an lcore, and any queue of the port that it polls will do. */
	unsigned target;

	/* A walk fills in the rest. */
	int queue; /* It is -1 if there is no queue to use at present. */
	bool learnt; /* It came from weft_consumed_by(). */
	bool offloaded; /* The device steers it, not software. */
	uint64_t reserved[2];
};

/* The first flow added that matches wins, and any of them wins over a learnt one. */
int weft_steer_add(struct weft *weft, const struct weft_steered_flow *flow,
		   struct weft_error *error);
int weft_steer_del(struct weft *weft, const char *port, const struct weft_match *match,
		   struct weft_error *error);
int weft_steer_walk(struct weft *weft,
		    int (*visit)(const struct weft_steered_flow *, void *context), void *context);

/*
 * A stage calls this to say that the lane's flow (its addresses, protocol and ports) is consumed by
 * `worker`, an index as in a batch. The flow is soon steered there, for as long as this is called
 * for its packets, on whichever worker they arrive.
 */
void weft_consumed_by(struct weft *weft, const struct weft_batch *batch, unsigned lane,
		      unsigned worker);

struct weft_sched_config {
	/*
	 * As with l3fwd's --config, only the pinned queues are polled. A port has as many RX
	 * queues as its pins need, and one without pins only transmits.
	 */
	bool pinned_only;
	/* Queues move only when a setting changes, never because of load. */
	bool fixed;
	/* A learnt flow stays steered this long after its last packet. 0 means 10,000. */
	uint32_t steering_age_ms;
	uint64_t reserved[4];
};

int weft_sched_config_set(struct weft *weft, const struct weft_sched_config *config,
			  struct weft_error *error);
void weft_sched_config_get(struct weft *weft, struct weft_sched_config *config);

/* The rest reports the current schedule. A load is a smoothed share of one core, from 0 to 1. */

struct weft_lcore_info {
	unsigned lcore;
	enum weft_policy policy; /* This is the policy that was set. */
	bool disabled; /* weft_lcore_enable() took it out of service. */

	/* The rest is zero until the engine has started. */
	/* It is "polling", "napping", "idle", "disabled", "offline" or "absent". */
	const char *state;
	unsigned worker; /* This is its index in a batch, and in the counters. */
	int cpu; /* It is -1 if the worker is not bound to one CPU. */
	int numa_node;
	int core; /* SMT siblings have the same core. */
	bool isolated;
	unsigned queues;
	double load;
	uint64_t sleeps;
};

struct weft_queue_info {
	const char *port;
	unsigned queue;
	int lcore; /* It is -1 if nobody polls the queue. */
	enum weft_policy policy; /* The policy in effect is `bulk`, `cpu` or `latency`. */
	const char *reason; /* This says why the queue is on that lcore. */
	double load;
	uint64_t packets;
	unsigned rss_buckets; /* It has this many of the 128 buckets that flows are hashed to. */
	uint64_t moves; /* It has changed workers this often since the port started. */
};

/* Visits the workers or, before the engine starts, the lcores that have a setting. */
int weft_lcore_walk(struct weft *weft, int (*visit)(const struct weft_lcore_info *, void *context),
		    void *context);
/* Visits the RX queues of the started ports. */
int weft_queue_walk(struct weft *weft, int (*visit)(const struct weft_queue_info *, void *context),
		    void *context);

WEFT_END_API
