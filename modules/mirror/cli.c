/* SPDX-License-Identifier: BSD-3-Clause */
#include <linux/rtnetlink.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/counters.h"
#include "base/time.h"
#include "mirror/state.h"

enum {
	MAX_RATE = 10000000,
	MIN_BUFFER = 4096,
	MAX_BUFFER = 1 << 29,
	PATIENCE_S = 60,
	LOOK_US = 1000,
};

static const char *const class_names[] = {[WEFT_PUNT_LINK] = "link",
					  [WEFT_PUNT_ROUTING] = "routing",
					  [WEFT_PUNT_OTHER] = "other",
					  NULL};

/* Call this once the arguments are all taken. It returns NULL after setting the call's error. */
static struct weft_mirror *mirror_for(struct weft_call *call, struct weft_args *args)
{
	WEFT_LOCKED(call->weft);
	struct weft_mirror **mirror = call->state;

	if (weft_args_end(args))
		return NULL;
	*mirror = *mirror ?: weft_mirror_create(call->weft, call->error);
	return *mirror;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	const char *dev = weft_arg_word(args, "an interface name");
	const char *name =
		weft_keyword(args, "name") ? weft_arg_word(args, "a name in Linux") : dev;
	struct weft_mirror *mirror = mirror_for(call, args);
	struct weft_twin *twin = mirror ? weft_twin_add(mirror, dev, name, call->error) : NULL;

	if (!twin)
		return call->error->code;

	const int status = call->weft->control ? weft_twin_open(mirror, twin, call->error) : 0;
	if (status)
		weft_twin_del(mirror, twin);
	return status;
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const char *dev = weft_arg_word(args, "an interface name");

	/* The other arguments of `add` may be repeated here. */
	if (weft_keyword(args, "name"))
		weft_arg_word(args, "a name in Linux");

	struct weft_mirror *mirror = mirror_for(call, args);
	if (!mirror)
		return call->error->code;

	struct weft_twin *twin = weft_twin_of_dev(mirror, dev);
	if (!twin)
		return weft_fail(call->error, ENOENT, "'%.64s' has no twin; see `mirror show`",
				 dev);
	weft_twin_del(mirror, twin);
	return 0;
}

static int rate(struct weft_call *call, struct weft_args *args)
{
	const unsigned class = weft_arg_choice(args, class_names);
	const uint32_t per_second = weft_arg_number(args, "a rate per second", 1, MAX_RATE);
	struct weft_mirror *mirror = mirror_for(call, args);

	if (!mirror)
		return call->error->code;
	mirror->punts[class].rate = per_second;
	weft_token_bucket_fill(&mirror->punts[class].bucket);
	return 0;
}

static int set(struct weft_call *call, struct weft_args *args)
{
	struct weft_mirror_settings given = {0};

	do {
		if (weft_keyword(args, "table"))
			given.table = weft_arg_number(args, "a table's number", 1, UINT32_MAX);
		else if (weft_keyword(args, "buffer"))
			given.buffer =
				weft_arg_number(args, "a size in bytes", MIN_BUFFER, MAX_BUFFER);
		else
			weft_args_unexpected(args);
	} while (weft_args_more(args));

	struct weft_mirror *mirror = mirror_for(call, args);
	if (!mirror)
		return call->error->code;
	mirror->settings.table = given.table ?: mirror->settings.table;
	mirror->settings.buffer = given.buffer ?: mirror->settings.buffer;
	weft_mirror_ask_resync(mirror);
	return 0;
}

static int catch_up(struct weft_call *call, struct weft_args *args, bool afresh)
{
	const uint64_t deadline_ms = weft_now_ms() + PATIENCE_S * UINT64_C(1000);
	struct weft_mirror *mirror = mirror_for(call, args);
	uint64_t asked = 0;

	if (!mirror)
		return call->error->code;
	weft_lock(call->weft);
	if (mirror->running) {
		mirror->resyncs_asked += afresh;
		asked = ++mirror->flushes_asked;
		eventfd_write(mirror->wake, 1);
	}
	weft_unlock(call->weft);
	while (mirror->flushes_answered < asked) {
		if (call->control->closing)
			return weft_fail(call->error, ECANCELED, "the router is shutting down");
		if (weft_now_ms() > deadline_ms)
			return weft_fail(
				call->error, ETIMEDOUT,
				"the mirror has not caught up in %d seconds; see `mirror show`",
				PATIENCE_S);
		usleep(LOOK_US);
	}
	return 0;
}

static int run_wait(struct weft_call *call, struct weft_args *args)
{
	return catch_up(call, args, false);
}

static int run_sync(struct weft_call *call, struct weft_args *args)
{
	return catch_up(call, args, true);
}

static json_t *twins_json(struct weft_mirror *mirror)
{
	json_t *twins = json_array();
	int failed = 0;

	weft_for_each_twin(twin, mirror) {
		const char *state = !twin->up ? "down" : twin->carrier ? "up" : "no-carrier";

		failed |= json_array_append_new(
			twins, json_pack("{so so ss sI sI sI}", "dev", weft_json_text(twin->dev),
					 "name", weft_json_text(twin->name), "state", state,
					 "to_linux", (json_int_t)twin->to_linux, "from_linux",
					 (json_int_t)twin->from_linux, "errors",
					 (json_int_t)twin->errors));
	}
	if (failed)
		json_decref(twins);
	return failed ? NULL : twins;
}

