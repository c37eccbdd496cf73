/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/bits.h"
#include "sched/cli/lcore.h"

/* The names are in the order of enum weft_policy. */
static const char *const of_ports[] = {"none", "bulk", "cpu", "latency", "mix", NULL};
static const char *const of_lcores[] = {"none", "bulk", "cpu", "latency", NULL};
static const char *const *const of_flows = &of_lcores[WEFT_POLICY_BULK];

static int set_port(struct weft_call *call, struct weft_args *args)
{
	const char *port = weft_arg_word(args, "a port name, or 'lcore'");
	const enum weft_policy policy = weft_arg_choice(args, of_ports);

	return weft_args_end(args) ?: weft_port_policy_set(call->weft, port, policy, call->error);
}

static int set_lcore(struct weft_call *call, struct weft_args *args)
{
	struct weft_port_info port;

	/* A port may be named "lcore" too. */
	if (args->at + 1 == args->count &&
	    weft_port_get(call->weft, args->words[args->at - 1], &port, NULL) == 0) {
		args->at--;
		return set_port(call, args);
	}

	const unsigned lcore = weft_arg_number(args, "an lcore", 0, UINT16_MAX);
	const enum weft_policy policy = weft_arg_choice(args, of_lcores);

	return weft_args_end(args) ?: weft_lcore_policy_set(call->weft, lcore, policy, call->error);
}

static int add_flow(struct weft_call *call, struct weft_args *args)
{
	struct weft_flow_policy flow = {.policy =
						WEFT_POLICY_BULK + weft_arg_choice(args, of_flows)};

	weft_expect(args, "flow");
	flow.match = weft_arg_match(args);
	return weft_args_end(args) ?: weft_flow_policy_add(call->weft, &flow, call->error);
}

static int del_flow(struct weft_call *call, struct weft_args *args)
{
	if (!weft_keyword(args, "flow")) {
		weft_arg_choice(args, of_flows);
		weft_expect(args, "flow");
	}

	const struct weft_match match = weft_arg_match(args);
	return weft_args_end(args) ?: weft_flow_policy_del(call->weft, &match, call->error);
}

struct policy_listing {
	struct weft_call *call;
	json_t *ports, *lcores, *flows;
	char names[WEFT_MAX_PORTS][WEFT_NAME_SIZE];
};

static int append(struct policy_listing *listing, json_t *list, json_t *item)
{
	return json_array_append_new(list, item)
		       ? weft_fail_memory(listing->call->error, "the answer")
		       : 0;
}

static enum weft_policy policy_of(struct weft_call *call, const struct weft_port_info *port)
{
	enum weft_policy policy = WEFT_POLICY_NONE;

	weft_port_policy_get(call->weft, port->config.name, &policy, NULL);
	return policy;
}

static int list_port(const struct weft_port_info *port, void *context)
{
	struct policy_listing *listing = context;

	snprintf(listing->names[port->index], WEFT_NAME_SIZE, "%s", port->config.name);
	return append(
		listing, listing->ports,
		json_pack("{so ss}", "port", weft_json_text(port->config.name), "policy",
			  weft_policy_name(policy_of(listing->call, port) ?: WEFT_POLICY_BULK)));
}

static int list_lcore(const struct weft_lcore_info *lcore, void *context)
{
	struct policy_listing *listing = context;

	if (!lcore->policy)
		return 0;
	return append(listing, listing->lcores,
		      json_pack("{si ss}", "lcore", lcore->lcore, "policy",
				weft_policy_name(lcore->policy)));
}

static int list_flow(const struct weft_flow_policy *flow, void *context)
{
	struct policy_listing *listing = context;
	json_t *offloaded = json_array();
	int status = 0;

	weft_for_each_bit(port, flow->offloaded)
		status = status ?: append(listing, offloaded, weft_json_text(listing->names[port]));
	return append(listing, listing->flows,
		      json_pack("{ss ss so}", "match", weft_match_text(&flow->match).s, "policy",
				weft_policy_name(flow->policy), "offloaded", offloaded))
		       ?: status;
}

static int show(struct weft_call *call, struct weft_args *args)
{
	struct policy_listing listing = {call, json_array(), json_array(), json_array()};
	const int status = weft_args_end(args)
				   ?: weft_port_walk(call->weft, list_port, &listing)
				   ?: weft_lcore_walk(call->weft, list_lcore, &listing)
				   ?: weft_flow_policy_walk(call->weft, list_flow, &listing);
	json_t *answer = json_pack("{so so so}", "ports", listing.ports, "lcores", listing.lcores,
				   "flows", listing.flows);

	if (!status)
		return weft_reply(call, answer);
	json_decref(answer);
	return status;
}

static int config_port(const struct weft_port_info *port, void *call)
{
	const enum weft_policy policy = policy_of(call, port);

	return policy ? weft_reply_line(call, "policy set %s %s", weft_quote(port->config.name).s,
					weft_policy_name(policy))
		      : 0;
}

static int config_lcore(const struct weft_lcore_info *lcore, void *call)
{
	return lcore->policy ? weft_reply_line(call, "policy set lcore %u %s", lcore->lcore,
					       weft_policy_name(lcore->policy))
			     : 0;
}

static int config_flow(const struct weft_flow_policy *flow, void *call)
{
	if (flow->of_endpoint)
		return 0;
	return weft_reply_line(call, "policy add %s flow %s", weft_policy_name(flow->policy),
			       weft_match_text(&flow->match).s);
}

static int config(struct weft_call *call)
{
	return weft_port_walk(call->weft, config_port, call)
		       ?: weft_lcore_walk(call->weft, config_lcore, call)
		       ?: weft_flow_policy_walk(call->weft, config_flow, call);
}

static int reset_port(struct weft_call *call, struct weft_args *args)
{
	return weft_port_policy_set(call->weft, weft_arg_word(args, "a port name"),
				    WEFT_POLICY_NONE, call->error);
}

static int reset_lcore(struct weft_call *call, struct weft_args *args)
{
	return weft_lcore_policy_set(call->weft, weft_arg_number(args, "an lcore", 0, UINT16_MAX),
				     WEFT_POLICY_NONE, call->error);
}

static const struct weft_setting settings[] = {
	{"set lcore N POLICY", reset_lcore, .hooks = &weft_lcore_hooks},
	{"set DEV", reset_port, .overwrites = true},
	{"add", del_flow, .ordered = true},
	{0},
};

static const struct weft_command commands[] = {
	{"set", "PORT bulk|cpu|latency|mix|none",
	 "Says what matters to a port.\n"
	 "bulk: the most packets a second. cpu: the least CPU time. latency: the shortest delay.\n"
	 "mix: latency for the flows that ask, bulk for the rest. none: the default, as bulk.",
	 set_port},
	{"set lcore", "N bulk|cpu|latency|none",
	 "Says how a worker polls its queues, whatever their ports' policies.", set_lcore},
	{"add", "bulk|cpu|latency flow MATCH",
	 "Gives a policy to the matching packets, over those of ports and lcores.\n"
	 "The narrowest match wins. There may be 256.",
	 add_flow},
	{"del", "[bulk|cpu|latency] flow MATCH", "Removes a flow's policy.", del_flow},
	{"show", "", "Lists the policies, and the ports whose devices match each flow.", show},
	{0},
};

const struct weft_noun weft_policy_noun = {"policy", "what matters to a port, a worker or a flow",
					   commands, config, .settings = settings};
