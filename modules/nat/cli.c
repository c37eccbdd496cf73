/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the `nat` commands, and the metrics that come from them. */
#include "cli/setting.h"
#include "core/core.h"
#include "iface/net.h"
#include "nat/ipfix.h"
#include "nat/mapping.h"
#include "nat/module.h"
#include "nat/parse.h"
#include "nat/rules.h"

static const char *dev_of(const struct weft_nat *nat, const struct weft_nat_rule *rule)
{
	return nat->weft->net->ifaces[rule->spec.iface].name;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	struct weft_nat *nat = call->state;
	struct weft_nat_spec spec;

	return weft_nat_parse(nat, args, true, &spec, call->error)
		       ?: weft_nat_open(nat, call->error) ?: weft_nat_add(nat, &spec, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_nat *nat = call->state;
	struct weft_nat_spec spec;
	const int status = weft_nat_parse(nat, args, false, &spec, call->error);
	struct weft_nat_rule *rule = status ? NULL : weft_nat_find(nat, &spec);

	if (status)
		return status;
	if (!rule ||
	    (spec.to.ip.family && (memcmp(&spec.to, &rule->spec.to, sizeof(spec.to)) != 0 ||
				   spec.to_port != rule->spec.to_port)))
		return weft_fail(call->error, ENOENT, "there is no such rule; see 'nat show'");
	return weft_nat_remove(nat, spec.iface, rule, call->error);
}

static json_t *rule_json(const struct weft_nat *nat, const struct weft_nat_rule *rule)
{
	const struct weft_nat_spec *spec = &rule->spec;

	return json_pack(
		"{ss so ss ss si si ss sI sI sI sI}", "kind", weft_nat_kind_names[spec->kind],
		"dev", weft_json_text(dev_of(nat, rule)), "match", weft_match_text(&spec->match).s,
		"to", weft_nat_target_text(rule).s, "block", spec->block, "port_limit",
		spec->port_limit, "filtering", spec->open ? "endpoint-independent" : "", "created",
		(json_int_t)weft_counter_sum(nat->weft, rule->created), "mappings",
		(json_int_t)(weft_counter_sum(nat->weft, rule->mapped) - rule->unmapped), "ports",
		(json_int_t)rule->addresses * WEFT_NAT_PORTS, "exhausted",
		(json_int_t)weft_counter_sum(nat->weft, rule->exhausted));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const struct weft_nat *nat = call->state;
	const struct weft_nat_rule *rule;

	weft_call_select_dev(call, args);

	int status = weft_args_end(args);
	TAILQ_FOREACH(rule, &nat->list, link)
		if (!status && !rule->deleted && weft_call_selects(call, dev_of(nat, rule)))
			status = weft_reply_item(call, rule_json(nat, rule));
	return status;
}

static int reply_owner(struct weft_call *call, const struct weft_nat_rule *rule, const char *source,
		       uint32_t address, json_t *port)
{
	const struct weft_ip inside = weft_ip_at(WEFT_IP4, &address);

	return weft_reply_item(call, json_pack("{ss so* ss so}", "inside", weft_ip_text(&inside).s,
					       "port", port, "by", source, "dev",
					       weft_json_text(dev_of(call->state, rule))));
}

static int lookup_in_rule(struct weft_call *call, const struct weft_nat_rule *rule,
			  struct weft_nat_endpoint outside)
{
	static const uint8_t protocols[WEFT_NAT_PROTOCOLS] = {IPPROTO_TCP, IPPROTO_UDP,
							      IPPROTO_ICMP};
	static const char *const names[WEFT_NAT_PROTOCOLS] = {"tcp mapping", "udp mapping",
							      "icmp mapping"};
	const struct weft_nat *nat = call->state;
	const uint32_t owner = rule->spec.block ? weft_nat_block_owner(rule, outside) : 0;
	int status = owner ? reply_owner(call, rule, "block", owner, NULL) : 0;

	for (unsigned n = 0; n < WEFT_NAT_PROTOCOLS && !status; n++) {
		const struct weft_flow_key key = {
			.dst = {outside.address},
			.ports.dst = outside.port,
			.proto = protocols[n],
			.zone = nat->weft->net->ifaces[rule->spec.iface].vrf};
		const struct weft_flow *mapping = weft_mapping_find(nat, &key);

		if (mapping && weft_mapping_rule(nat, mapping) == rule)
			status = reply_owner(
				call, rule, names[n], weft_mapping_inside(mapping).address,
				json_integer(rte_be_to_cpu_16(weft_mapping_inside(mapping).port)));
	}
	return status;
}

static int lookup(struct weft_call *call, struct weft_args *args)
{
	const struct weft_nat *nat = call->state;
	const struct weft_ip ip = weft_arg_ip(args);
	const struct weft_nat_endpoint outside = {
		weft_get_word(ip.bytes),
		rte_cpu_to_be_16(weft_arg_number(args, "a port", 0, UINT16_MAX))};
	const struct weft_nat_rule *rule;

	if (ip.family != WEFT_IP4)
		weft_args_fail(args, "NAT is for IPv4 only");

	int status = weft_args_end(args);
	TAILQ_FOREACH(rule, &nat->list, link)
		if (!status && rule->addresses && !rule->deleted)
			status = lookup_in_rule(call, rule, outside);
	return status;
}

static void replace_exporter(struct weft_nat *nat, struct weft_ipfix *ipfix)
{
	struct weft_ipfix *old = nat->ipfix;

	weft_publish(nat->ipfix, ipfix);
	weft_rcu_synchronize(&nat->weft->rcu);
	weft_ipfix_destroy(old);
}

static int add_collector(struct weft_call *call, struct weft_args *args)
{
	struct weft_nat *nat = call->state;
	const struct weft_ip collector = weft_arg_ip(args);
	const uint16_t port = weft_keyword(args, "port")
				      ? weft_arg_number(args, "a port", 1, UINT16_MAX)
				      : WEFT_IPFIX_PORT;
	struct weft_ipfix *ipfix;

	if (weft_args_end(args))
		return weft_args_end(args);
	if (nat->ipfix)
		return weft_fail(call->error, EEXIST,
				 "there is a collector; remove it with 'nat collector del'");

	const int status = weft_ipfix_create(&collector, port, &ipfix, call->error);
	if (!status)
		replace_exporter(nat, ipfix);
	return status;
}

static int del_collector(struct weft_call *call, struct weft_args *args)
{
	struct weft_nat *nat = call->state;

	if (weft_args_end(args))
		return weft_args_end(args);
	if (!nat->ipfix)
		return weft_fail(call->error, ENOENT, "there is no collector");
	replace_exporter(nat, NULL);
	return 0;
}

static int show_collector(struct weft_call *call, struct weft_args *args)
{
	const struct weft_ipfix *ipfix = ((const struct weft_nat *)call->state)->ipfix;

	if (weft_args_end(args) || !ipfix)
		return weft_args_end(args);
	return weft_reply_item(call, json_pack("{ss si sI sI}", "address",
					       weft_ip_text(&ipfix->collector).s, "port",
					       ipfix->port, "sent", (json_int_t)ipfix->sent, "lost",
					       (json_int_t)weft_observe(ipfix->lost)));
}

static int config(struct weft_call *call)
{
	const struct weft_nat *nat = call->state;
	const struct weft_nat_rule *rule;
	int status = 0;

	/* The collector comes first, so that it misses no event. */
	if (nat->ipfix)
		status = weft_reply_line(call, "nat collector add %s port %u",
					 weft_ip_text(&nat->ipfix->collector).s, nat->ipfix->port);
	TAILQ_FOREACH(rule, &nat->list, link)
		if (!status && !rule->deleted)
			status = weft_reply_line(call, "nat add %s dev %s%s%s%s",
						 weft_nat_kind_names[rule->spec.kind],
						 weft_quote(dev_of(nat, rule)).s,
						 rule->spec.match.fields ? " " : "",
						 weft_match_text(&rule->spec.match).s,
						 weft_nat_options_text(rule).s);
	return status;
}

static void identify(struct weft_args *args, struct weft_setting_key *key)
{
	const char *kind = weft_arg_word(args, "a kind of rule");

	weft_expect(args, "dev");

	const char *dev = weft_arg_word(args, "the outside interface");
	const struct weft_match match = weft_arg_match(args);

	snprintf(key->s, sizeof(key->s), "%s %s %s", kind, dev, weft_match_text(&match).s);
}

static int replace(struct weft_call *call, struct weft_args *args)
{
	struct weft_nat *nat = call->state;
	struct weft_nat_spec spec;
	const int status = weft_nat_parse(nat, args, true, &spec, call->error)
				   ?: weft_nat_open(nat, call->error);

	return status ?: weft_nat_replace(nat, &spec, call->error);
}

static int arrange(struct weft_call *call, const char *dev, struct weft_lines *lines)
{
	struct weft_nat *nat = call->state;
	const int iface = weft_iface_find(call->weft->net, dev, call->error);
	struct weft_nat_rule *order[WEFT_MAX_NAT_RULES];
	struct weft_nat_spec spec;
	unsigned count = 0;

	if (iface < 0)
		return iface;
	for (struct weft_args *args; count < RTE_DIM(order) && (args = weft_lines_next(lines));) {
		if (weft_nat_parse(nat, args, false, &spec, call->error) == 0 &&
		    (order[count] = weft_nat_find(nat, &spec)))
			count++;
		weft_yield(call->weft, NULL);
	}
	return weft_nat_arrange(nat, iface, order, count, call->error);
}

static int remove_collector(struct weft_call *call, struct weft_args *args)
{
	replace_exporter(call->state, NULL);
	return 0;
}

static const struct weft_setting_hooks hooks = {identify, .arrange = arrange};

static const struct weft_setting settings[] = {
	{"add KIND dev DEV", del, replace, .bulk = true, .ordered = true, .overlaps = true,
	 .hooks = &hooks},
	{"collector add", remove_collector},
	{0},
};

static const struct weft_command commands[] = {
	{"add",
	 "masquerade|snat|dnat|exclude dev DEV [MATCH] [to TARGET] [block PORTS] "
	 "[port-limit PORTS] [filtering endpoint-independent]",
	 "Adds a rule that translates IPv4 connections at the outside interface DEV.\n"
	 "masquerade gives what leaves by DEV its address, and snat one from the pool ADDRESS|PREFIX.\n"
	 "dnat sends what comes in by DEV to ADDRESS[:PORT]. The first rule that matches applies.\n"
	 "exclude keeps the source rules after it away from these addresses.\n"
	 "block gives each inside address fixed ports, and port-limit caps its ports of each\n"
	 "protocol. With endpoint-independent filtering, any remote end may use a mapping.",
	 add, .bulk = true},
	{"del", "masquerade|snat|dnat|exclude dev DEV [MATCH] [to TARGET]",
	 "Removes a rule, and ends its connections.", del, .bulk = true},
	{"show", "[dev DEV]", "Lists the rules, with the use of their ports.", show,
	 .concurrent = true},
	{"lookup", "ADDRESS PORT",
	 "Says which inside host has an outside address and port.\n"
	 "The owner of a block is known at any time, and that of other ports while they are in use.",
	 lookup},
	{"collector add", "ADDRESS [port N]",
	 "Sends an IPFIX record over UDP for each mapping that begins or ends.\n"
	 "The records go through the host's kernel, to port 4739 by default.",
	 add_collector},
	{"collector del", "", "Stops sending IPFIX.", del_collector},
	{"collector show", "", "Shows the collector, and how many records were sent and lost.",
	 show_collector, .concurrent = true},
	{0},
};

const struct weft_noun weft_nat_noun = {"nat", "translation of IPv4 addresses and ports", commands,
					config, .settings = settings};

static const struct weft_metric rule_metrics[] = {
	{"created", "nat_connections_total", "Connections that a rule has translated."},
	{"mappings", "nat_mappings", "Outside ports that a rule has in use, of all protocols."},
	{"ports", "nat_ports", "Outside ports that a rule has for each protocol."},
	{"exhausted", "nat_exhausted_total", "Packets for which a rule had no free port."},
	{NULL},
};

static const struct weft_metric collector_metrics[] = {
	{"sent", "nat_events_sent_total", "NAT events that were sent as IPFIX."},
	{"lost", "nat_events_lost_total", "NAT events that could not be queued or sent."},
	{NULL},
};

const struct weft_metric_table weft_nat_metrics[] = {
	{"nat show",
	 NULL,
	 {{"interface", "dev"}, {"kind", "kind"}, {"match", "match"}, {"to", "to"}},
	 rule_metrics},
	{"nat collector show", NULL, {{"collector", "address"}}, collector_metrics},
	{NULL},
};
