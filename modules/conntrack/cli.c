/* SPDX-License-Identifier: BSD-3-Clause */
/* The `conntrack` commands, and the metrics that come from them. */
#include "base/addr.h"
#include "cli/command.h"
#include "conntrack/control.h"
#include "conntrack/icmp.h"
#include "core/core.h"
#include "flow/pattern.h"
#include "iface/net.h"
#include "ip/vrf.h"

enum {
	KEY_FIELDS = WEFT_MATCH_FAMILY | WEFT_MATCH_SRC | WEFT_MATCH_DST | WEFT_MATCH_PROTO |
		     WEFT_MATCH_SPORT | WEFT_MATCH_DPORT,
	ANY_ZONE = -1,
};

static const char *const timeout_names[] = {
	[WEFT_TIMEOUT_TCP_OPENING] = "tcp-opening",
	[WEFT_TIMEOUT_TCP_ESTABLISHED] = "tcp-established",
	[WEFT_TIMEOUT_TCP_CLOSING] = "tcp-closing",
	[WEFT_TIMEOUT_UDP] = "udp",
	[WEFT_TIMEOUT_ICMP] = "icmp",
	[WEFT_TIMEOUT_OTHER] = "other",
	NULL,
};

static int set(struct weft_call *call, struct weft_args *args)
{
	struct weft_conntrack *tracker = call->state;
	uint32_t limit = 0, timeouts[WEFT_TIMEOUT_KINDS] = {0};

	do {
		if (weft_keyword(args, "limit")) {
			limit = weft_arg_number(args, "a number of connections", 1,
						WEFT_MAX_CONNECTIONS);
		} else if (weft_keyword_group(args, "timeout")) {
			const unsigned kind = weft_arg_choice(args, timeout_names);

			timeouts[kind] = weft_arg_number(args, "a number of seconds", 1,
							 WEFT_MAX_FLOW_TIMEOUT);
		} else {
			weft_args_unexpected(args);
		}
	} while (weft_args_more(args));

	const int status =
		weft_args_end(args)
			?: (limit ? weft_conntrack_set_limit(tracker, limit, call->error) : 0);
	for (unsigned kind = 0; !status && kind < WEFT_TIMEOUT_KINDS; kind++)
		if (timeouts[kind])
			weft_conntrack_set_timeout(tracker, kind, timeouts[kind]);
	return status;
}

struct connection_selection {
	struct weft_call *call;
	struct weft_conntrack *tracker;
	struct weft_match match;
	int zone;
	int (*visit)(const struct connection_selection *selection, struct weft_flow *flow);
	const char *vrf_names[WEFT_MAX_VRFS];
};

static bool matches(const struct weft_match *match, const struct weft_flow_key *key)
{
	const struct weft_ip src = weft_ip_at(key->family, key->src);
	const struct weft_ip dst = weft_ip_at(key->family, key->dst);
	const bool has_ports = weft_proto_has_ports(key->proto);
	const uint32_t fields = match->fields;

	return (!(fields & WEFT_MATCH_FAMILY) || match->family == key->family) &&
	       (!(fields & WEFT_MATCH_PROTO) || match->proto == key->proto) &&
	       (!(fields & WEFT_MATCH_SRC) || weft_prefix_contains(&match->src, &src)) &&
	       (!(fields & WEFT_MATCH_DST) || weft_prefix_contains(&match->dst, &dst)) &&
	       (!(fields & WEFT_MATCH_SPORT) ||
		(has_ports &&
		 weft_range_contains(match->sport, rte_be_to_cpu_16(key->ports.src)))) &&
	       (!(fields & WEFT_MATCH_DPORT) ||
		(has_ports && weft_range_contains(match->dport, rte_be_to_cpu_16(key->ports.dst))));
}

/* Returns the packets of the end that began the connection, as they arrive or as they leave. */
static struct weft_flow_key original_key(const struct weft_conntrack *tracker,
					 const struct weft_flow *flow, bool leaving)
{
	const struct weft_flow_key key = weft_flow_get_key(tracker->connections, flow, leaving);

	return leaving ? weft_flow_key_reverse(&key) : key;
}

