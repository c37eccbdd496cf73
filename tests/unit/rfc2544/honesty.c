/* SPDX-License-Identifier: BSD-3-Clause */
/* The tester neither hides the device's losses nor blames it for its own. */
#include "device.h"

#include "base/addr.h"

#define THROUGHPUT(...) \
	((struct weft_rfc2544_config){.tests = WEFT_RFC2544_THROUGHPUT, .sizes = {64}, __VA_ARGS__})
#define LINE_FPS 148809

static unsigned count_verdicts(const json_t *results, const char *verdict)
{
	const json_t *trial;
	unsigned count = 0;
	size_t index;

	json_array_foreach(json_object_get(results, "trials"), index, trial)
		count += strcmp(weft_json_text(trial, "verdict"), verdict) == 0;
	return count;
}

static void one_frame_in_a_million_fails_a_trial(void **state)
{
	struct device device = {.drop_every = 1000000, .stop_at = 1.7};
	const json_t *trial = row(
		run_tester(&device, THROUGHPUT(.line_rate = 672e6, .duration = 1, .one_way = true)),
		"trials", 0);

	assert_int_equal(number(trial, "sent"), 1000000);
	assert_int_equal(number(trial, "lost"), 1);
	assert_string_equal(weft_json_text(trial, "verdict"), "device_lost");
}

static void the_smallest_loss_is_not_shown_as_zero(void **state)
{
	json_t *loss = json_pack("{sf}", "loss_percent", 100.0 / 1e9);

	assert_string_equal(
		weft_report_cell(loss, &(struct weft_report_column){"loss_percent", "", 3}).s,
		"0.0000001");
	json_decref(loss);
}

static void a_slow_lossless_device_loses_nothing(void **state)
{
	static const double delays[] = {0.05, 0.9};

	for (unsigned i = 0; i < RTE_DIM(delays); i++) {
		struct device device = {.delay = delays[i]};
		const json_t *results = run_tester(&device, THROUGHPUT(.duration = 0.1));

		assert_int_equal(number(row(results, "throughput", 0), "fps"), LINE_FPS);
		assert_int_equal(row_count(results, "trials"), 1);
	}
}

static void a_capped_sender_is_marked_and_not_passed(void **state)
{
	struct device device = {.tx_fps = 0.6 * LINE_FPS};
	struct weft_rfc2544_config config = THROUGHPUT(.duration = 0.2, .one_way = true);

	config.tests |= WEFT_RFC2544_LOSS | WEFT_RFC2544_BACK_TO_BACK;

	const json_t *results = run_tester(&device, config);
	assert_string_equal(weft_json_text(row(results, "trials", 0), "verdict"), "tester_slow");
	assert_near(number(row(results, "trials", 0), "offered_fps"), device.tx_fps, 0.01);
	assert_int_equal(count_verdicts(results, "device_lost"), 0);
	assert_true(limited(row(results, "throughput", 0)));
	assert_near(number(row(results, "throughput", 0), "fps"), device.tx_fps, 0.005);
	assert_true(limited(row(results, "back_to_back", 0)));
	assert_true(limited(row(results, "loss", 0)));
	assert_true(json_is_null(json_object_get(row(results, "loss", 0), "loss_percent")));
	assert_false(limited(row(results, "loss", 5)));
}

/* The sender is within the 1% that a trial allows, so every trial passes. */
static void a_slight_shortfall_at_the_line_rate_is_the_testers(void **state)
{
	struct device device = {.tx_fps = 0.9934 * LINE_FPS};
	const json_t *results = run_tester(&device, THROUGHPUT(.duration = 1, .one_way = true));

	assert_int_equal(count_verdicts(results, "passed"), row_count(results, "trials"));
	assert_near(number(row(results, "throughput", 0), "percent"), 99.34, 0.001);
	assert_true(limited(row(results, "throughput", 0)));
}

