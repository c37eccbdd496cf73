/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands of reverse-path checks. An interface has the stage only while it has a mode. */
#include <limits.h>

#include "base/rcu.h"
#include "cli/command.h"
#include "rpf/rpf.h"

#define STAGE_NAME "rpf"

static const char *const mode_names[] = {"strict", "loose", NULL};

static void turn_off(struct weft *weft, struct weft_rpf *rpf, unsigned index, const char *dev)
{
	weft_stage_detach(weft, WEFT_HOOK_PREROUTING, dev, STAGE_NAME, NULL);
	weft_publish(rpf->modes[index], WEFT_RPF_OFF);
	weft_counter_destroy(weft, rpf->dropped[index]);
	rpf->dropped[index] = NULL;
}

/* The check comes first on its hook, so that a forged packet makes no state. */
static int turn_on(struct weft_call *call, const struct weft_interface *interface)
{
	struct weft_rpf *rpf = call->state;
	const struct weft_stage stage = {STAGE_NAME, weft_rpf_check, .context = rpf,
					 .priority = INT_MIN, .flags = WEFT_STAGE_KEEPS_HEADERS};
	const int reason = weft_drop_reason(call->weft, "reverse-path",
					    "no route to its source leaves by a fitting interface",
					    call->error);

	if (reason < 0)
		return reason;
	if (!rpf->reason)
		rpf->reason = reason;

	const int status =
		weft_counter_create(call->weft, &rpf->dropped[interface->index], call->error)
			?: weft_stage_attach(call->weft, WEFT_HOOK_PREROUTING, interface->name,
					     &stage, call->error);
	if (status)
		turn_off(call->weft, rpf, interface->index, interface->name);
	return status;
}

static int set(struct weft_call *call, struct weft_args *args)
{
	struct weft_rpf *rpf = call->state;
	const char *dev = weft_arg_word(args, "an interface name");
	const enum weft_rpf_mode mode = WEFT_RPF_STRICT + weft_arg_choice(args, mode_names);
	struct weft_interface interface;
	const int status =
		weft_args_end(args) ?: weft_interface_get(call->weft, dev, &interface, call->error);

	if (status)
		return status;

	const bool was_off = rpf->modes[interface.index] == WEFT_RPF_OFF;
	if (was_off && turn_on(call, &interface) != 0)
		return call->error->code;
	weft_publish(rpf->modes[interface.index], mode);
	return 0;
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_rpf *rpf = call->state;
	const char *dev = weft_arg_word(args, "an interface name");
	struct weft_interface interface;

	if (weft_args_more(args)) /* The other arguments of `set` may be repeated here. */
		weft_arg_choice(args, mode_names);

	const int status =
		weft_args_end(args) ?: weft_interface_get(call->weft, dev, &interface, call->error);

	if (status)
		return status;
	if (!rpf->modes[interface.index])
		return weft_fail(call->error, ENOENT,
				 "%s has no reverse-path check; see `rpf show`", dev);
	turn_off(call->weft, rpf, interface.index, dev);
	return 0;
}

static int show_one(const struct weft_interface *interface, void *context)
{
	struct weft_call *call = context;
	const struct weft_rpf *rpf = call->state;
	const enum weft_rpf_mode mode = rpf->modes[interface->index];

	if (!mode)
		return 0;
	return weft_reply_item(
		call, json_pack("{so ss sI}", "dev", weft_json_text(interface->name), "mode",
				mode_names[mode - WEFT_RPF_STRICT], "dropped",
				(json_int_t)weft_counter_sum(call->weft,
							     rpf->dropped[interface->index])));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_interface_walk(call->weft, show_one, call);
}

static int config_one(const struct weft_interface *interface, void *context)
{
	struct weft_call *call = context;
	const enum weft_rpf_mode mode = ((struct weft_rpf *)call->state)->modes[interface->index];

	if (!mode)
		return 0;
	return weft_reply_line(call, "rpf set %s %s", weft_quote(interface->name).s,
			       mode_names[mode - WEFT_RPF_STRICT]);
}

static int config(struct weft_call *call)
{
	return weft_interface_walk(call->weft, config_one, call);
}

static int event(struct weft *weft, void *state, const struct weft_event *event,
		 struct weft_error *error)
{
	struct weft_rpf *rpf = state;

	if (event->kind == WEFT_EVENT_DELETING && rpf->modes[event->interface])
		turn_off(weft, rpf, event->interface, event->name);
	return 0;
}

static const struct weft_setting settings[] = {
	{"set DEV", del, .overwrites = true, .overlaps = true},
	{0},
};

static const struct weft_command commands[] = {
	{"set", "DEV strict|loose",
	 "Drops the packets that come in by an interface from a source without a route.\n"
	 "With `strict`, some route to the source must leave by that same interface.",
	 set},
	{"del", "DEV", "Removes an interface's check.", del},
	{"show", "", "Lists the checks, with the packets that each has dropped.", show,
	 .concurrent = true},
	{0},
};

static const struct weft_noun noun = {"rpf", "reverse-path checks against forged sources", commands,
				      config, .settings = settings};

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"rpf show", NULL, {{"interface", "dev"}}, (const struct weft_metric[]){
		{"dropped", "rpf_dropped_total", "Packets that failed the reverse-path check."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_rpf_module = {
	.name = "rpf",
	.state_size = sizeof(struct weft_rpf),
	.event = event,
	.nouns = (const struct weft_noun *const[]){&noun, NULL},
	.metrics = metrics,
};
