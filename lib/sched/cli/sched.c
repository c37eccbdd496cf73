/* SPDX-License-Identifier: BSD-3-Clause */
/* This file has the nouns `worker`, `queue` and `sched`. */
#include <math.h>

#include "core/core.h"
#include "sched/cli/lcore.h"
#include "sched/state.h"

static unsigned arg_lcore(struct weft_args *args)
{
	return weft_arg_number(args, "an lcore", 0, UINT16_MAX);
}

static unsigned arg_queue(struct weft_args *args)
{
	return weft_arg_number(args, "a queue", 0, WEFT_MAX_QUEUES - 1);
}

/* The result is meant for json_pack()'s "o?", which takes NULL as null. */
static json_t *if_known(int number)
{
	return number >= 0 ? json_integer(number) : NULL;
}

static double rounded(double load)
{
	return round(load * 1000) / 1000;
}

static int list_worker(const struct weft_lcore_info *info, void *list)
{
	if (!info->state)
		return 0;
	return json_array_append_new(
		list,
		json_pack("{si ss ss? si sf so? so? so? sb sI}", "lcore", info->lcore, "state",
			  info->state, "policy",
			  info->policy ? weft_policy_name(info->policy) : NULL, "queues",
			  info->queues, "load", rounded(info->load), "cpu", if_known(info->cpu),
			  "core", if_known(info->core), "numa_node", if_known(info->numa_node),
			  "isolated", info->isolated, "sleeps", (json_int_t)info->sleeps));
}

static int list_queue(const struct weft_queue_info *info, void *list)
{
	return json_array_append_new(
		list,
		json_pack("{so si so? ss sf sI si sI ss?}", "port", weft_json_text(info->port),
			  "queue", info->queue, "lcore", if_known(info->lcore), "policy",
			  weft_policy_name(info->policy), "load", rounded(info->load), "packets",
			  (json_int_t)info->packets, "buckets", info->rss_buckets, "moves",
			  (json_int_t)info->moves, "reason", info->reason));
}

static json_t *unless_failed(json_t *list, int status)
{
	if (status)
		json_decref(list);
	return status ? NULL : list;
}

static json_t *workers(struct weft *weft)
{
	json_t *list = json_array();

	return unless_failed(list, weft_lcore_walk(weft, list_worker, list));
}

static json_t *queues(struct weft *weft)
{
	json_t *list = json_array();

	return unless_failed(list, weft_queue_walk(weft, list_queue, list));
}

static int enable(struct weft_call *call, struct weft_args *args, bool on)
{
	const unsigned lcore = arg_lcore(args);

	return weft_args_end(args) ?: weft_lcore_enable(call->weft, lcore, on, call->error);
}

static int worker_add(struct weft_call *call, struct weft_args *args)
{
	return enable(call, args, true);
}

static int worker_del(struct weft_call *call, struct weft_args *args)
{
	return enable(call, args, false);
}

static int worker_show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_reply(call, workers(call->weft));
}

static int config_worker(const struct weft_lcore_info *info, void *call)
{
	return info->disabled ? weft_reply_line(call, "worker del %u", info->lcore) : 0;
}

static int worker_config(struct weft_call *call)
{
	return weft_lcore_walk(call->weft, config_worker, call);
}

static int check_lcore(struct weft_call *call, struct weft_args *args)
{
	const char *last_keyword = args->words[args->count - 2];

	if (strcmp(last_keyword, "queue") == 0)
		return 0;
	if (strcmp(last_keyword, "lcore") == 0)
		args->at = args->count - 1;
	return weft_sched_check_lcore(call->weft->sched, arg_lcore(args), call->error);
}

const struct weft_setting_hooks weft_lcore_hooks = {.check = check_lcore};

static const struct weft_setting worker_settings[] = {
	{"del N", worker_add, .hooks = &weft_lcore_hooks},
	{0},
};

static const struct weft_command worker_commands[] = {
	{"add", "N", "Puts the worker of lcore N, which the EAL must have, back in service.",
	 worker_add},
	{"del", "N", "Hands the queues of lcore N to the other workers, and lets it sleep.",
	 worker_del},
	{"show", "", "Lists the workers, with their places in the machine and their loads.",
	 worker_show, .concurrent = true},
	{0},
};

const struct weft_noun weft_worker_noun = {"worker", "the threads that poll", worker_commands,
					   worker_config, .settings = worker_settings};

static int pin(struct weft_call *call, struct weft_args *args)
{
	struct weft_pin pin = {.port = weft_arg_word(args, "a port name")};

	pin.queue = arg_queue(args);
	weft_expect(args, "lcore");
	pin.lcore = arg_lcore(args);
	return weft_args_end(args) ?: weft_queue_pin(call->weft, &pin, call->error);
}

