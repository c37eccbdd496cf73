/* SPDX-License-Identifier: BSD-3-Clause */
/* Adds and removes rules, and keeps their stages, routes and connections in step. */
#include "nat/rules.h"

#include <stdlib.h>

#include "base/memory.h"
#include "core/core.h"
#include "flow/pattern.h"
#include "ip/routes.h"
#include "nat/stage.h"
#include "pipeline/hook.h"

#define STAGE_NAME "nat"

enum {
	MOST_CHECKED = 1 << 16, /* One turn of housekeeping examines this many connections. */
};

static bool is_active_on(const struct weft_nat_rule *rule, unsigned iface)
{
	return rule->spec.iface == iface && !rule->deleted;
}

static size_t port_bytes(const struct weft_nat_rule *rule)
{
	return (size_t)rule->addresses * WEFT_NAT_PROTOCOLS * (65536 / 8);
}

void weft_nat_free_rule(struct weft_nat *nat, struct weft_nat_rule *rule)
{
	TAILQ_REMOVE(&nat->list, rule, link);
	weft_publish(nat->rules[rule->number], NULL);
	weft_counter_destroy(nat->weft, rule->created);
	weft_counter_destroy(nat->weft, rule->mapped);
	weft_counter_destroy(nat->weft, rule->exhausted);
	weft_unreserve(rule->ports, port_bytes(rule));
	free(rule);
}

void weft_nat_free_interface(struct weft_nat_interface *rules)
{
	if (!rules)
		return;
	weft_matcher_destroy(rules->inbound);
	weft_matcher_destroy(rules->outbound);
	free(rules);
}

static struct weft_match swap_ends(const struct weft_match *match)
{
	const uint32_t sources = WEFT_MATCH_SRC | WEFT_MATCH_SPORT, destinations = sources << 1;
	struct weft_match swapped = *match;

	_Static_assert(WEFT_MATCH_DST == WEFT_MATCH_SRC << 1, "a shift swaps the addresses");
	_Static_assert(WEFT_MATCH_DPORT == WEFT_MATCH_SPORT << 1, "a shift swaps the ports");
	swapped.fields = (match->fields & ~(sources | destinations)) |
			 (match->fields & sources) << 1 | (match->fields & destinations) >> 1;
	swapped.src = match->dst;
	swapped.dst = match->src;
	swapped.sport = match->dport;
	swapped.dport = match->sport;
	return swapped;
}

/* `*compiled` is NULL if the interface has no rules. */
static int compile(const struct weft_nat *nat, unsigned iface, struct weft_nat_interface **compiled,
		   struct weft_error *error)
{
	struct weft_nat_rule *rule;
	unsigned count = 0;

	*compiled = NULL;
	TAILQ_FOREACH(rule, &nat->list, link)
		count += is_active_on(rule, iface);
	if (!count)
		return 0;

	struct weft_nat_interface *rules = calloc(1, sizeof(*rules) + count * sizeof(void *));
	struct weft_match *matches = calloc(count, sizeof(*matches));
	if (rules && matches) {
		count = 0;
		for (unsigned sources = 0; sources < 2; sources++) {
			rules->destination_rules = count;
			TAILQ_FOREACH(rule, &nat->list, link) {
				if (!is_active_on(rule, iface) ||
				    (rule->spec.kind != WEFT_NAT_DESTINATION) != sources)
					continue;
				rules->has_exclusions |= rule->spec.kind == WEFT_NAT_EXCLUDE;
				matches[count] = rule->spec.match;
				rules->rules[count++] = rule;
			}
		}
		rules->outbound = weft_matcher_create(matches + rules->destination_rules,
						      count - rules->destination_rules, NULL);
		for (unsigned n = rules->destination_rules; n < count; n++)
			matches[n] = swap_ends(&matches[n]);
		rules->inbound = weft_matcher_create(matches, count, NULL);
	}
	free(matches);
	if (!rules || !rules->inbound || !rules->outbound) {
		weft_nat_free_interface(rules);
		return weft_fail_memory(error, "NAT rules");
	}
	*compiled = rules;
	return 0;
}

static int attach(struct weft_nat *nat, enum weft_hook hook, unsigned iface,
		  weft_lanes (*run)(struct weft_batch *, weft_lanes, void *),
		  struct weft_error *error)
{
	const struct weft_stage stage = {STAGE_NAME, run, .context = nat,
					 .flags = WEFT_STAGE_KEEPS_HEADERS};
	const int status = weft_hook_attach(nat->weft->pipeline, hook, iface, &stage, error);

