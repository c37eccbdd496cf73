/* SPDX-License-Identifier: BSD-3-Clause */
#include "sched/cli/lcore.h"

static bool arg_target(struct weft_args *args, struct weft_steered_flow *flow)
{
	flow->to_lcore = weft_keyword(args, "lcore");
	if (!flow->to_lcore && !weft_keyword(args, "queue"))
		return false;
	flow->target =
		weft_arg_number(args, flow->to_lcore ? "an lcore" : "a queue", 0, UINT16_MAX);
	return true;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	struct weft_steered_flow flow = {.port = weft_arg_word(args, "a port name")};

	flow.match = weft_arg_match(args);
	if (!arg_target(args, &flow))
		return weft_args_unexpected(args);
	return weft_args_end(args) ?: weft_steer_add(call->weft, &flow, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_steered_flow flow = {.port = weft_arg_word(args, "a port name")};

	flow.match = weft_arg_match(args);
	arg_target(args, &flow); /* The other arguments of `add` may be repeated here. */
	return weft_args_end(args)
		       ?: weft_steer_del(call->weft, flow.port, &flow.match, call->error);
}

static int show_steered(const struct weft_steered_flow *flow, void *call)
{
	return weft_reply_item(
		call, json_pack("{so ss so? so? sb sb}", "port", weft_json_text(flow->port),
				"match", weft_match_text(&flow->match).s, "lcore",
				flow->to_lcore ? json_integer(flow->target) : NULL, "queue",
				flow->queue >= 0 ? json_integer(flow->queue) : NULL, "learnt",
				flow->learnt, "offloaded", flow->offloaded));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_steer_walk(call->weft, show_steered, call);
}

static int config_steered(const struct weft_steered_flow *flow, void *call)
{
	if (flow->learnt)
		return 0;
	return weft_reply_line(call, "steer add %s %s %s %u", weft_quote(flow->port).s,
			       weft_match_text(&flow->match).s, flow->to_lcore ? "lcore" : "queue",
			       flow->target);
}

static int config(struct weft_call *call)
{
	return weft_steer_walk(call->weft, config_steered, call);
}

static const struct weft_setting settings[] = {
	{"add DEV", del, .ordered = true, .hooks = &weft_lcore_hooks},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "PORT MATCH queue N | lcore N",
	 "Sends a port's matching packets to one RX queue, or to any that an lcore polls.\n"
	 "The device does it where it can, and software otherwise. The first match added wins.\n"
	 "A port may have 256.",
	 add},
	{"del", "PORT MATCH", "Leaves the flow to RSS again.", del},
	{"show", "", "Lists the steered flows, with those learnt from their consumers.", show},
	{0},
};

const struct weft_noun weft_steer_noun = {"steer", "flows sent to a chosen RX queue", commands,
					  config, .settings = settings};