static int unpin(struct weft_call *call, struct weft_args *args)
{
	const char *port = weft_arg_word(args, "a port name");
	const unsigned queue = arg_queue(args);

	if (weft_keyword(args, "lcore")) /* The other arguments of `pin` may be repeated here. */
		arg_lcore(args);
	return weft_args_end(args) ?: weft_queue_unpin(call->weft, port, queue, call->error);
}

static int queue_show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_reply(call, queues(call->weft));
}

static int config_pin(const struct weft_pin *pin, void *call)
{
	return weft_reply_line(call, "queue pin %s %u lcore %u", weft_quote(pin->port).s,
			       pin->queue, pin->lcore);
}

static int queue_config(struct weft_call *call)
{
	return weft_pin_walk(call->weft, config_pin, call);
}

static const struct weft_setting queue_settings[] = {
	{"pin DEV QUEUE", unpin, .overwrites = true, .hooks = &weft_lcore_hooks},
	{0},
};

static const struct weft_command queue_commands[] = {
	{"pin", "PORT QUEUE lcore N",
	 "Keeps an RX queue on one worker.\nA move loses and reorders nothing.", pin},
	{"unpin", "PORT QUEUE", "Leaves the queue to the scheduler again.", unpin},
	{"show", "", "Lists the RX queues, and why each is where it is.", queue_show},
	{0},
};

const struct weft_noun weft_queue_noun = {"queue", "RX queues, and who polls them", queue_commands,
					  queue_config, .settings = queue_settings};

static int sched_set(struct weft_call *call, struct weft_args *args)
{
	static const char *const off_on[] = {"off", "on", NULL};
	struct weft_sched_config config;

	weft_sched_config_get(call->weft, &config);
	do {
		if (weft_keyword(args, "rebalance"))
			config.fixed = !weft_arg_choice(args, off_on);
		else if (weft_keyword(args, "pinned-only"))
			config.pinned_only = weft_arg_choice(args, off_on);
		else if (weft_keyword(args, "age"))
			config.steering_age_ms =
				weft_arg_number(args, "milliseconds", 0, UINT32_MAX);
		else
			return weft_args_unexpected(args);
	} while (weft_args_more(args));
	return weft_args_end(args) ?: weft_sched_config_set(call->weft, &config, call->error);
}

static int sched_show(struct weft_call *call, struct weft_args *args)
{
	struct weft_sched_config config;

	weft_sched_config_get(call->weft, &config);
	return weft_args_end(args)
		       ?: weft_reply(call,
				     json_pack("{sb sb so so}", "rebalance", !config.fixed,
					       "pinned_only", config.pinned_only, "workers",
					       workers(call->weft), "queues", queues(call->weft)));
}

static int sched_config(struct weft_call *call)
{
	struct weft_sched_config config;
	int status = 0;

	weft_sched_config_get(call->weft, &config);
	if (config.fixed)
		status = weft_reply_line(call, "sched set rebalance off");
	if (config.pinned_only && !status)
		status = weft_reply_line(call, "sched set pinned-only on");
	if (config.steering_age_ms && !status)
		status = weft_reply_line(call, "sched set age %u", config.steering_age_ms);
	return status;
}

static int sched_reset(struct weft_call *call, struct weft_args *args)
{
	struct weft_sched_config config;

	weft_sched_config_get(call->weft, &config);
	if (weft_keyword(args, "rebalance"))
		config.fixed = false;
	else if (weft_keyword(args, "pinned-only"))
		config.pinned_only = false;
	else
		config.steering_age_ms = 0;
	return weft_sched_config_set(call->weft, &config, call->error);
}

static int sched_check(struct weft_call *call, struct weft_args *args)
{
	if (call->weft->phase == WEFT_CONFIGURING || !weft_keyword(args, "pinned-only"))
		return 0;
	return weft_fail(call->error, EBUSY,
			 "pinned-only decides the ports' queue counts: restart to change it");
}

static const struct weft_setting_hooks sched_hooks = {.check = sched_check};

static const struct weft_setting sched_settings[] = {
	{"set OPTION", sched_reset, .overwrites = true, .hooks = &sched_hooks},
	{0},
};

static const struct weft_command sched_commands[] = {
	{"set", "[rebalance on|off] [pinned-only on|off] [age MILLISECONDS]",
	 "Changes how the scheduler works.\n"
	 "rebalance: move queues and RSS buckets by their load (on).\n"
	 "pinned-only: poll no other queues, as --config does; only before the start (off).\n"
	 "age: how long a learnt flow stays steered after its last packet (10000; 0 restores it).",
	 sched_set},
	{"show", "", "Prints the plan: the workers, the queues, and why each is where it is.",
	 sched_show},
	{0},
};

const struct weft_noun weft_sched_noun = {"sched", "the plan of workers and queues", sched_commands,
					  sched_config, .settings = sched_settings};
