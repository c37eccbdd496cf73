/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/command.h"
#include "cli/units.h"

static struct weft_police_config parse_policer(struct weft_args *args)
{
	struct weft_police_config config = {0};

	while (!args->status && (weft_args_more(args) || !config.rate)) {
		if (weft_keyword(args, "rate"))
			config.rate = weft_arg_quantity(args, WEFT_BITS_PER_SECOND, WEFT_MOST_RATE);
		else if (weft_keyword(args, "burst"))
			config.burst = weft_arg_quantity(args, WEFT_BYTES, UINT32_MAX);
		else
			weft_args_unexpected(args);
	}
	return config;
}

static int set(struct weft_call *call, struct weft_args *args)
{
	const char *port = weft_arg_word(args, "a port name");
	const struct weft_police_config config = parse_policer(args);

	return weft_args_end(args) ?: weft_police_set(call->weft, port, &config, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const char *port = weft_arg_word(args, "a port name");

	if (weft_args_more(args)) /* the rest of the line that set it may follow */
		parse_policer(args);
	return weft_args_end(args) ?: weft_police_del(call->weft, port, call->error);
}

static int show_policer(struct weft_call *call, const char *port,
			const struct weft_police_info *info)
{
	return weft_reply_item(call, json_pack("{so sI sI sI sI}", "port", weft_json_text(port),
					       "rate", (json_int_t)info->config.rate, "burst",
					       (json_int_t)info->burst, "passed",
					       (json_int_t)info->passed, "dropped",
					       (json_int_t)info->dropped));
}

static int show_one(const struct weft_port_info *port, void *context)
{
	struct weft_call *call = context;
	struct weft_police_info info;

	if (weft_police_get(call->weft, port->config.name, &info, NULL) < 0)
		return 0;
	return show_policer(call, port->config.name, &info);
}

static int show(struct weft_call *call, struct weft_args *args)
{
	struct weft_police_info info;

	if (!weft_args_more(args))
		return weft_args_end(args) ?: weft_port_walk(call->weft, show_one, call);

	const char *port = weft_arg_word(args, "a port name");
	return weft_args_end(args) ?: weft_police_get(call->weft, port, &info, call->error) ?:
	       show_policer(call, port, &info);
}

static int config_one(const struct weft_port_info *port, void *context)
{
	struct weft_call *call = context;
	struct weft_police_info info;

	if (weft_police_get(call->weft, port->config.name, &info, NULL) < 0)
		return 0;
	return weft_reply_line(
		call, "police set %s%s%s", weft_quote(port->config.name).s,
		weft_quantity_option("rate", WEFT_BITS_PER_SECOND, info.config.rate).s,
		weft_quantity_option("burst", WEFT_BYTES, info.config.burst).s);
}

static int config(struct weft_call *call)
{
	return weft_port_walk(call->weft, config_one, call);
}

static const struct weft_command commands[] = {
	{"set", "PORT rate RATE [burst BYTES]",
	 "Drops what a port receives above a rate, such as 100mbit.\n"
	 "burst is how much may come at once: by default 10 ms at that rate, and at least 16k.",
	 set},
	{"del", "PORT", "Removes a port's policer.", del},
	{"show", "[PORT]", "Lists the policers, with the packets that each passed and dropped.",
	 show},
	{0},
};

const struct weft_noun weft_police_noun = {"police", "limits on the rate that a port receives",
					   commands, config};