	return status == -EEXIST ? 0 : status;
}

static void detach_unused(struct weft_nat *nat, unsigned iface)
{
	struct weft_pipeline *pipeline = nat->weft->pipeline;
	const struct weft_nat_rule *rule;

	if (nat->interfaces[iface])
		return;
	weft_hook_detach(pipeline, WEFT_HOOK_PREROUTING, iface, STAGE_NAME);
	weft_hook_detach(pipeline, WEFT_HOOK_POSTROUTING, iface, STAGE_NAME);
	weft_hook_detach(pipeline, WEFT_HOOK_EGRESS, iface, STAGE_NAME);
	TAILQ_FOREACH(rule, &nat->list, link)
		if (nat->interfaces[rule->spec.iface])
			return;
	weft_hook_detach(pipeline, WEFT_HOOK_LOCAL, WEFT_ANY_IFACE, STAGE_NAME);
}

/* Shows the workers the interface's rules as they are now. On failure, nothing has changed. */
static int publish(struct weft_nat *nat, unsigned iface, struct weft_error *error)
{
	struct weft_nat_interface *old = nat->interfaces[iface], *rules;
	int status = compile(nat, iface, &rules, error);

	if (rules && !old)
		status = attach(nat, WEFT_HOOK_PREROUTING, iface, weft_nat_prerouting, error)
			 ?: attach(nat, WEFT_HOOK_POSTROUTING, iface, weft_nat_postrouting, error)
			 ?: attach(nat, WEFT_HOOK_EGRESS, iface, weft_nat_egress, error)
			 ?: attach(nat, WEFT_HOOK_LOCAL, WEFT_ANY_IFACE, weft_nat_hairpin, error);
	if (!status) {
		weft_publish(nat->interfaces[iface], rules);
		weft_rcu_synchronize(&nat->weft->rcu);
	}
	weft_nat_free_interface(status ? rules : old);
	detach_unused(nat, iface);
	return status;
}

/* A pool is routed to the router itself, as an address of the outside interface is. */
static struct weft_candidate pool_route(const struct weft_nat_rule *rule)
{
	return (struct weft_candidate){WEFT_ADJ_LOCAL + rule->spec.iface,
				       .source = WEFT_ROUTE_FROM_ADDRESS};
}

static int route_pool(struct weft_nat *nat, const struct weft_nat_rule *rule,
		      struct weft_error *error)
{
	struct weft_rib *rib = weft_rib_of(nat->weft->router, rule->spec.iface, WEFT_IP4);

	if (rule->spec.kind != WEFT_NAT_SOURCE ||
	    weft_routes_find(rib, &rule->spec.to, pool_route(rule)))
		return 0;
	return weft_routes_put(rib, &rule->spec.to, pool_route(rule), error);
}

/* The rule must be marked as deleted. */
static void unroute_pool(struct weft_nat *nat, const struct weft_nat_rule *gone)
{
	const struct weft_nat_spec *spec = &gone->spec;
	const struct weft_nat_rule *rule;

	if (spec->kind != WEFT_NAT_SOURCE ||
	    (spec->to.length == 32 &&
	     weft_iface_owns(&nat->weft->net->ifaces[spec->iface], &spec->to.ip)))
		return;
	TAILQ_FOREACH(rule, &nat->list, link)
		if (is_active_on(rule, spec->iface) && rule->spec.kind == WEFT_NAT_SOURCE &&
		    !memcmp(&rule->spec.to, &spec->to, sizeof(spec->to)))
			return;
	weft_routes_withdraw(weft_rib_of(nat->weft->router, spec->iface, WEFT_IP4), &spec->to,
			     pool_route(gone), false);
}

/* Masquerading keeps its address while the interface has it, and otherwise takes the first. */
static uint32_t masquerade_address(const struct weft_nat *nat, const struct weft_nat_rule *rule)
{
	const struct weft_addresses *addresses = nat->weft->net->ifaces[rule->spec.iface].addresses;
	uint32_t chosen = 0;

	for (unsigned n = 0; n < weft_address_count(addresses); n++) {
		const struct weft_ip *ip = &addresses->list[n].prefix.ip;

		if (ip->family == WEFT_IP4 &&
		    (!chosen || weft_get32(ip->bytes) == rule->first_address))
			chosen = weft_get32(ip->bytes);
	}
	return chosen;
}

struct weft_nat_rule *weft_nat_find(const struct weft_nat *nat, const struct weft_nat_spec *spec)
{
	struct weft_nat_rule *rule;

