/* SPDX-License-Identifier: BSD-3-Clause */
/* A module as an application would write it, on the public headers alone. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <jansson.h>

#include "rig.h"

/* `meter` counts the packets that are forwarded, and refuses MTUs above a limit. */
struct meter {
	struct weft_counter *packets;
	unsigned max_mtu;
	unsigned periodic_calls;
};

static char history[1024];

#define remember(...) \
	snprintf(history + strlen(history), sizeof(history) - strlen(history), __VA_ARGS__)

static void assert_history(const char *expected)
{
	assert_string_equal(history, expected);
	history[0] = '\0';
}

static void count(const struct weft_batch *batch, weft_lanes lanes, void *state)
{
	weft_counter_add(batch, ((struct meter *)state)->packets, __builtin_popcountll(lanes));
}

static weft_lanes annotate(struct weft_batch *batch, weft_lanes lanes, void *state)
{
	weft_for_each_lane(lane, weft_trace_lanes(batch, lanes)) {
		remember("traced ");
		for (unsigned n = 0; n < WEFT_MAX_NOTES + 1; n++)
			weft_trace_note(batch, lane, "note %u%*s", n, n == 1 ? 200 : 0, "");
	}
	return lanes;
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	struct meter *meter = state;
	const struct weft_stage stage = {"meter", .tap = count, .context = meter};

	remember("create ");
	return weft_counter_create(weft, &meter->packets, error)
		       ?: weft_stage_attach(weft, WEFT_HOOK_FORWARD, NULL, &stage, error);
}

static int start(struct weft *weft, void *state, struct weft_error *error)
{
	remember("start ");
	return 0;
}

static int open_meter(struct weft *weft, void *state, struct weft_error *error)
{
	remember("open ");
	return 0;
}

static void close_meter(struct weft *weft, void *state)
{
	remember("close ");
}

static void stop(struct weft *weft, void *state)
{
	remember("stop ");
}

static void destroy(struct weft *weft, void *state)
{
	remember("destroy ");
	weft_counter_destroy(weft, ((struct meter *)state)->packets);
}

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	__atomic_fetch_add(&((struct meter *)state)->periodic_calls, 1, __ATOMIC_RELAXED);
}

static bool hears_events;

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	const struct meter *meter = state;

	if (hears_events && event->kind == WEFT_EVENT_ADDED)
		remember("+%s ", event->name);
	if (hears_events && event->kind == WEFT_EVENT_DELETING)
		remember("-%s ", event->name);
	if (hears_events && event->kind == WEFT_EVENT_CHANGED && event->interface == 2)
		snprintf(history, sizeof(history), "%s %s %u", event->name,
			 event->up ? "up" : "down", event->mtu);
	if (event->kind != WEFT_EVENT_MTU || !meter->max_mtu || event->mtu <= meter->max_mtu)
		return 0;
	*error = (struct weft_error){-ERANGE, "the meter cannot take that MTU"};
	return error->code;
}

static int set(struct weft_call *call, struct weft_args *args)
{
	if (!weft_keyword(args, "max-mtu"))
		return weft_args_unexpected(args);

	const unsigned mtu = weft_arg_number(args, "an MTU", 1, 9000);
	const int status = weft_args_end(args);
	if (!status)
		((struct meter *)call->state)->max_mtu = mtu;
	return status;
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const struct meter *meter = call->state;

	return weft_args_end(args)
		       ?: weft_reply_item(call, json_pack("{ss sI si}", "name", "a\"b", "packets",
							  (json_int_t)weft_counter_sum(
								  call->weft, meter->packets),
							  "max_mtu", meter->max_mtu));
}

static int config(struct weft_call *call)
{
	const struct meter *meter = call->state;

	return meter->max_mtu ? weft_reply_line(call, "meter set max-mtu %u", meter->max_mtu) : 0;
}

static const struct weft_command commands[] = {
	{"set", "max-mtu N", "Limits the MTU.", set},
	{"show", "", "Counts packets.", show},
	{0},
};
static const struct weft_noun noun = {"meter", "a test", commands, config};

static const struct weft_module meter_module = {
	.name = "meter",
	.state_size = sizeof(struct meter),
	.create = create,
	.start = start,
	.open = open_meter,
	.close = close_meter,
	.stop = stop,
	.destroy = destroy,
	.periodic = periodic,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&noun, NULL},
	.metrics =
		(const struct weft_metric_table[]){
			{"meter show",
			 NULL,
			 {{"meter", "name"}},
			 (const struct weft_metric[]){
				 {"packets", "meter_packets_total", "Packets."},
				 {"max_mtu", "meter_max_mtu", "Bytes."},
				 {0}}},
			{0}},
};