static int visit_if_selected(struct weft_flow *flow, void *context)
{
	const struct connection_selection *selection = context;

	if (selection->zone != ANY_ZONE && selection->zone != weft_flow_zone(flow))
		return 0;
	for (unsigned leaving = 0; leaving < 2; leaving++) {
		const struct weft_flow_key key = original_key(selection->tracker, flow, leaving);

		if (matches(&selection->match, &key))
			return selection->visit(selection, flow);
	}
	return 0;
}

static int walk(struct weft_call *call, struct weft_args *args,
		int (*visit)(const struct connection_selection *selection, struct weft_flow *flow))
{
	struct connection_selection selection = {call, call->state, weft_arg_match(args), ANY_ZONE,
						 visit};
	const char *vrf = weft_keyword(args, "vrf") ? weft_arg_word(args, "a VRF") : NULL;
	const struct weft_net *net = selection.tracker->net;

	if (selection.match.fields & ~KEY_FIELDS)
		weft_args_fail(args,
			       "a connection has only a family, addresses, a protocol and ports");
	if (weft_args_end(args))
		return weft_args_end(args);
	if (vrf &&
	    (selection.zone = weft_vrf_find(selection.tracker->weft->router, vrf, call->error)) < 0)
		return selection.zone;
	for (unsigned iface = 0; iface < net->iface_end; iface++)
		if (net->ifaces[iface].kind == &weft_vrf_kind)
			selection.vrf_names[net->ifaces[iface].vrf] = net->ifaces[iface].name;
	if (!selection.tracker->connections)
		return 0;
	return weft_flow_table_walk(selection.tracker->connections, visit_if_selected, &selection,
				    call->error);
}

static json_t *text_if_changed(const struct weft_flow_key *before,
			       const struct weft_flow_key *after, enum weft_flow_end end)
{
	const struct weft_endpoint_text text = weft_endpoint_text(after, end);

	return strcmp(weft_endpoint_text(before, end).s, text.s) ? json_string(text.s) : NULL;
}

static int show_connection(const struct connection_selection *selection, struct weft_flow *flow)
{
	const struct weft_conntrack *tracker = selection->tracker;
	const struct weft_flow_key key = original_key(tracker, flow, false);
	const struct weft_flow_key leaving = original_key(tracker, flow, true);
	const struct weft_state_info *state = &weft_connection_states[weft_flow_get_timer(flow)];
	const int64_t left = (int64_t)tracker->timeouts[state->timeout] -
			     weft_flow_idle_seconds(tracker->connections, flow);
	const struct weft_match proto = {WEFT_MATCH_PROTO, .proto = key.proto};
	const char *vrf = selection->vrf_names[key.zone % WEFT_MAX_VRFS];

	return weft_reply_item(selection->call,
			       json_pack("{ss ss ss so* so* ss sI so*}", "proto",
					 weft_match_text(&proto).s + strlen("proto "), "src",
					 weft_endpoint_text(&key, WEFT_FLOW_SRC).s, "dst",
					 weft_endpoint_text(&key, WEFT_FLOW_DST).s, "snat",
					 text_if_changed(&key, &leaving, WEFT_FLOW_SRC), "dnat",
					 text_if_changed(&key, &leaving, WEFT_FLOW_DST), "state",
					 state->name, "expires", (json_int_t)RTE_MAX(left, 0),
					 "vrf", vrf ? weft_json_text(vrf) : NULL));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return walk(call, args, show_connection);
}

static int remove_connection(const struct connection_selection *selection, struct weft_flow *flow)
{
	weft_flow_remove(selection->tracker->connections, flow);
	return 0;
}

static int flush(struct weft_call *call, struct weft_args *args)
{
	const struct weft_conntrack *tracker = call->state;
	const int status = walk(call, args, remove_connection);

	/* The ports of the connections are free again when the command ends. */
	if (!status && tracker->connections) {
		weft_flow_table_drain(tracker->connections);
		if (tracker->nat)
			tracker->nat->drain(tracker->nat_state);
	}
	return status;
}