static json_t *class_json(const struct weft_mirror *mirror, enum weft_punt_class class)
{
	json_int_t passed = 0, limited = 0;

	for (unsigned worker = 0; worker < WEFT_MAX_WORKERS; worker++) {
		passed += weft_counter_read(&mirror->counters[worker].passed[class]);
		limited += weft_counter_read(&mirror->counters[worker].limited[class]);
	}
	return json_pack("{ss sI sI sI}", "class", class_names[class], "rate",
			 (json_int_t)mirror->punts[class].rate, "passed", passed, "limited",
			 limited);
}

static int show(struct weft_call *call, struct weft_args *args)
{
	struct weft_mirror *mirror = mirror_for(call, args);

	if (!mirror)
		return call->error->code;

	const struct {
		const char *name;
		json_int_t value;
	} numbers[] = {
		{"table", mirror->settings.table},
		{"buffer", mirror->settings.buffer},
		{"routes", mirror->routes.installed},
		{"routes_left_out", mirror->routes.count - mirror->routes.installed},
		{"addresses", mirror->addresses.count},
		{"permanent_neighbors", mirror->neighbors.installed},
		{"resyncs", mirror->resyncs},
		{"overflows", mirror->overflows},
		{"refusals", mirror->refusals},
	};
	json_t *answer =
		json_pack("{so s[ooo] sb}", "twins", twins_json(mirror), "classes",
			  class_json(mirror, WEFT_PUNT_LINK), class_json(mirror, WEFT_PUNT_ROUTING),
			  class_json(mirror, WEFT_PUNT_OTHER), "resyncing",
			  mirror->running && mirror->resyncs_asked != mirror->resyncs_answered);
	int failed = 0;

	for (unsigned n = 0; n < RTE_DIM(numbers); n++)
		failed |= json_object_set_new(answer, numbers[n].name,
					      json_integer(numbers[n].value));
	if (mirror->refusals)
		failed |= json_object_set_new(answer, "last_refusal",
					      weft_json_text(mirror->last_refusal.message));
	if (failed)
		json_decref(answer);
	return weft_reply(call, failed ? NULL : answer);
}

static int show_if_used(struct weft_call *call, struct weft_args *args)
{
	const struct weft_mirror *mirror = *(struct weft_mirror **)call->state;

	return mirror && mirror->open_twins ? show(call, args) : weft_args_end(args);
}

static int config(struct weft_call *call)
{
	struct weft_mirror *mirror = *(struct weft_mirror **)call->state;
	int status = 0;

	if (!mirror)
		return 0;
	if (mirror->settings.table != RT_TABLE_MAIN ||
	    mirror->settings.buffer != WEFT_MIRROR_DEFAULT_BUFFER)
		status = weft_reply_line(call, "mirror set table %u buffer %u",
					 mirror->settings.table, mirror->settings.buffer);
	for (unsigned class = 0; class < WEFT_PUNT_CLASSES && !status; class ++)
		if (mirror->punts[class].rate != WEFT_MIRROR_DEFAULT_RATE)
			status = weft_reply_line(call, "mirror rate %s %u", class_names[class],
						 mirror->punts[class].rate);
	weft_for_each_twin(twin, mirror) {
		status = status
				 ?: weft_reply_line(call, "mirror add %s name %s",
						    weft_quote(twin->dev).s,
						    weft_quote(twin->name).s);
	}
	return status;
}

static int reset_settings(struct weft_call *call, struct weft_args *args)
{
	struct weft_mirror *mirror = *(struct weft_mirror **)call->state;

	mirror->settings.table = RT_TABLE_MAIN;
	mirror->settings.buffer = WEFT_MIRROR_DEFAULT_BUFFER;
	weft_mirror_ask_resync(mirror);
	return 0;
}

static int reset_rate(struct weft_call *call, struct weft_args *args)
{
	struct weft_mirror *mirror = *(struct weft_mirror **)call->state;
	const unsigned class = weft_arg_choice(args, class_names);

	mirror->punts[class].rate = WEFT_MIRROR_DEFAULT_RATE;
	weft_token_bucket_fill(&mirror->punts[class].bucket);
	return 0;
}

static const struct weft_setting settings[] = {
	{"add DEV", del},
	{"rate CLASS", reset_rate, .overwrites = true},
	{"set", reset_settings, .overwrites = true},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "DEV [name NAME]",
	 "Gives an interface a twin: a tap in Linux, of the same name unless told otherwise.\n"
	 "The twin gets the interface's addresses. Addresses, routes and neighbours then follow\n"
	 "Linux's, and Linux gets the interface's traffic for the router itself.",
	 add},
	{"del", "DEV", "Removes a twin, and all that was learnt through it.", del},
	{"rate", "link|routing|other PER_SECOND",
	 "Limits a class of frames for Linux, for all twins and workers together.\n"
	 "`link` is ARP, neighbour discovery and what is not IP; `routing` is BGP, BFD, OSPF, RIP,\n"
	 "Babel, PIM and VRRP. The default is 20000 each.",
	 rate},
	{"set", "[table N] [buffer BYTES]",
	 "Chooses Linux's table for the default VRF, and the room for notifications that wait.\n"
	 "The defaults are 254, the main table, and 64 MiB.",
	 set},
	{"wait", "", "Returns once the changes made in Linux so far are in force.", run_wait,
	 .unlocked = true},
	{"sync", "", "Reads all of Linux's tables again, and waits for that.", run_sync,
	 .unlocked = true},
	{"show", "", "Shows the twins, the classes, and what has been learnt or refused.", show,
	 WEFT_AS_BLOCKS},
	{"counters show", "",
	 "Shows the same while there is a twin in Linux, without waiting for a long command.",
	 show_if_used, WEFT_AS_BLOCKS, .concurrent = true},
	{0},
};

const struct weft_noun weft_mirror_noun = {"mirror", "twins of interfaces in Linux", commands,
					   config, .settings = settings};
