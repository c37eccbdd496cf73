/* SPDX-License-Identifier: BSD-3-Clause */
/* Each benchmark finds what the simulated device was built with. */
#include "device.h"

#include <math.h>

#define CONFIG(...) ((struct weft_rfc2544_config){__VA_ARGS__})
#define LINE_FPS 148809 /* 64 bytes at 100 Mbit/s */

static void line_rate_counts_the_fcs_preamble_and_gap(void **state)
{
	struct device device = {.speed_mbps = 10000, .step = 1e-6};
	const json_t *results = run_tester(&device, CONFIG(.tests = WEFT_RFC2544_THROUGHPUT,
							   .sizes = {64, 1518, WEFT_RFC2544_IMIX},
							   .duration = 0.01));
	const double expected[] = {14880952, 812743, 3273679};

	for (unsigned i = 0; i < RTE_DIM(expected); i++) {
		assert_int_equal(number(row(results, "throughput", i), "fps"), expected[i]);
		assert_false(limited(row(results, "throughput", i)));
	}
	assert_int_equal(row_count(results, "trials"), 3);
}

static void throughput_is_within_the_resolution(void **state)
{
	static const double rates[] = {321, 9000, 77777, 148000};

	for (unsigned i = 0; i < 2 * RTE_DIM(rates); i++) {
		const double fps = rates[i / 2], resolution = i % 2 ? 0.001 : 0.02;
		struct device device = {.fps = fps, .buffer = 8, .delay = 1e-3};
		const json_t *results = run_tester(
			&device, CONFIG(.tests = WEFT_RFC2544_THROUGHPUT, .sizes = {64},
					.duration = 1, .resolution = resolution, .one_way = i % 2));
		const json_t *found = row(results, "throughput", 0);

		/* In a second, the buffer hides as many frames as it holds. */
		assert_between(number(found, "fps"), fps * (1 - resolution), fps + device.buffer);
		assert_between(number(found, "lost_at_fps"), fps, (fps + 9) * (1 + resolution));
		assert_false(limited(found));
		assert_in_range(row_count(results, "trials"), 2, 10);
	}
}

static void the_rfc_durations_are_the_default_and_a_full_trial_confirms(void **state)
{
	/* The buffer hides an overload of 10% from a short trial, and of 0.5% from a full one. */
	struct device device = {.fps = 1000, .buffer = 300, .step = 90e-6};
	const json_t *results = run_tester(&device, CONFIG(.tests = WEFT_RFC2544_THROUGHPUT,
							   .sizes = {1518}, .one_way = true));
	const double fps = number(row(results, "throughput", 0), "fps");
	const json_t *trial;
	bool confirmed = false;
	size_t index;

	assert_between(fps, 1000, 1005);
	assert_int_equal(number(row(results, "trials", 0), "seconds"), 3);
	json_array_foreach(json_object_get(results, "trials"), index, trial)
		confirmed |= number(trial, "fps") == fps && number(trial, "seconds") == 60 &&
			     number(trial, "lost") == 0;
	assert_true(confirmed);
	assert_between(device.estimate, device.elapsed / 2, device.elapsed * 2);

	const struct weft_plan plan = weft_settings_plan(&CONFIG(.duration = 60, .drain = 2));
	assert_true(plan.latency == 120 && plan.latency_repeats == 20 && plan.burst == 2 &&
		    plan.burst_repeats == 50 && plan.rest == 5 && plan.learn == 2 &&
		    plan.linger == 2);
}

static void latency_is_the_devices_delay(void **state)
{
	static const char *const figures[] = {"min_us", "mean_us", "median_us",
					      "p99_us", "p999_us", "max_us"};
	struct device device = {.delay = 400e-6, .step = 1e-6};
	const json_t *results =
		run_tester(&device, CONFIG(.tests = WEFT_RFC2544_LATENCY, .sizes = {64},
					   .line_rate = 1e9, .duration = 0.02, .repeats = 2));

	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		const json_t *found = row(results, "latency", side);

		for (unsigned i = 0; i < RTE_DIM(figures); i++)
			assert_near(number(found, figures[i]), 400, 0.02);
		assert_between(number(found, "pdv_us"), 0, 3);
		assert_int_equal(number(found, "fps"), 1486607);
		assert_int_equal(number(found, "samples"), 2 * 59464);
	}
}

