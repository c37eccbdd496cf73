/* SPDX-License-Identifier: BSD-3-Clause */
/* The struct that owns and wires the rest. */
#pragma once

#include <pthread.h>

#include <weft/weft.h>

#include "base/counters.h"
#include "base/rcu.h"

enum weft_phase {
	WEFT_CONFIGURING,
	WEFT_RUNNING,
	WEFT_STOPPED,
};

struct weft {
	struct weft_config config;
	pthread_mutex_t lock; /* whoever holds it is the control thread */
	enum weft_phase phase;
	bool avx2;
	unsigned workers; /* 0 until started */

	struct weft_rcu rcu;
	struct weft_counters counters; /* the control thread's */
	struct weft_pipeline *pipeline;
	struct weft_net *net;
	struct weft_pools *pools;
	struct weft_tx *tx;
	struct weft_sched *sched;
	struct weft_port *ports[WEFT_MAX_PORTS];
	struct weft_policing {
		struct weft_policer *policer;
		unsigned reason;
	} policing[WEFT_MAX_PORTS];
	struct weft_filter *filters[WEFT_MAX_PORTS];
	struct weft_bpf *bpf;

	unsigned extra_mbufs; /* that stages and the application may hold */
	struct weft_drop_name reasons[WEFT_MAX_DROP_REASONS - WEFT_DROPS_ADDED];
	unsigned added_reasons;
	uint32_t traced; /* the packets that all traces so far have asked for */

	uint64_t replug_ms; /* when next to look for devices that the system took back */

	pthread_t housekeeper;
	bool housekeeping;
};

static inline void weft_unlock_at_exit(struct weft **weft)
{
	weft_unlock(*weft);
}

/* Holds the engine's lock until the end of the block. */
#define WEFT_LOCKED(engine)                                                         \
	struct weft *locked __attribute__((cleanup(weft_unlock_at_exit), unused)) = \
		(weft_lock(engine), (engine))

#define weft_for_each_port(port, engine)                                \
	for (struct weft_port **port##_at = (engine)->ports, *(port);   \
	     port##_at < (engine)->ports + WEFT_MAX_PORTS; port##_at++) \
		if (((port) = *port##_at))

/* NULL if no reason has this number. */
const struct weft_drop_name *weft_engine_drop_name(const struct weft *weft, unsigned reason);

/* NULL, with -ENODEV in `error`, if there is no such port. */
struct weft_port *weft_engine_port(struct weft *weft, const char *name, struct weft_error *error);

/* Fails if the port of this index has a policer that would pass no frame of this MTU. */
int weft_engine_check_policer(struct weft *weft, unsigned port, unsigned mtu,
			      struct weft_error *error);
/* Removes the policer of the port of this index, if it has one. */
void weft_engine_forget_policer(struct weft *weft, unsigned port);

/* Grows the pools to cover what can now be held. Does nothing before the engine starts. */
int weft_engine_provide(struct weft *weft, struct weft_error *error);

/* Gives a port this configuration by a restart, or on failure the one that it had. */
int weft_engine_restart_port(struct weft *weft, struct weft_port *port,
			     const struct weft_port_config *config, struct weft_error *error);

/* Filters and eBPF: their housekeeping, and their end with a port or the engine. */
void weft_engine_service_filters(struct weft *weft);
void weft_engine_forget_filter(struct weft *weft, unsigned port);
void weft_engine_service_bpf(struct weft *weft);
void weft_engine_forget_bpf(struct weft *weft, unsigned port);
void weft_engine_destroy_bpf(struct weft *weft);

/* lifecycle.c. Opening a port also starts it. */
int weft_engine_open_port(struct weft *weft, struct weft_port *port, struct weft_error *error);
void weft_engine_close_port(struct weft *weft, struct weft_port *port);
int weft_engine_start_ports(struct weft *weft, struct weft_error *error);
void weft_engine_close_ports(struct weft *weft);
void weft_engine_service_ports(struct weft *weft, uint64_t now_ms);
/* Tells the router the port's MAC address, MTU and state. */
void weft_engine_follow_link(struct weft *weft, const struct weft_port *port);
