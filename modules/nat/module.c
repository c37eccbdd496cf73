/* SPDX-License-Identifier: BSD-3-Clause */
/* This file creates and destroys the NAT module, and follows the interfaces for it. */
#include "nat/module.h"
#include "core/core.h"
#include "iface/net.h"
#include "nat/ipfix.h"
#include "nat/mapping.h"
#include "nat/parse.h"
#include "nat/rules.h"

enum {
	WATCH_PERIOD_MS = 250,
};

static const struct weft_drop_name drop_names[WEFT_NAT_DROPS] = {
	[WEFT_NAT_DROP_INVALID] = {"nat-invalid", "it needed translation, but fits no connection"},
	[WEFT_NAT_DROP_UNSOLICITED] = {"nat-unsolicited", "no connection or rule lets it in"},
	[WEFT_NAT_DROP_NO_ADDRESS] = {"nat-no-address", "there is no address to masquerade as"},
	[WEFT_NAT_DROP_NO_PORT] = {"nat-no-port", "its outside address has no free port"},
	[WEFT_NAT_DROP_PORT_LIMIT] = {"nat-port-limit", "its sender has all the ports that it may"},
};

static int follow_limit(void *nat, uint32_t limit, struct weft_error *error)
{
	return weft_mappings_set_limit(nat, limit, error);
}

static void release_connection(void *state, struct weft_flow *flow)
{
	struct weft_nat *nat = state;
	const uint32_t mapping = weft_connection(flow)->binding;

	if (mapping)
		weft_mapping_put(nat, weft_flow_at(nat->mappings, mapping));
}

int weft_nat_open(struct weft_nat *nat, struct weft_error *error)
{
	static const struct weft_conntrack_nat calls = {follow_limit, release_connection,
							weft_nat_drain};

	if (nat->mappings)
		return 0;
	for (unsigned n = 0; n < WEFT_NAT_DROPS; n++) {
		const int reason = weft_drop_reason(nat->weft, drop_names[n].name,
						    drop_names[n].description, error);

		if (reason < 0)
			return reason;
		nat->drops[n] = reason;
	}

	const int status =
		weft_conntrack_open(nat->tracker, error) ?: weft_mappings_create(nat, error);
	if (!status) {
		nat->tracker->nat = &calls;
		nat->tracker->nat_state = nat;
	}
	return status;
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	struct weft_nat *nat = state;

	nat->weft = weft;
	nat->tracker = weft_module_state(weft, &weft_conntrack_module);
	TAILQ_INIT(&nat->list);
	return 0;
}

/* The mappings that remain end here without an event, since there may be millions. */
static void destroy(struct weft *weft, void *state)
{
	struct weft_nat *nat = state;

	weft_ipfix_destroy(nat->ipfix);
	nat->ipfix = NULL;
	nat->tracker->nat = NULL;
	weft_flow_table_destroy(nat->mappings);
	for (unsigned iface = 0; iface < WEFT_MAX_INTERFACES; iface++)
		weft_nat_free_interface(nat->interfaces[iface]);
	while (!TAILQ_EMPTY(&nat->list))
		weft_nat_free_rule(nat, TAILQ_FIRST(&nat->list));
}

static void watch_tables(struct weft_nat *nat, uint64_t now_ms)
{
	struct weft_flow_table_stats stats;
	struct weft_nat_rule *rule;

	weft_flow_table_get_stats(nat->mappings, &stats);
	weft_journal_watch(nat->weft, &nat->mappings_watch, "nat-mappings", NULL, stats.refused,
			   now_ms);
	TAILQ_FOREACH(rule, &nat->list, link) {
		char name[sizeof(struct weft_endpoint_text) + 16];

		if (!rule->addresses || rule->deleted)
			continue;
		snprintf(name, sizeof(name), "nat-pool %s", weft_nat_target_text(rule).s);
		weft_journal_watch(nat->weft, &rule->watch, name,
				   nat->weft->net->ifaces[rule->spec.iface].name,
				   weft_counter_sum(nat->weft, rule->exhausted), now_ms);
	}
	nat->next_watch_ms = now_ms + WATCH_PERIOD_MS;
}

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	struct weft_nat *nat = state;

	weft_nat_follow_addresses(nat);
	if (nat->mappings && now_ms >= nat->next_watch_ms)
		watch_tables(nat, now_ms);
	if (nat->ipfix)
		weft_ipfix_send(nat->ipfix, now_ms);
}

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	struct weft_nat *nat = state;

	if (event->kind == WEFT_EVENT_DELETING && nat->interfaces[event->interface])
		weft_nat_remove(nat, event->interface, NULL, NULL);
	if (event->kind == WEFT_EVENT_MASTER && nat->interfaces[event->interface]) {
		weft_nat_follow_master(nat, event->interface);
		weft_nat_warn_of_member(nat, event->interface);
	}
	return 0;
}

const struct weft_module weft_nat_module = {
	.name = "nat",
	.state_size = sizeof(struct weft_nat),
	.create = create,
	.destroy = destroy,
	.periodic = periodic,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_nat_noun, NULL},
	.metrics = weft_nat_metrics,
};
