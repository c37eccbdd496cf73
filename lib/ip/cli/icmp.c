/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/command.h"

static int rate(struct weft_call *call, struct weft_args *args)
{
	const uint32_t per_second = weft_arg_number(args, "a rate per second", 0, UINT32_MAX);

	if (weft_args_end(args) == 0)
		weft_icmp_rate_set(call->weft, per_second);
	return args->status;
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const json_int_t per_second = weft_icmp_rate_get(call->weft);

	return weft_args_end(args) ?: weft_reply(call, json_pack("{sI}", "rate", per_second));
}

static int config(struct weft_call *call)
{
	return weft_reply_line(call, "icmp rate %u", weft_icmp_rate_get(call->weft));
}

static const struct weft_setting settings[] = {
	{"rate", .overwrites = true},
	{0},
};

static const struct weft_command commands[] = {
	{"rate", "PER_SECOND",
	 "Limits ICMP and ICMPv6 errors, for all workers together.\n0 sends none; the default is 1000.",
	 rate},
	{"show", "", "Shows the limit.", show},
	{0},
};

const struct weft_noun weft_icmp_noun = {"icmp", "error messages to senders", commands, config,
					 .settings = settings};
