/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A port gets rules for the flows steered to a queue or an lcore, and then under `mix` for the
 * latency flows.
 */
#include <string.h>

#include "sched/state.h"

struct weft_steered *weft_steered_find(struct weft_sched_port *entry,
				       const struct weft_match *match)
{
	const struct weft_pattern pattern = weft_pattern_of(match);

	for (unsigned i = 0; i < entry->steered_count; i++)
		if (weft_pattern_equal(&entry->steered[i].pattern, &pattern))
			return &entry->steered[i];
	return NULL;
}

void weft_steered_remove(struct weft_sched_port *entry, struct weft_steered *steered)
{
	memmove(steered, steered + 1,
		(&entry->steered[--entry->steered_count] - steered) * sizeof(*steered));
	entry->stale = true;
}

/* A flow is already right on any of the worker's queues. Otherwise it gets the least loaded. */
static int queue_for(const struct weft_sched *sched, const struct weft_sched_port *entry,
		     const struct weft_steered_flow *flow)
{
	if (!flow->to_lcore)
		return flow->target < entry->queue_count ? (int)flow->target : WEFT_NOBODY;

	const int worker = weft_sched_worker_of(sched, flow->target);
	int best = WEFT_NOBODY;

	for (int i = 0; i < (int)weft_bulk_queues(entry); i++) {
		if (entry->queues[i].owner != worker)
			continue;
		if (i == flow->queue)
			return i;
		if (best == WEFT_NOBODY || entry->queues[i].load < entry->queues[best].load)
			best = i;
	}
	return best;
}

static void choose_queues(const struct weft_sched *sched, struct weft_sched_port *entry)
{
	entry->anchored = 0;
	for (unsigned i = 0; i < entry->steered_count; i++) {
		struct weft_steered_flow *flow = &entry->steered[i].flow;
		const int queue = queue_for(sched, entry, flow);

		entry->stale |= queue != flow->queue;
		flow->queue = queue;
		if (flow->to_lcore && queue != WEFT_NOBODY)
			entry->anchored |= weft_bit(queue);
	}
}

/* Whether the device is to be offered this flow, for the port's last queue. */
static bool wants_own_queue(const struct weft_sched *sched, const struct weft_sched_port *entry,
			    const struct weft_flow_policy *flow)
{
	return entry->policy == WEFT_POLICY_MIX && entry->queue_count > 1 &&
	       (!sched->config.pinned_only || entry->pinned & weft_bit(entry->queue_count - 1)) &&
	       weft_port_rss_movable(entry->port) && flow->policy == WEFT_POLICY_LATENCY &&
	       weft_match_is_exact(&flow->match);
}

static int give_rules(const struct weft_sched *sched, const struct weft_sched_port *entry)
{
	struct weft_steer_rule rules[WEFT_MAX_STEERED_FLOWS + WEFT_MAX_FLOW_POLICIES];
	unsigned count = 0;

	for (unsigned i = 0; i < entry->steered_count; i++) {
		const struct weft_steered_flow *flow = &entry->steered[i].flow;

		if (flow->queue != WEFT_NOBODY)
			rules[count++] = (struct weft_steer_rule){flow->match, flow->queue};
	}
	for (unsigned i = 0; i < sched->flow_count; i++)
		if (wants_own_queue(sched, entry, &sched->flows[i].flow))
			rules[count++] = (struct weft_steer_rule){
				.match = sched->flows[i].flow.match,
				.queue = entry->queue_count - 1,
				.device_only = true,
			};
	return weft_port_steer(entry->port, rules, count, sched->parts.rcu, NULL);
}

/* Goes through the rules in the order given. Returns whether the device took a latency flow. */
static bool note_offloads(struct weft_sched *sched, struct weft_sched_port *entry)
{
	const uint32_t port = weft_bit(entry->port->index);
	unsigned rule = 0;
	bool any = false;

	for (unsigned i = 0; i < entry->steered_count; i++) {
		struct weft_steered_flow *flow = &entry->steered[i].flow;

		flow->offloaded =
			flow->queue != WEFT_NOBODY && weft_port_rule_offloaded(entry->port, rule++);
	}
	for (unsigned i = 0; i < sched->flow_count; i++) {
		struct weft_flow_policy *flow = &sched->flows[i].flow;
		const bool offloaded = wants_own_queue(sched, entry, flow) &&
				       weft_port_rule_offloaded(entry->port, rule++);

		flow->offloaded = (flow->offloaded & ~port) | (offloaded ? port : 0);
		any |= offloaded;
	}
	return any;
}