static void the_time_left_allows_for_repeated_trials(void **state)
{
	const struct device busy = {
		.delay = 0.02, .stall = 0.008, .stall_gap = 0.09, .step = 50e-6};
	struct weft_rfc2544_config config = THROUGHPUT(.duration = 0.2, .one_way = true);
	struct device first = busy, early = busy, halfway = busy;

	config.sizes[1] = 65;
	config.sizes[2] = 66;
	run_tester(&first, config);
	assert_true(first.elapsed > 3 * first.estimate);
	/* During the first search the estimate is rough, and after it the others are known. */
	early.estimate_at = first.elapsed / 4;
	run_tester(&early, config);
	assert_near(early.estimate, early.elapsed - early.estimate_at, 0.5);
	halfway.estimate_at = first.elapsed / 2;
	run_tester(&halfway, config);
	assert_near(halfway.estimate, halfway.elapsed - halfway.estimate_at, 0.2);
}

static void a_capped_sender_still_measures_a_slower_device(void **state)
{
	struct device device = {.tx_fps = 0.6 * LINE_FPS, .fps = 30000, .buffer = 50};
	const json_t *found = row(run_tester(&device, THROUGHPUT(.duration = 1)), "throughput", 0);

	assert_near(number(found, "fps"), 30000, 0.005);
	assert_false(limited(found));
}

/* The ring holds 512 frames, and far more arrive while the tester is away. Nothing counts them. */
static void an_overrun_receiver_does_not_blame_the_device(void **state)
{
	struct device device = {.delay = 0.02, .stall = 0.008, .stall_gap = 0.999};
	const json_t *results =
		run_tester(&device, THROUGHPUT(.duration = 1, .resolution = 0.05, .one_way = true));

	assert_true(count_verdicts(results, "tester_overrun") > 0);
	assert_int_equal(count_verdicts(results, "device_lost"), 0);
	assert_true(limited(row(results, "throughput", 0)));
}

/* Catching up after 3 ms would overflow this buffer at a third of the device's rate. */
static void bursts_after_a_stall_do_not_lower_the_result(void **state)
{
	struct device device = {.fps = 30000, .buffer = 32, .stall = 0.003, .stall_gap = 0.7};
	const json_t *results = run_tester(&device, THROUGHPUT(.duration = 1, .one_way = true));

	assert_true(count_verdicts(results, "tester_uneven") > 0);
	assert_between(number(row(results, "throughput", 0), "fps"), 29600, 30032);
	assert_false(limited(row(results, "throughput", 0)));
}

/* The tester is away for a tenth of the time. Losses between its stalls are still the device's. */
static void a_busy_machine_still_finds_the_limit_of_a_device_that_absorbs_bursts(void **state)
{
	struct device device = {.fps = 30000, .buffer = 150, .stall = 0.003, .stall_gap = 0.027};
	const json_t *found = row(run_tester(&device, THROUGHPUT(.duration = 1, .one_way = true)),
				  "throughput", 0);

	assert_near(number(found, "fps"), 30000, 0.01);
}

static void the_testers_stalls_are_not_latency(void **state)
{
	struct device device = {.delay = 0.001, .stall = 0.002, .stall_gap = 0.3};
	const struct weft_rfc2544_config config = {
		.tests = WEFT_RFC2544_LATENCY, .sizes = {64}, .duration = 0.5};
	const json_t *found = row(run_tester(&device, config), "latency", 0);

	assert_false(limited(found));
	assert_between(number(found, "max_us"), 1000, 1040);
}

/* One of these stalls begins with the probe, and outlasts it. */
static void a_stall_during_the_probe_does_not_end_the_run(void **state)
{
	const struct weft_rfc2544_config config = {
		.tests = WEFT_RFC2544_LATENCY, .sizes = {1518}, .duration = 0.1, .line_rate = 1e6};

	for (unsigned poll = 0; poll < 40; poll++) {
		struct device device = {.step = 0.01,
					.stall = 0.5,
					.stall_gap = 1000,
					.first_stall_at = poll * 0.01};

		run_tester(&device, config);
		assert_string_equal(device.error.message, "");
	}
}