/* An overload that the buffer absorbs makes delay rise evenly, so each percentile is known. */
static void percentiles_follow_a_known_distribution(void **state)
{
	struct device device = {.fps = 0.999 * LINE_FPS / 1.1, .buffer = 100000};
	const json_t *found =
		row(run_tester(&device, CONFIG(.tests = WEFT_RFC2544_LATENCY, .sizes = {64},
					       .duration = 0.25, .one_way = true)),
		    "latency", 0);

	assert_between(number(found, "min_us"), 10, 30);
	assert_near(number(found, "median_us"), 25000, 0.002);
	assert_near(number(found, "p99_us"), 49500, 0.002);
	assert_between(number(found, "p999_us"), 49950, 49990);
	assert_between(number(found, "max_us"), 50000, 50040);
	assert_near(number(found, "pdv_us"), 49950, 0.002);
}

static void loss_rate_steps_down_until_two_trials_lose_nothing(void **state)
{
	struct device device = {.fps = 0.55 * LINE_FPS, .buffer = 8};
	const json_t *results = run_tester(
		&device, CONFIG(.tests = WEFT_RFC2544_LOSS, .sizes = {64}, .duration = 0.5));

	assert_int_equal(row_count(results, "loss"), 7);
	for (unsigned i = 0; i < 7; i++) {
		const double percent = 100 - 10 * i, expected = fmax(0, 100 - 5500 / percent);

		assert_int_equal(number(row(results, "loss", i), "percent"), percent);
		assert_near(number(row(results, "loss", i), "loss_percent"), expected, 0.01);
	}
}

static void back_to_back_is_what_the_buffer_allows(void **state)
{
	static const double shares[] = {0.01, 0.5, 0.9};

	for (unsigned i = 0; i < RTE_DIM(shares); i++) {
		struct device device = {.fps = shares[i] * LINE_FPS, .buffer = 1000};
		const json_t *found = row(
			run_tester(&device, CONFIG(.tests = WEFT_RFC2544_BACK_TO_BACK,
						   .sizes = {64}, .duration = 0.2, .repeats = 3)),
			"back_to_back", 0);

		/* The device forwards while the burst lasts. */
		assert_near(number(found, "frames"), 1000 / (1 - shares[i]), 0.02);
		assert_int_equal(number(found, "repeats"), 3);
		assert_false(limited(found) || weft_json_flag(found, "never_lost"));
	}
}

static void a_device_at_line_rate_has_no_burst_limit_and_no_overload(void **state)
{
	const json_t *results =
		run_tester(&(struct device){0},
			   CONFIG(.tests = WEFT_RFC2544_BACK_TO_BACK | WEFT_RFC2544_RECOVERY,
				  .sizes = {64}, .duration = 0.1));

	assert_int_equal(number(row(results, "back_to_back", 0), "frames"), 14881);
	assert_true(weft_json_flag(row(results, "back_to_back", 0), "never_lost"));
	assert_true(weft_json_flag(row(results, "recovery", 0), "never_lost"));
	assert_true(json_is_null(json_object_get(row(results, "recovery", 0), "recovery_ms")));
}

static void recovery_is_the_time_to_the_last_lost_frame(void **state)
{
	const struct weft_rfc2544_config config = {
		.tests = WEFT_RFC2544_RECOVERY, .sizes = {64}, .duration = 1};
	struct device device = {.fps = 20000, .buffer = 16, .hangover = 0.05};
	const json_t *found = row(run_tester(&device, config), "recovery", 0);

	assert_near(number(found, "fps"), 22000, 0.01);
	assert_near(number(found, "recovery_ms"), 50, 0.02);

	device = (struct device){.fps = 20000, .buffer = 16};
	assert_between(number(row(run_tester(&device, config), "recovery", 0), "recovery_ms"), 0,
		       0.1);
}

