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
	const char *dev = weft_arg_word(args, "an interface name");
	const struct weft_police_config config = parse_policer(args);

	return weft_args_end(args) ?: weft_police_set(call->weft, dev, &config, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const char *dev = weft_arg_word(args, "an interface name");

	if (weft_args_more(args)) /* The other arguments of `set` may be repeated here. */
		parse_policer(args);
	return weft_args_end(args) ?: weft_police_del(call->weft, dev, call->error);
}

static int show_policer(struct weft_call *call, const char *dev,
			const struct weft_police_info *info)
{
	return weft_reply_item(call, json_pack("{so sI sI sI sI}", "port", weft_json_text(dev),
					       "rate", (json_int_t)info->config.rate, "burst",
					       (json_int_t)info->burst, "passed",
					       (json_int_t)info->passed, "dropped",
					       (json_int_t)info->dropped));
}

static int show_one(const struct weft_interface *iface, void *context)
{
	struct weft_call *call = context;
	struct weft_police_info info;

	if (weft_police_get(call->weft, iface->name, &info, NULL) < 0)
		return 0;
	return show_policer(call, iface->name, &info);
}

static int show(struct weft_call *call, struct weft_args *args)
{
	struct weft_police_info info;

	if (!weft_args_more(args))
		return weft_args_end(args) ?: weft_interface_walk(call->weft, show_one, call);

	const char *dev = weft_arg_word(args, "an interface name");
	return weft_args_end(args) ?: weft_police_get(call->weft, dev, &info, call->error) ?:
	       show_policer(call, dev, &info);
}

static int config_one(const struct weft_interface *iface, void *context)
{
	struct weft_call *call = context;
	struct weft_police_info info;

	if (weft_police_get(call->weft, iface->name, &info, NULL) < 0)
		return 0;
	return weft_reply_line(
		call, "police set %s%s%s", weft_quote(iface->name).s,
		weft_quantity_option("rate", WEFT_BITS_PER_SECOND, info.config.rate).s,
		weft_quantity_option("burst", WEFT_BYTES, info.config.burst).s);
}

static int config(struct weft_call *call)
{
	return weft_interface_walk(call->weft, config_one, call);
}

static const struct weft_setting settings[] = {
	{"set DEV", del, .overwrites = true, .overlaps = true},
	{0},
};

static const struct weft_command commands[] = {
	{"set", "DEV rate RATE [burst BYTES]",
	 "Drops what an interface receives above a rate, such as 100mbit.\n"
	 "burst is how much may come at once: by default 10 ms at that rate, and at least 16k.",
	 set},
	{"del", "DEV", "Removes an interface's policer.", del},
	{"show", "[DEV]", "Lists the policers, with the packets that each passed and dropped.",
	 show},
	{0},
};

const struct weft_noun weft_police_noun = {"police",
					   "limits on the rate that an interface receives",
					   commands, config, .settings = settings};
