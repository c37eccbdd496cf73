/* SPDX-License-Identifier: BSD-3-Clause */
/* This file runs each benchmark at each frame size, and estimates the time left. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "rfc2544/stream.h"
#include "rfc2544/tester.h"

#define PROGRESS_NS 100000000
#define VIRTUAL_LINE_RATE 10e9
/* These are the usual numbers of trials. Only the estimate of the time left uses them. */
#define SEARCH_TRIALS 7
#define LOSS_TRIALS 6
/* Until a device has shown otherwise, it is expected to open so many connections a second. */
#define USUAL_OPENING_FPS 50000

/* They are in the order of enum weft_rfc2544_test. */
static const struct {
	const char *name;
	int (*measure)(struct weft_tester *tester);
	bool needs_throughput;
} benchmarks[] = {
	{"throughput", weft_measure_throughput},
	{"latency", weft_measure_latency, true},
	{"loss", weft_measure_loss},
	{"back-to-back", weft_measure_back_to_back},
	{"recovery", weft_measure_recovery, true},
	{"reset", weft_measure_reset, true},
	{"connection-rate", weft_measure_connection_rate},
	{"capacity", weft_measure_capacity},
};

/* Returns the time from the end of one trial to the next, if phase 1 takes `opening` seconds. */
static double preparation(const struct weft_tester *tester, double opening)
{
	const struct weft_rfc2544_config *settings = &tester->settings;
	const struct weft_plan *plan = &tester->plan;

	return (settings->flush ? 0 : settings->connection_timeout) + plan->rest + plan->learn +
	       (settings->connections ? 2 * (opening + plan->linger) : 0);
}

static double opening_time(const struct weft_tester *tester, double count)
{
	return fmax(tester->plan.opening,
		    count / fmin(tester->opening_fps, tester->line_fps ?: INFINITY));
}

/* A count that overfills the table is tried again at half the rate, and both attempts drain. */
static double retry_time(const struct weft_tester *tester, double opening)
{
	return preparation(tester, 2 * opening) + 2 * tester->settings.drain;
}

/* Returns the time that so many counts of this size take in the search for the capacity. */
static double counts_time(const struct weft_tester *tester, double count, double passes,
			  double failures)
{
	const double opening = opening_time(tester, count);

	return (passes + failures) * preparation(tester, opening) +
	       failures * retry_time(tester, opening);
}

/*
 * A search starts below the capacity, and twice its first count is expected to fail. That attempt
 * keeps the time of the first. Then a guess between the two passes, and a count just above it
 * fails.
 */
static double doubling_time(const struct weft_tester *tester, double count)
{
	const double guess = M_SQRT2 * count;

	return preparation(tester, opening_time(tester, count)) +
	       retry_time(tester, opening_time(tester, guess)) + counts_time(tester, guess, 1, 1);
}

static double estimate(const struct weft_tester *tester, enum weft_rfc2544_test test)
{
	const struct weft_rfc2544_config *settings = &tester->settings;
	const struct weft_plan *plan = &tester->plan;
	const double opening = opening_time(tester, settings->connections);
	const double pause = preparation(tester, opening) + settings->drain;
	const double full = settings->duration + pause;

	switch (test) {
	case WEFT_RFC2544_THROUGHPUT:
		return plan->throughput_repeats * (settings->loss_tolerance ? 2 : 1) *
		       (SEARCH_TRIALS * (plan->search + pause) + 2 * full);
	case WEFT_RFC2544_LATENCY:
		return plan->latency_repeats * (plan->latency + pause);
	case WEFT_RFC2544_LOSS:
		return LOSS_TRIALS * full;
	case WEFT_RFC2544_BACK_TO_BACK:
		return plan->burst + (2 * SEARCH_TRIALS + 3 * plan->burst_repeats) * pause;
	case WEFT_RFC2544_RECOVERY:
		return plan->recovery_repeats * (settings->duration + full);
	case WEFT_RFC2544_CONNECTION_RATE:
		/* The search runs near the device's limit, which is about twice the safe rate. */
		return plan->throughput_repeats * (pause + SEARCH_TRIALS * (pause - opening));
	case WEFT_RFC2544_CAPACITY:
		return plan->throughput_repeats *
		       (pause + doubling_time(tester, settings->connections));
	default:
		return 2 * plan->steady + pause;
	}
}

void weft_tester_announce(struct weft_tester *tester, const char *format, ...)
{
	const size_t used = strcspn(tester->activity, ":");
	char step[sizeof(tester->activity)];
	va_list args;

	va_start(args, format);
	vsnprintf(step, sizeof(step), format, args);
	va_end(args);
	snprintf(tester->activity + used, sizeof(tester->activity) - used, ": %s", step);
}