	TAILQ_FOREACH(rule, &nat->list, link)
		if (is_active_on(rule, spec->iface) && rule->spec.kind == spec->kind &&
		    weft_match_equal(&rule->spec.match, &spec->match))
			return rule;
	return NULL;
}

/* A port of a block must have one owner, so rules share such a pool only if they divide it alike.
 */
static bool confuses_owners(const struct weft_nat_spec *a, const struct weft_nat_spec *b)
{
	if (a->kind != WEFT_NAT_SOURCE || b->kind != WEFT_NAT_SOURCE || !(a->block || b->block) ||
	    !(weft_prefix_contains(&a->to, &b->to.ip) || weft_prefix_contains(&b->to, &a->to.ip)))
		return false;
	return a->block != b->block || memcmp(&a->to, &b->to, sizeof(a->to)) != 0 ||
	       memcmp(&a->match.src, &b->match.src, sizeof(a->match.src)) != 0;
}

static int check_conflicts(const struct weft_nat *nat, const struct weft_nat_spec *spec,
			   struct weft_error *error)
{
	const struct weft_nat_rule *rule;

	if (weft_nat_find(nat, spec))
		return weft_fail(error, EEXIST, "the interface has a rule of this kind and match");
	TAILQ_FOREACH(rule, &nat->list, link)
		if (is_active_on(rule, spec->iface) && confuses_owners(&rule->spec, spec))
			return weft_fail(error, EEXIST,
					 "the pool overlaps %s of another rule, so the ports of a "
					 "block would have two owners",
					 weft_prefix_text(&rule->spec.to).s);
	return 0;
}

static int prepare(struct weft_nat *nat, struct weft_nat_rule *rule, struct weft_error *error)
{
	const struct weft_nat_spec *spec = &rule->spec;

	if (spec->kind == WEFT_NAT_MASQUERADE || spec->kind == WEFT_NAT_SOURCE) {
		const bool pool = spec->kind == WEFT_NAT_SOURCE;

		rule->first_address =
			pool ? weft_get32(spec->to.ip.bytes) : masquerade_address(nat, rule);
		rule->addresses = pool ? 1u << (32 - spec->to.length) : 1;
		rule->ports = weft_reserve(port_bytes(rule), false);
		if (!rule->ports)
			return weft_fail_memory(error, "the ports of a pool");
	}
	return weft_counter_create(nat->weft, &rule->created, error)
		       ?: weft_counter_create(nat->weft, &rule->mapped, error)
 ?: weft_counter_create(nat->weft, &rule->exhausted, error);
}

/* The rule goes before `next`, or with NULL at the end. */
static int insert(struct weft_nat *nat, const struct weft_nat_spec *spec,
		  struct weft_nat_rule *next, struct weft_error *error)
{
	unsigned number = 1;

	while (number <= WEFT_MAX_NAT_RULES && nat->rules[number])
		number++;
	if (number > WEFT_MAX_NAT_RULES)
		return weft_fail(error, ENOSPC, "there are at most %u NAT rules; delete some",
				 WEFT_MAX_NAT_RULES);

	struct weft_nat_rule *rule = weft_zalloc(sizeof(*rule));
	if (!rule)
		return weft_fail_memory(error, "a NAT rule");
	*rule = (struct weft_nat_rule){*spec, number};
	if (next)
		TAILQ_INSERT_BEFORE(next, rule, link);
	else
		TAILQ_INSERT_TAIL(&nat->list, rule, link);
	weft_publish(nat->rules[number], rule);

	const int status = prepare(nat, rule, error) ?: route_pool(nat, rule, error)
			   ?: publish(nat, spec->iface, error);
	if (status) {
		rule->deleted = true;
		unroute_pool(nat, rule);
		weft_nat_free_rule(nat, rule);
	}
	return status;
}

void weft_nat_warn_of_member(const struct weft_nat *nat, unsigned index)
{
	const struct weft_iface *ifaces = nat->weft->net->ifaces, *iface = &ifaces[index];

	if (iface->master_node)
		weft_log(
			&nat->weft->config.log, WEFT_LOG_WARNING,
			"the NAT rules of %s do nothing while it is a member of %s; add them to %s",
			iface->name, ifaces[iface->master].name,
			ifaces[weft_routing_iface(nat->weft->net, index, NULL)].name);
}

int weft_nat_add(struct weft_nat *nat, const struct weft_nat_spec *spec, struct weft_error *error)
{
	const int status = check_conflicts(nat, spec, error) ?: insert(nat, spec, NULL, error);

	if (!status)
		weft_nat_warn_of_member(nat, spec->iface);
	return status;
}