static int set_up(void **state)
{
	*state = rig_open((struct rig_options){.module = &meter_module});
	history[0] = '\0';
	return 0;
}

static int tear_down(void **state)
{
	hears_events = false;
	rig_close(*state);
	return 0;
}

static void assert_answer(struct rig *rig, const char *command, const char *part)
{
	char *answer = rig_ask(rig, command);

	if (!strstr(answer, part))
		fail_msg("expected '%s' in:\n%s", part, answer);
	free(answer);
}

static void forward_one(struct rig *rig)
{
	assert_int_equal(rig_exchange(rig, packet(.to = FAR4)), 1);
}

static void a_module_lives_as_long_as_its_engine(void **state)
{
	history[0] = '\0';

	struct rig *rig = rig_open((struct rig_options){.module = &meter_module});
	const struct meter *meter = weft_module_state(rig->weft, &meter_module);

	assert_ok(weft_control_start(rig->control, &error));
	assert_history("create start open ");
	rig_until(rig, __atomic_load_n(&meter->periodic_calls, __ATOMIC_RELAXED) >= 2);
	rig_close(rig);
	assert_history("close stop destroy ");
}

static void its_commands_are_like_any_other(void **state)
{
	rig_run(*state, "meter set max-mtu 2000");
	rig_refuse(*state, "meter set max-mut 1", "did you mean 'max-mtu'?");
	rig_refuse(*state, "metre", "did you mean 'meter'?");
	assert_answer(*state, "meter", "name  packets  max_mtu\na\"b         0     2000\n");
	assert_answer(*state, "help", "a test\n");
	assert_answer(*state, "help meter set", "meter set max-mtu N\n    Limits the MTU.\n");
	assert_answer(*state, "help complete meter set", "max-mtu\n");
	assert_answer(*state, "config show", "\nmeter set max-mtu 2000\n");
}

static void its_counters_reach_the_metrics(void **state)
{
	forward_one(*state);
	forward_one(*state);
	assert_answer(*state, "metrics dump",
		      "# TYPE weft_meter_packets_total counter\n"
		      "weft_meter_packets_total{meter=\"a\\\"b\"} 2\n"
		      "# HELP weft_meter_max_mtu Bytes.\n# TYPE weft_meter_max_mtu gauge\n");
}

static void counters_are_limited_and_come_back_as_zeros(void **state)
{
	struct rig *rig = *state;
	struct weft_counter *counter, *last;
	struct weft_error error;
	unsigned made = 1;

	assert_int_equal(weft_counter_create(rig->weft, &last, NULL), 0);
	for (; made <= WEFT_MAX_COUNTERS && weft_counter_create(rig->weft, &counter, &error) == 0;
	     made++)
		last = counter;
	assert_in_range(made, WEFT_MAX_COUNTERS - 1000, WEFT_MAX_COUNTERS - 1);
	assert_string_equal(error.message, "the limit of 65536 counters is reached");
	weft_counter_add(weft_worker_batch(rig->worker), last, -3);
	assert_int_equal(weft_counter_sum(rig->weft, last), -3);
	weft_counter_destroy(rig->weft, last);
	assert_int_equal(weft_counter_create(rig->weft, &counter, NULL), 0);
	assert_int_equal(weft_counter_sum(rig->weft, counter), 0);
}

static void it_hears_of_interfaces(void **state)
{
	struct rig *rig = *state;

	hears_events = true;
	rig_run(rig, "port set p2 down");
	assert_history("p2 down 1500");
	rig_run(rig, "vlan add red dev p1 id 7");
	rig_run(rig, "vlan del red");
	rig_run(rig, "vlan add blue dev p1 id 8");
	rig_run(rig, "port del p1");
	assert_history("+red -red +blue -blue -p1 ");
}

static void it_may_refuse_an_mtu(void **state)
{
	struct rig *rig = *state;
	struct weft_port_info port;

	rig_run(rig, "meter set max-mtu 1600");
	rig_refuse(rig, "port set p0 mtu 1601", "the meter cannot take that MTU");
	assert_ok(weft_port_get(rig->weft, "p0", &port, &error));
	assert_int_equal(port.config.mtu, 1500);
	rig_run(rig, "port set p0 mtu 1400");
}