/* Takes the last queue out of the RSS table, or puts it back. */
static void set_split(struct weft_sched_port *entry, bool split)
{
	struct weft_rss_table table = *weft_port_rss(entry->port);
	const bool in_table = memchr(table.queue, (int)entry->queue_count - 1, sizeof(table.queue));

	if (split ? in_table : entry->split) {
		for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++)
			table.queue[i] = i % (entry->queue_count - split);
		weft_port_set_rss(entry->port, &table, NULL);
	}
	entry->split = split;
}

/* A port for which memory runs out stays stale, and is tried again in the next period. */
void weft_sched_steer(struct weft_sched *sched)
{
	for (unsigned i = 0; i < WEFT_MAX_PORTS; i++) {
		struct weft_sched_port *entry = &sched->ports[i];

		if (!entry->queues)
			continue;
		choose_queues(sched, entry);
		if (entry->stale && give_rules(sched, entry) == 0) {
			set_split(entry, note_offloads(sched, entry));
			entry->stale = false;
		}
	}
}

static int check_target(const struct weft_sched *sched, const struct weft_port *port,
			const struct weft_steered_flow *flow, struct weft_error *error)
{
	/* A saved configuration may hold a rule that outlived its queue. The start warns of it. */
	const unsigned queues = port->started ? port->rx_queues : WEFT_MAX_QUEUES;

	if (flow->to_lcore)
		return weft_sched_check_lcore(sched, flow->target, error);
	if (flow->target >= queues)
		return weft_fail(error, EINVAL, "port %s has no RX queue %u: expected one below %u",
				 port->config.name, flow->target, queues);
	return 0;
}

int weft_sched_add_steered(struct weft_sched *sched, struct weft_port *port,
			   const struct weft_steered_flow *flow, struct weft_error *error)
{
	struct weft_sched_port *entry = &sched->ports[port->index];
	const int status = weft_sched_check_match(&flow->match, error)
				   ?: check_target(sched, port, flow, error);
	unsigned given = 0;

	if (status)
		return status;
	while (given < entry->steered_count && !entry->steered[given].flow.learnt)
		given++;

	struct weft_steered *same = weft_steered_find(entry, &flow->match);
	if (same && !same->flow.learnt)
		return weft_fail(error, EEXIST, "port %s already steers '%s': delete that first",
				 port->config.name, weft_match_text(&flow->match).s);
	if (given == WEFT_MAX_STEERED_FLOWS)
		return weft_fail(error, ENOSPC,
				 "port %s steers %u flows, which is the limit: use wider matches",
				 port->config.name, given);
	if (same || entry->steered_count == WEFT_MAX_STEERED_FLOWS)
		weft_steered_remove(entry, same ?: &entry->steered[given]);

	memmove(&entry->steered[given + 1], &entry->steered[given],
		(entry->steered_count++ - given) * sizeof(*entry->steered));
	entry->steered[given] = (struct weft_steered){
		.flow = {port->config.name, flow->match, flow->to_lcore, flow->target, WEFT_NOBODY},
		.pattern = weft_pattern_of(&flow->match),
	};
	entry->port = port;
	weft_sched_replan(sched);
	return 0;
}

int weft_sched_del_steered(struct weft_sched *sched, struct weft_port *port,
			   const struct weft_match *match, struct weft_error *error)
{
	struct weft_sched_port *entry = &sched->ports[port->index];
	const int status = weft_sched_check_match(match, error);

	if (status)
		return status;

	struct weft_steered *steered = weft_steered_find(entry, match);
	if (!steered)
		return weft_fail(error, ENOENT, "port %s does not steer '%s'", port->config.name,
				 weft_match_text(match).s);
	weft_steered_remove(entry, steered);
	weft_sched_replan(sched);
	return 0;
}