/* The new rule hides the old one until that has gone, so no packet leaves untranslated. */
int weft_nat_replace(struct weft_nat *nat, const struct weft_nat_spec *spec,
		     struct weft_error *error)
{
	struct weft_nat_rule *old = weft_nat_find(nat, spec);
	const int status = insert(nat, spec, old, error);

	return status || !old ? status : weft_nat_remove(nat, spec->iface, old, error);
}

int weft_nat_arrange(struct weft_nat *nat, unsigned iface, struct weft_nat_rule *const *order,
		     unsigned count, struct weft_error *error)
{
	for (unsigned n = 0; n < count; n++) {
		TAILQ_REMOVE(&nat->list, order[n], link);
		TAILQ_INSERT_TAIL(&nat->list, order[n], link);
	}
	return publish(nat, iface, error);
}

static int remove_if_outdated(struct weft_flow *flow, void *context)
{
	const struct weft_nat *nat = context;
	const struct weft_nat_rule *rule = weft_nat_rule_of(nat, flow);

	if (!rule)
		return 0;

	const bool begun_outside = weft_connection(flow)->translation & WEFT_NAT_BEGUN_OUTSIDE;
	const uint32_t outside = rte_be_to_cpu_32(weft_flow_tuple(flow, !begun_outside)->dst);
	if (rule->deleted || weft_flow_zone(flow) != nat->weft->net->ifaces[rule->spec.iface].vrf ||
	    (rule->spec.kind == WEFT_NAT_MASQUERADE && outside != rule->first_address))
		weft_flow_remove(nat->tracker->connections, flow);
	return 0;
}

void weft_nat_drain(void *nat)
{
	weft_flow_table_drain(((struct weft_nat *)nat)->mappings);
}

static void mark_deleted(struct weft_nat *nat, unsigned iface, const struct weft_nat_rule *only)
{
	struct weft_nat_rule *rule;

	TAILQ_FOREACH(rule, &nat->list, link)
		if (rule->spec.iface == iface && (!only || rule == only))
			weft_publish(rule->deleted, true);
}

int weft_nat_remove(struct weft_nat *nat, unsigned iface, struct weft_nat_rule *only,
		    struct weft_error *error)
{
	struct weft_nat_rule *rule, *next;

	/* With no rule left there is nothing to compile, so only the removal of one can fail. */
	mark_deleted(nat, iface, only);
	if (publish(nat, iface, error)) {
		weft_publish(only->deleted, false);
		return -ENOMEM;
	}
	TAILQ_FOREACH(rule, &nat->list, link)
		if (rule->deleted && rule->spec.iface == iface)
			unroute_pool(nat, rule);
	/*
	 * The walk fails only if the engine is stopping. The rules then last until it is destroyed.
	 */
	if (weft_flow_table_walk(nat->tracker->connections, remove_if_outdated, nat, NULL))
		return 0;
	weft_flow_table_drain(nat->tracker->connections);
	weft_nat_drain(nat);
	for (rule = TAILQ_FIRST(&nat->list); rule; rule = next) {
		next = TAILQ_NEXT(rule, link);
		if (rule->deleted)
			weft_nat_free_rule(nat, rule);
	}
	return 0;
}

void weft_nat_follow_master(struct weft_nat *nat, unsigned iface)
{
	const struct weft_nat_rule *rule;

	/* Without memory for its route, a pool only loses hairpinning. */
	TAILQ_FOREACH(rule, &nat->list, link)
		if (is_active_on(rule, iface))
			route_pool(nat, rule, NULL);
	weft_flow_table_walk(nat->tracker->connections, remove_if_outdated, nat, NULL);
}

void weft_nat_follow_addresses(struct weft_nat *nat)
{
	struct weft_flow_table *connections = nat->tracker->connections;
	struct weft_nat_rule *rule;

	TAILQ_FOREACH(rule, &nat->list, link) {
		if (rule->spec.kind != WEFT_NAT_MASQUERADE ||
		    rule->first_address == masquerade_address(nat, rule))
			continue;
		weft_publish(rule->first_address, masquerade_address(nat, rule));
		weft_rcu_synchronize(&nat->weft->rcu);
		nat->unchecked = weft_observe(connections->highest);
	}
	for (unsigned n = 0; n < MOST_CHECKED && nat->unchecked; n++) {
		struct weft_flow *flow = weft_flow_at(connections, nat->unchecked--);

		if (weft_observe(flow->stamp) & WEFT_STAMP_LIVE)
			remove_if_outdated(flow, nat);
	}
}
