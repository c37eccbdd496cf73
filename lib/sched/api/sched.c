/* SPDX-License-Identifier: BSD-3-Clause */
/* This file implements <weft/sched.h>. */
#include "sched/sched.h"

#include "core/core.h"
#include "port/api/ports.h"
#include "sched/worker.h"

int weft_worker_attach(struct weft *weft, struct weft_worker **worker, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	return weft_sched_join(weft->sched, worker, error);
}

unsigned weft_worker_poll(struct weft_worker *worker)
{
	return weft_worker_step(worker);
}

void weft_worker_detach(struct weft *weft, struct weft_worker *worker)
{
	WEFT_LOCKED(weft);
	weft_sched_leave(weft->sched, worker);
}

int weft_port_policy_set(struct weft *weft, const char *port, enum weft_policy policy,
			 struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_port *found = weft_engine_port(weft, port, error);

	return found ? weft_sched_set_port_policy(weft->sched, found, policy, error) : -ENODEV;
}

int weft_port_policy_get(struct weft *weft, const char *port, enum weft_policy *policy,
			 struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_port *found = weft_engine_port(weft, port, error);

	if (!found)
		return -ENODEV;
	*policy = weft_sched_port_policy(weft->sched, found);
	return 0;
}

int weft_lcore_policy_set(struct weft *weft, unsigned lcore, enum weft_policy policy,
			  struct weft_error *error)
{
	WEFT_LOCKED(weft);
	return weft_sched_set_lcore_policy(weft->sched, lcore, policy, error);
}

int weft_lcore_enable(struct weft *weft, unsigned lcore, bool enable, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	return weft_sched_enable(weft->sched, lcore, enable, error);
}

int weft_queue_pin(struct weft *weft, const struct weft_pin *pin, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_port *found = weft_engine_port(weft, pin->port, error);

	return found ? weft_sched_pin(weft->sched, found, pin->queue, pin->lcore, error) : -ENODEV;
}

int weft_queue_unpin(struct weft *weft, const char *port, unsigned queue, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_port *found = weft_engine_port(weft, port, error);

	return found ? weft_sched_unpin(weft->sched, found, queue, error) : -ENODEV;
}

int weft_pin_walk(struct weft *weft, int (*visit)(const struct weft_pin *, void *context),
		  void *context)
{
	WEFT_LOCKED(weft);
	return weft_sched_walk_pins(weft->sched, visit, context);
}

int weft_sched_config_set(struct weft *weft, const struct weft_sched_config *config,
			  struct weft_error *error)
{
	WEFT_LOCKED(weft);
	if (weft->phase != WEFT_CONFIGURING &&
	    config->pinned_only != weft_sched_configuration(weft->sched)->pinned_only)
		return weft_fail(
			error, EBUSY,
			"pinned-only decides the ports' queue counts: set it before the start");
	weft_sched_configure(weft->sched, config);
	return 0;
}

void weft_sched_config_get(struct weft *weft, struct weft_sched_config *config)
{
	WEFT_LOCKED(weft);
	*config = *weft_sched_configuration(weft->sched);
}

int weft_lcore_walk(struct weft *weft, int (*visit)(const struct weft_lcore_info *, void *context),
		    void *context)
{
	WEFT_LOCKED(weft);
	return weft_sched_walk_lcores(weft->sched, visit, context);
}

int weft_queue_walk(struct weft *weft, int (*visit)(const struct weft_queue_info *, void *context),
		    void *context)
{
	WEFT_LOCKED(weft);
	return weft_sched_walk_queues(weft->sched, visit, context);
}

int weft_flow_policy_add(struct weft *weft, const struct weft_flow_policy *flow,
			 struct weft_error *error)
{
	WEFT_LOCKED(weft);
	return weft_sched_add_flow(weft->sched,
				   &(struct weft_flow_policy){flow->match, flow->policy}, error);
}

int weft_flow_policy_del(struct weft *weft, const struct weft_match *match,
			 struct weft_error *error)
{
	WEFT_LOCKED(weft);
	return weft_sched_del_flow(weft->sched, match, false, error);
}

int weft_flow_policy_walk(struct weft *weft,
			  int (*visit)(const struct weft_flow_policy *, void *context),
			  void *context)
{
	WEFT_LOCKED(weft);
	return weft_sched_walk_flows(weft->sched, visit, context);
}

int weft_steer_add(struct weft *weft, const struct weft_steered_flow *flow,
		   struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_port *found = weft_engine_port(weft, flow->port, error);

	return found ? weft_sched_add_steered(weft->sched, found, flow, error) : -ENODEV;
}

int weft_steer_del(struct weft *weft, const char *port, const struct weft_match *match,
		   struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_port *found = weft_engine_port(weft, port, error);

	return found ? weft_sched_del_steered(weft->sched, found, match, error) : -ENODEV;
}

int weft_steer_walk(struct weft *weft,
		    int (*visit)(const struct weft_steered_flow *, void *context), void *context)
{
	WEFT_LOCKED(weft);
	return weft_sched_walk_steered(weft->sched, visit, context);
}

void weft_consumed_by(struct weft *weft, const struct weft_batch *batch, unsigned lane,
		      unsigned worker)
{
	weft_sched_consumed_by(weft->sched, batch, lane, worker);
}