int weft_tester_tick(struct weft_tester *tester, uint64_t now)
{
	const struct weft_rfc2544_config *settings = &tester->settings;
	const double seconds = (int64_t)(now - tester->ticked_at) / WEFT_SECOND;

	tester->ticked_at = now;
	tester->progress.elapsed += seconds;
	tester->progress.repeating += tester->repeating ? seconds : 0;
	if (!settings->progress || now - tester->reported_at < PROGRESS_NS)
		return 0;
	tester->reported_at = now;

	const uint64_t end = RTE_MAX(tester->trial_ends_at, now);
	const double left = weft_progress_left(&tester->progress, (end - now) / WEFT_SECOND);
	if (settings->progress(settings->context, tester->activity, left))
		return 0;
	return weft_fail(tester->error, EINTR, "interrupted");
}

static unsigned count_sizes(const struct weft_rfc2544_config *settings)
{
	unsigned count = 0;

	while (count < WEFT_RFC2544_MAX_SIZES && settings->sizes[count])
		count++;
	return count;
}

/* A reset (26.6) and the tests of new connections run once, with the smallest frames. */
static bool is_wanted(const struct weft_rfc2544_config *settings, unsigned test, unsigned size)
{
	const bool once = test & (WEFT_RFC2544_RESET | WEFT_CONNECTION_TESTS);

	for (unsigned i = 0; once && i < count_sizes(settings); i++)
		if (weft_mean_size(settings, settings->sizes[i]) < weft_mean_size(settings, size))
			return false;
	return settings->tests & test;
}

static char *dump(const json_t *results)
{
	return json_dumps(results, JSON_INDENT(1) | JSON_REAL_PRECISION(10));
}

static int save(struct weft_tester *tester)
{
	if (!tester->settings.save)
		return 0;

	char *text = dump(tester->results);
	if (!text)
		return weft_fail_memory(tester->error, "the results");
	tester->settings.save(tester->settings.context, text);
	free(text);
	return 0;
}

static int run_step(struct weft_tester *tester, unsigned benchmark, unsigned size)
{
	const struct weft_rfc2544_config *settings = &tester->settings;

	tester->test = benchmarks[benchmark].name;
	tester->size = size;
	tester->line_fps = weft_line_fps(settings->line_rate, weft_mean_size(settings, size));
	if (size == WEFT_RFC2544_IMIX)
		snprintf(tester->activity, sizeof(tester->activity), "%s, IMIX", tester->test);
	else
		snprintf(tester->activity, sizeof(tester->activity), "%s, %u bytes", tester->test,
			 size);
	if (!benchmarks[benchmark].needs_throughput || *tester->throughput)
		return benchmarks[benchmark].measure(tester) ?: save(tester);
	weft_log(&settings->log, WEFT_LOG_WARNING,
		 "%s: left out, because no rate passed without loss", tester->activity);
	return 0;
}

static unsigned count_steps(const struct weft_rfc2544_config *settings, unsigned test)
{
	unsigned steps = 0;

	for (unsigned i = 0; i < count_sizes(settings); i++)
		steps += is_wanted(settings, test, settings->sizes[i]);
	return steps;
}

static void plan_time(struct weft_tester *tester)
{
	struct weft_progress *progress = &tester->progress;

	progress->planned_step = estimate(tester, 1 << tester->benchmark);
	progress->planned_later = 0;
	for (unsigned test = 2 << tester->benchmark; test < 1 << RTE_DIM(benchmarks); test *= 2)
		progress->planned_later +=
			count_steps(&tester->settings, test) * estimate(tester, test);
}

void weft_tester_expect_opening(struct weft_tester *tester, unsigned count, double fps,
				bool first_attempt)
{
	const struct weft_outlook *outlook = &tester->outlook;
	const double seconds = fmax(count / fps, opening_time(tester, count));
	double left = preparation(tester, seconds);

	if (outlook->overfills && first_attempt)
		left += retry_time(tester, seconds);
	if (!outlook->doubling)
		left += counts_time(tester, count, outlook->passes, outlook->failures);
	else if (first_attempt && count == tester->settings.connections)
		left += doubling_time(tester, count);
	else /* The capacity may lie just below this count, and a loss makes that likely. */
		left += counts_time(tester, count / M_SQRT2, 1, first_attempt ? 1.5 : 1);
	plan_time(tester);
	if (outlook->searches)
		tester->progress.planned_step = (weft_progress_spent(&tester->progress) + left) *
						tester->plan.throughput_repeats / outlook->searches;
}

static void begin_benchmark(struct weft_tester *tester, unsigned benchmark)
{
	tester->benchmark = benchmark;
	weft_progress_begin(&tester->progress, count_steps(&tester->settings, 1 << benchmark));
	plan_time(tester);
}

