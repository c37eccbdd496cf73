/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions record policies, pins, and which lcores are out of service. */
#include <stdio.h>

#include "sched/state.h"

static const char *const policy_names[] = {
	[WEFT_POLICY_NONE] = "none",	   [WEFT_POLICY_BULK] = "bulk", [WEFT_POLICY_CPU] = "cpu",
	[WEFT_POLICY_LATENCY] = "latency", [WEFT_POLICY_MIX] = "mix",
};

const char *weft_policy_name(enum weft_policy policy)
{
	return (unsigned)policy < RTE_DIM(policy_names) ? policy_names[policy] : "unknown";
}

int weft_sched_check_lcore(const struct weft_sched *sched, unsigned lcore, struct weft_error *error)
{
	const unsigned attached = sched->parts.attached_workers;
	char list[256] = "";
	size_t used = 0;

	if (lcore >= (attached ?: RTE_MAX_LCORE))
		return weft_fail(error, EINVAL, "there is no lcore %u: expected 0 to %u", lcore,
				 (attached ?: RTE_MAX_LCORE) - 1);
	if (!sched->count || weft_sched_worker_of(sched, lcore) != WEFT_NOBODY)
		return 0;
	for (unsigned i = 0; i < sched->count && used < sizeof(list); i++)
		used += snprintf(list + used, sizeof(list) - used, i ? ",%u" : "%u",
				 sched->threads[i]->lcore);
	return weft_fail(error, EINVAL,
			 "lcore %u has no worker: use one of %s, or add it to the EAL's -l option",
			 lcore, list);
}

static int check_queue(const struct weft_port *port, unsigned queue, unsigned queues,
		       struct weft_error *error)
{
	if (queue >= WEFT_MAX_QUEUES)
		return weft_fail(error, EINVAL, "there is no queue %u: expected 0 to %u", queue,
				 WEFT_MAX_QUEUES - 1);
	if (queue >= queues)
		return weft_fail(
			error, EINVAL,
			"port %s needs %u RX queues for a pin on queue %u, not %u: give it more, or leave that queue unpinned",
			port->config.name, queue + 1, queue, queues);
	return 0;
}

int weft_sched_check_pins(const struct weft_sched *sched, const struct weft_port *port,
			  unsigned queues, struct weft_error *error)
{
	const uint64_t pinned = sched->ports[port->index].pinned;

	return pinned ? check_queue(port, weft_bits_end(pinned) - 1, queues, error) : 0;
}

static int check_service(const struct weft_sched *sched, struct weft_error *error)
{
	for (unsigned i = 0; i < sched->count; i++)
		if (!sched->lcores[sched->threads[i]->lcore].disabled)
			return 0;
	return sched->count ? weft_fail(error, EBUSY,
					"no worker would be left in service: add another first")
			    : 0;
}

static int check_steered(const struct weft_sched *sched, const struct weft_sched_port *entry,
			 struct weft_error *error)
{
	for (unsigned i = 0; i < entry->steered_count; i++) {
		const struct weft_steered_flow *flow = &entry->steered[i].flow;
		const int status =
			flow->to_lcore ? weft_sched_check_lcore(sched, flow->target, error) : 0;

		if (status) {
			weft_error_prefix(error, "port %s steers '%s'", flow->port,
					  weft_match_text(&flow->match).s);
			return status;
		}
	}
	return 0;
}

int weft_sched_check_settings(const struct weft_sched *sched, struct weft_error *error)
{
	int status = 0;

	for (unsigned lcore = 0; lcore < RTE_MAX_LCORE && !status; lcore++)
		if (sched->lcores[lcore].policy || sched->lcores[lcore].disabled)
			status = weft_sched_check_lcore(sched, lcore, error);
	for (unsigned i = 0; i < WEFT_MAX_PORTS && !status; i++)
		weft_for_each_bit(queue, sched->ports[i].pinned) {
			status = weft_sched_check_lcore(sched, sched->ports[i].pins[queue], error);
			if (status) {
				weft_error_prefix(error, "queue %u of port %s", (unsigned)queue,
						  sched->ports[i].port->config.name);
				break;
			}
		}
	for (unsigned i = 0; i < WEFT_MAX_PORTS && !status; i++)
		status = check_steered(sched, &sched->ports[i], error);
	return status ?: check_service(sched, error);
}

int weft_sched_set_port_policy(struct weft_sched *sched, struct weft_port *port,
			       enum weft_policy policy, struct weft_error *error)
{
	struct weft_sched_port *entry = &sched->ports[port->index];

	if ((unsigned)policy > WEFT_POLICY_MIX)
		return weft_fail(error, EINVAL, "a port's policy is bulk, cpu, latency or mix");
	entry->port = port;
	entry->policy = policy;
	entry->stale = true;
	weft_tx_set_urgent(sched->parts.tx, port,
			   policy == WEFT_POLICY_LATENCY || policy == WEFT_POLICY_MIX);
	weft_sched_replan(sched);
	return 0;
}

enum weft_policy weft_sched_port_policy(const struct weft_sched *sched,
					const struct weft_port *port)
{
	return sched->ports[port->index].policy;
}

int weft_sched_set_lcore_policy(struct weft_sched *sched, unsigned lcore, enum weft_policy policy,
				struct weft_error *error)
{
	if ((unsigned)policy >= WEFT_POLICY_MIX)
		return weft_fail(error, EINVAL,
				 "an lcore's policy is bulk, cpu or latency; mix is for ports");

	const int status = weft_sched_check_lcore(sched, lcore, error);
	if (status)
		return status;
	sched->lcores[lcore].policy = policy;
	weft_sched_replan(sched);
	return 0;
}

int weft_sched_enable(struct weft_sched *sched, unsigned lcore, bool enable,
		      struct weft_error *error)
{
	int status = weft_sched_check_lcore(sched, lcore, error);

	if (status)
		return status;
	sched->lcores[lcore].disabled = !enable;
	status = enable ? 0 : check_service(sched, error);
	if (status)
		sched->lcores[lcore].disabled = false;
	else
		weft_sched_replan(sched);
	return status;
}

int weft_sched_pin(struct weft_sched *sched, struct weft_port *port, unsigned queue, unsigned lcore,
		   struct weft_error *error)
{
	struct weft_sched_port *entry = &sched->ports[port->index];
	const unsigned queues =
		port->started ? port->rx_queues : (port->config.queues ?: WEFT_MAX_QUEUES);
	const int status = check_queue(port, queue, queues, error)
				   ?: weft_sched_check_lcore(sched, lcore, error);

	if (status)
		return status;
	entry->port = port;
	entry->pinned |= weft_bit(queue);
	entry->pins[queue] = lcore;
	weft_sched_replan(sched);
	return 0;
}

int weft_sched_unpin(struct weft_sched *sched, struct weft_port *port, unsigned queue,
		     struct weft_error *error)
{
	struct weft_sched_port *entry = &sched->ports[port->index];

	if (queue >= WEFT_MAX_QUEUES || !(entry->pinned & weft_bit(queue)))
		return weft_fail(error, ENOENT, "queue %u of port %s is not pinned", queue,
				 port->config.name);
	entry->pinned &= ~weft_bit(queue);
	weft_sched_replan(sched);
	return 0;
}

void weft_sched_configure(struct weft_sched *sched, const struct weft_sched_config *config)
{
	sched->config = *config;
	weft_sched_replan(sched);
}

const struct weft_sched_config *weft_sched_configuration(const struct weft_sched *sched)
{
	return &sched->config;
}