static int summary(struct weft_call *call, struct weft_args *args)
{
	const struct weft_conntrack *tracker = call->state;
	struct weft_flow_table_stats stats = {0};

	if (weft_args_end(args))
		return weft_args_end(args);
	if (tracker->connections)
		weft_flow_table_get_stats(tracker->connections, &stats);

	json_t *timeouts = json_object();
	for (unsigned kind = 0; kind < WEFT_TIMEOUT_KINDS; kind++)
		if (json_object_set_new(timeouts, timeout_names[kind],
					json_integer(tracker->timeouts[kind]))) {
			json_decref(timeouts);
			return weft_reply(call, NULL);
		}
	return weft_reply(call,
			  json_pack("{sI sI sI sI sI sI sI so}", "connections",
				    (json_int_t)stats.flows, "limit", (json_int_t)tracker->limit,
				    "created", (json_int_t)stats.inserted, "expired",
				    (json_int_t)stats.expired, "evicted", (json_int_t)stats.evicted,
				    "refused", (json_int_t)stats.refused, "bytes",
				    (json_int_t)stats.bytes, "timeouts", timeouts));
}

static int config(struct weft_call *call)
{
	const struct weft_conntrack *tracker = call->state;
	int status = 0;

	if (tracker->limit != WEFT_DEFAULT_CONNECTIONS)
		status = weft_reply_line(call, "conntrack set limit %u", tracker->limit);
	for (unsigned kind = 0; !status && kind < WEFT_TIMEOUT_KINDS; kind++)
		if (tracker->timeouts[kind] != weft_default_timeouts[kind])
			status = weft_reply_line(call, "conntrack set timeout %s %u",
						 timeout_names[kind], tracker->timeouts[kind]);
	return status;
}

static int reset_limit(struct weft_call *call, struct weft_args *args)
{
	return weft_conntrack_set_limit(call->state, WEFT_DEFAULT_CONNECTIONS, call->error);
}

static int reset_timeout(struct weft_call *call, struct weft_args *args)
{
	const unsigned kind = weft_arg_choice(args, timeout_names);

	weft_conntrack_set_timeout(call->state, kind, weft_default_timeouts[kind]);
	return 0;
}

static const struct weft_setting settings[] = {
	{"set limit", reset_limit, .bulk = true, .overwrites = true},
	{"set timeout KIND", reset_timeout, .overwrites = true},
	{0},
};

static const struct weft_command commands[] = {
	{"set", "[limit N] [timeout KIND SECONDS]",
	 "Sets the most connections, or how long one may be idle.\n"
	 "KIND is tcp-opening, tcp-established, tcp-closing, udp, icmp or other.",
	 set, .bulk = true},
	{"show", "[MATCH] [vrf NAME]",
	 "Lists connections.\n"
	 "MATCH is compared with a connection's first packet, before and after translation.",
	 show, WEFT_AS_LINES, .bulk = true},
	{"flush", "[MATCH] [vrf NAME]", "Forgets the connections that 'show' would list.", flush,
	 .bulk = true},
	{"summary show", "", "Shows how full the table is, its counters and the timeouts.", summary,
	 WEFT_AS_BLOCKS, .concurrent = true},
	{0},
};

const struct weft_noun weft_conntrack_noun = {"conntrack",
					      "the connections of the firewall and NAT", commands,
					      config, .settings = settings};

static const struct weft_metric metrics[] = {
	{"connections", "conntrack_connections", "Connections in the table."},
	{"limit", "conntrack_limit", "The most connections that the table holds."},
	{"created", "conntrack_created_total", "Connections that have been made."},
	{"expired", "conntrack_expired_total", "Connections that were idle for too long."},
	{"evicted", "conntrack_evicted_total", "Connections that gave way in a full table."},
	{"refused", "conntrack_refused_total", "Connections for which there was no room."},
	{NULL},
};

const struct weft_metric_table weft_conntrack_metrics[] = {
	{"conntrack summary show", .metrics = metrics},
	{NULL},
};