static int check_notes(const struct weft_traced *packet, void *context)
{
	const char *const *notes = weft_traced_notes(packet);

	assert_string_equal(notes[0], "annotate: note 0");
	assert_int_equal(strlen(notes[1]), WEFT_NOTE_SIZE - 1);
	assert_string_equal(notes[WEFT_MAX_NOTES - 1], "annotate: note 7");
	assert_null(notes[WEFT_MAX_NOTES]);
	return 1;
}

static void only_a_traced_packet_gets_notes(void **state)
{
	struct rig *rig = *state;

	assert_ok(weft_stage_attach(rig->weft, WEFT_HOOK_FORWARD, NULL,
				    &(struct weft_stage){"annotate", annotate}, &error));
	forward_one(rig);
	assert_history("");
	rig_run(rig, "trace add 1");
	forward_one(rig);
	forward_one(rig);
	assert_history("traced ");
	assert_int_equal(weft_trace_walk(rig->weft, check_notes, NULL), 1);
	assert_answer(rig, "trace show", "annotate: note 0");
}

static void release(void *released)
{
	__atomic_store_n((bool *)released, true, __ATOMIC_RELAXED);
}

/* A real stage must not wait, or call the engine. This one does, to hold up a grace period. */
static weft_lanes defer_and_linger(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct rig *rig = context;
	const struct meter *meter = weft_module_state(rig->weft, &meter_module);
	static bool released;

	weft_defer(rig->weft, release, &released);

	const unsigned calls = __atomic_load_n(&meter->periodic_calls, __ATOMIC_RELAXED);
	for (unsigned n = 0;
	     n < 10000 && __atomic_load_n(&meter->periodic_calls, __ATOMIC_RELAXED) < calls + 2;
	     n++)
		usleep(1000);
	remember(__atomic_load_n(&released, __ATOMIC_RELAXED) ? "early" : "kept");
	return lanes;
}

static void a_deferred_free_waits_for_the_workers(void **state)
{
	struct rig *rig = *state;
	const struct weft_stage stage = {"linger", defer_and_linger, .context = rig};
	bool released = false;

	assert_ok(weft_stage_attach(rig->weft, WEFT_HOOK_FORWARD, NULL, &stage, &error));
	forward_one(rig);
	assert_history("kept");
	weft_defer(rig->weft, release, &released);
	rig_until(rig, __atomic_load_n(&released, __ATOMIC_RELAXED));
}

static int refuse(struct weft *weft, void *state, struct weft_error *error)
{
	*error = (struct weft_error){-EPERM, "refused"};
	return error->code;
}

static void a_bad_module_leaves_nothing_behind(void **state)
{
	const struct weft_noun taken = {"route", "", commands}, shouted = {"Meter", "", commands};
	const struct weft_noun *const *nouns = meter_module.nouns;
	const struct {
		struct weft_module module;
		int status;
	} cases[] = {
		{{NULL}, -EINVAL},
		{{"port"}, -EEXIST},
		{{"a", .nouns = (const struct weft_noun *const[]){&noun, &taken, NULL}}, -EEXIST},
		{{"a", .nouns = (const struct weft_noun *const[]){&shouted, NULL}}, -EINVAL},
		{{"a", .create = refuse, .nouns = nouns}, -EPERM},
		{{"a", .nouns = nouns}, 0},
	};
	struct weft *weft;

	assert_int_equal(weft_module_add(((struct rig *)*state)->weft, &cases[5].module, NULL),
			 -EBUSY);
	assert_ok(weft_create(NULL, &weft, &error));
	for (size_t n = 0; n < sizeof(cases) / sizeof(*cases); n++) {
		assert_int_equal(weft_module_add(weft, &cases[n].module, NULL), cases[n].status);
		assert_int_equal(weft_module_state(weft, &cases[n].module) != NULL,
				 cases[n].status == 0);
	}
	weft_destroy(weft);
}

#define with_rig(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_module_lives_as_long_as_its_engine),
		with_rig(its_commands_are_like_any_other),
		with_rig(its_counters_reach_the_metrics),
		with_rig(counters_are_limited_and_come_back_as_zeros),
		with_rig(it_hears_of_interfaces),
		with_rig(it_may_refuse_an_mtu),
		with_rig(only_a_traced_packet_gets_notes),
		with_rig(a_deferred_free_waits_for_the_workers),
		with_rig(a_bad_module_leaves_nothing_behind),
	};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