static int run_steps(struct weft_tester *tester)
{
	const struct weft_rfc2544_config *settings = &tester->settings;
	double throughputs[WEFT_RFC2544_MAX_SIZES] = {0};
	int result = 0;

	for (unsigned benchmark = 0; benchmark < RTE_DIM(benchmarks); benchmark++) {
		const unsigned test = 1 << benchmark;

		begin_benchmark(tester, benchmark);
		for (unsigned i = 0; i < count_sizes(settings) && !result; i++) {
			if (!is_wanted(settings, test, settings->sizes[i]))
				continue;
			tester->throughput = &throughputs[i];
			result = run_step(tester, benchmark, settings->sizes[i]);
			weft_progress_end_step(&tester->progress);
		}
	}
	tester->throughput = NULL;
	return result;
}

static double estimate_run(const struct weft_tester *tester)
{
	double seconds = 0;

	for (unsigned test = 1; test < 1 << RTE_DIM(benchmarks); test *= 2)
		seconds += count_steps(&tester->settings, test) * estimate(tester, test);
	return seconds;
}

static int choose_line_rate(struct weft_tester *tester, const char **source)
{
	double *line_rate = &tester->settings.line_rate, slowest = INFINITY;

	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		struct weft_rig_link link;

		tester->rig->inspect(tester->rig, side, &link);
		if (link.speed_mbps)
			slowest = fmin(slowest, link.speed_mbps * 1e6);
	}
	if (*line_rate > slowest)
		return weft_fail(tester->error, EINVAL,
				 "the line rate of %g Mbit/s is above the link's %g Mbit/s",
				 *line_rate / 1e6, slowest / 1e6);
	*source = *line_rate ? "given" : isfinite(slowest) ? "link" : "assumed";
	if (!*line_rate)
		*line_rate = isfinite(slowest) ? slowest : VIRTUAL_LINE_RATE;
	return 0;
}

static int measure(struct weft_tester *tester)
{
	const char *source = NULL;

	tester->ticked_at = weft_tester_now(tester);
	tester->progress.planned_later = estimate_run(tester);

	int result = weft_tester_connect(tester);
	if (!result)
		result = choose_line_rate(tester, &source);
	if (!result)
		result = weft_tester_probe(tester, weft_largest_of(&tester->settings));
	if (!result && tester->settings.tests & WEFT_CONNECTION_TESTS)
		result = weft_tester_probe_state(tester);
	if (!result)
		result = weft_results_begin(tester, source);
	return result ? result : run_steps(tester);
}

static int finish(struct weft_tester *tester, int result, char **results)
{
	json_t *all = tester->results;

	if (!json_array_size(json_object_get(all, "trials")))
		return result;
	/* Where the message is not UTF-8, the run is still marked as unfinished. */
	if (result)
		json_object_set_new(all, "stopped_by", json_string(tester->error->message));
	else
		json_object_set_new(all, "complete", json_true());
	*results = dump(all);
	return *results ? result : weft_fail_memory(tester->error, "the results");
}

int weft_tester_run(const struct weft_rfc2544_config *settings, struct weft_rig *rig,
		    char **results, struct weft_error *error)
{
	struct weft_error cause = {0};
	struct weft_tester tester = {
		.settings = *settings,
		.plan = weft_settings_plan(settings),
		.rig = rig,
		.opening_fps = USUAL_OPENING_FPS,
		.hosts = {{settings->left}, {settings->right}},
		.error = &cause,
		/* Frames of an earlier run may still be in the device. */
		.tag = (rig->now(rig) ^ getpid()) * 0x9e3779b1 * WEFT_SIDES,
	};

	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		struct weft_rig_link link;

		rig->inspect(rig, side, &link);
		tester.hosts[side].mac = link.mac;
		tester.hosts[side].rig = rig;
		tester.hosts[side].side = side;
	}
	*results = NULL;

	const int result = finish(&tester, measure(&tester), results);
	for (unsigned side = 0; side < WEFT_SIDES; side++)
		rte_pktmbuf_free(tester.hosts[side].answer);
	weft_connections_fini(&tester.connections);
	json_decref(tester.results);
	if (result && error)
		*error = cause;
	return result;
}

int weft_rfc2544_run(const struct weft_rfc2544_config *config, char **results,
		     struct weft_error *error)
{
	struct weft_rfc2544_config settings;
	struct weft_rig *rig = NULL;
	int result = weft_settings_complete(config, &settings, error);

	*results = NULL;
	if (!result)
		result = weft_rig_open(&settings, &rig, error);
	if (result)
		return result;
	result = weft_tester_run(&settings, rig, results, error);
	if (settings.closing)
		settings.closing(settings.context);
	weft_rig_close(rig);
	return result;
}