static void reset_is_timed_once_at_the_smallest_size(void **state)
{
	const struct weft_rfc2544_config config = {.tests = WEFT_RFC2544_RESET,
						   .sizes = {1518, 512},
						   .duration = 0.1,
						   .reset_timeout = 8};
	const json_t *results = run_tester(&(struct device){.reset_length = 5.5}, config);

	assert_int_equal(row_count(results, "reset"), 1);
	assert_int_equal(number(row(results, "reset", 0), "frame_size"), 512);
	assert_near(number(row(results, "reset", 0), "outage_ms"), 5500, 0.0001);

	results = run_tester(&(struct device){.reset_length = 100}, config);
	assert_true(weft_json_flag(row(results, "reset", 0), "never_recovered"));
	assert_true(json_is_null(json_object_get(row(results, "reset", 0), "outage_ms")));

	results = run_tester(&(struct device){0}, config);
	assert_true(weft_json_flag(row(results, "reset", 0), "no_outage"));
}

static void rare_stalls_show_as_spread_and_spare_the_tolerant_rate(void **state)
{
	struct device device = {.fps = 20000, .buffer = 20, .pause = 3e-3, .mean_pause_gap = 1};
	const json_t *results = run_tester(
		&device, CONFIG(.tests = WEFT_RFC2544_THROUGHPUT, .sizes = {64}, .duration = 1,
				.loss_tolerance = 0.01, .repeats = 5, .one_way = true));
	const json_t *strict = row(results, "throughput", 0);
	const json_t *tolerant = row(results, "throughput_with_loss", 0);

	assert_between(number(strict, "fps"), number(strict, "min_fps"), number(strict, "max_fps"));
	assert_between(number(strict, "min_fps"), 6000, 0.98 * number(strict, "max_fps"));
	assert_between(number(tolerant, "min_fps"), 19700, 20250);
	assert_between(number(tolerant, "max_fps"), 19700, 20250);
	assert_non_null(strstr(weft_report_remark(strict).s, "in 5 searches"));
}

static void the_tolerant_rate_is_never_below_the_strict_one(void **state)
{
	struct device device = {
		.fps = 50000, .buffer = 64, .hangover = 0.02, .pause = 2e-3, .mean_pause_gap = 0.3};
	const json_t *results =
		run_tester(&device, CONFIG(.tests = WEFT_RFC2544_THROUGHPUT,
					   .sizes = {256, 512, 1024, 1280, 1518}, .duration = 0.2,
					   .loss_tolerance = 0.001, .resolution = 0.1));

	for (unsigned i = 0; i < 5; i++)
		assert_true(number(row(results, "throughput_with_loss", i), "fps") >=
			    number(row(results, "throughput", i), "fps"));
}

static void an_interrupted_run_keeps_its_results(void **state)
{
	struct device device = {.stop_at = 3};
	const json_t *results =
		run_tester(&device, CONFIG(.sizes = {1518, 1280, 1024}, .duration = 1));

	assert_int_equal(device.status, -EINTR);
	assert_between(device.elapsed, 3, 3.2);
	assert_int_equal(row_count(results, "throughput"), 2);
	assert_false(weft_json_flag(results, "complete"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(line_rate_counts_the_fcs_preamble_and_gap),
		cmocka_unit_test(throughput_is_within_the_resolution),
		cmocka_unit_test(the_rfc_durations_are_the_default_and_a_full_trial_confirms),
		cmocka_unit_test(latency_is_the_devices_delay),
		cmocka_unit_test(percentiles_follow_a_known_distribution),
		cmocka_unit_test(loss_rate_steps_down_until_two_trials_lose_nothing),
		cmocka_unit_test(back_to_back_is_what_the_buffer_allows),
		cmocka_unit_test(a_device_at_line_rate_has_no_burst_limit_and_no_overload),
		cmocka_unit_test(recovery_is_the_time_to_the_last_lost_frame),
		cmocka_unit_test(reset_is_timed_once_at_the_smallest_size),
		cmocka_unit_test(rare_stalls_show_as_spread_and_spare_the_tolerant_rate),
		cmocka_unit_test(the_tolerant_rate_is_never_below_the_strict_one),
		cmocka_unit_test(an_interrupted_run_keeps_its_results),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