static void a_full_shared_ring_is_the_devices_loss(void **state)
{
	struct device device = {.fps = 30000, .buffer = 64, .shares_rings = true};
	const json_t *results = run_tester(&device, THROUGHPUT(.duration = 1, .one_way = true));

	assert_string_equal(weft_json_text(row(results, "trials", 0), "verdict"), "device_lost");
	assert_near(number(row(results, "throughput", 0), "fps"), 30000, 0.005);
	assert_false(limited(row(results, "throughput", 0)));
}

static void assert_refused(struct device device, struct weft_rfc2544_config config, int errnum,
			   const char *cause)
{
	assert_null(run_tester(&device, config));
	assert_int_equal(device.status, -errnum);
	if (!strstr(device.error.message, cause))
		fail_msg("'%s' is not in '%s'", cause, device.error.message);
	assert_between(device.elapsed, 0, 9);
}

static void an_unreachable_device_gets_a_message_and_no_results(void **state)
{
	struct weft_rfc2544_config known = THROUGHPUT(.one_way = true), jumbo = THROUGHPUT();

	known.left.dut_mac = (struct weft_mac){{2, 0, 0, 0, 0xdd, 0}};
	jumbo.sizes[1] = 9018;
	assert_refused((struct device){.link_down[WEFT_RIGHT] = true}, THROUGHPUT(), ENETDOWN,
		       "the right link (net_null1) is down");
	assert_refused((struct device){.deaf = true}, THROUGHPUT(), EHOSTUNREACH,
		       "does not answer ARP for 198.18.0.1 on the left port");
	assert_refused((struct device){.deaf = true, .no_route = true}, known, EHOSTUNREACH,
		       "does not answer ARP for 198.19.0.1 on the right port");
	assert_refused((struct device){.no_route = true}, THROUGHPUT(), EHOSTUNREACH,
		       "a route to 198.19.0.2");
	assert_refused((struct device){.reflects = true}, THROUGHPUT(), EHOSTUNREACH, "come back");
	assert_refused((struct device){.longest_frame = 1518}, jumbo, EMSGSIZE, "an MTU of 9000");
	assert_refused((struct device){.corrupt_every = 1, .corrupt_at = 26}, THROUGHPUT(), EBADMSG,
		       "NAT");
	assert_refused((struct device){.speed_mbps = 1000}, THROUGHPUT(.line_rate = 10e9), EINVAL,
		       "above the link's 1000 Mbit/s");
}

static void a_device_that_dies_ends_the_run_within_seconds(void **state)
{
	struct device device = {.dies_at = 25, .step = 90e-6};
	const json_t *results = run_tester(&device, THROUGHPUT(.line_rate = 1e6));

	assert_int_equal(device.status, -EHOSTUNREACH);
	assert_between(device.elapsed, 25, 36);
	assert_int_equal(row_count(results, "throughput"), 0);
	assert_non_null(strstr(weft_json_text(results, "stopped_by"), "no 64-byte frame"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_frame_in_a_million_fails_a_trial),
		cmocka_unit_test(the_smallest_loss_is_not_shown_as_zero),
		cmocka_unit_test(a_slow_lossless_device_loses_nothing),
		cmocka_unit_test(a_capped_sender_is_marked_and_not_passed),
		cmocka_unit_test(a_slight_shortfall_at_the_line_rate_is_the_testers),
		cmocka_unit_test(the_time_left_allows_for_repeated_trials),
		cmocka_unit_test(a_capped_sender_still_measures_a_slower_device),
		cmocka_unit_test(an_overrun_receiver_does_not_blame_the_device),
		cmocka_unit_test(bursts_after_a_stall_do_not_lower_the_result),
		cmocka_unit_test(
			a_busy_machine_still_finds_the_limit_of_a_device_that_absorbs_bursts),
		cmocka_unit_test(the_testers_stalls_are_not_latency),
		cmocka_unit_test(a_stall_during_the_probe_does_not_end_the_run),
		cmocka_unit_test(a_full_shared_ring_is_the_devices_loss),
		cmocka_unit_test(an_unreachable_device_gets_a_message_and_no_results),
		cmocka_unit_test(a_device_that_dies_ends_the_run_within_seconds),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
