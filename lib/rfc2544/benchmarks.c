/* SPDX-License-Identifier: BSD-3-Clause */
/* The six benchmarks of RFC 2544 section 26. */
#include <math.h>

#include "rfc2544/search.h"

/* At exactly the line rate, a queue in the tester's own port would never drain. */
#define MOST_LATENCY_LOAD 0.999
#define LOWEST_LOSS_PERCENT 0.01
/* If losses last for this share of the time at half load, the device has not recovered. */
#define UNRECOVERED_SHARE 0.9

/* Adds a row to the results. Returns `result` if that is already a failure. */
static int add_row(struct weft_tester *tester, int result, const char *section, json_t *row)
{
	const int added = weft_results_add(tester, section, row);

	return result ? result : added;
}

static json_t *rate_row(const struct weft_tester *tester, const struct weft_findings *all)
{
	const struct weft_finding *median = &all->median;
	const double mean_size = weft_mean_size(&tester->settings, tester->size);

	return json_pack(
		"{so so so so so so so si so so sb}", "fps", weft_json_whole(median->passed),
		"line_fps", weft_json_whole(tester->line_fps), "percent",
		weft_json_real(100 * median->passed / tester->line_fps), "mbps",
		weft_json_real(median->passed * (mean_size + WEFT_WIRE_OVERHEAD) * 8 / 1e6),
		"lost_at_fps", weft_json_whole(median->lost_at), "min_fps",
		weft_json_whole(all->least), "max_fps", weft_json_whole(all->most), "repeats",
		all->count, "duplicated", weft_json_whole(median->trial.duplicated), "reordered",
		weft_json_whole(median->trial.reordered), "tester_limited", median->tester_limited);
}

struct rate_goal {
	double tolerance, least;
};

static int search_rate(struct weft_tester *tester, void *context, struct weft_finding *found)
{
	const struct rate_goal *goal = context;

	return weft_search_rate(tester, goal->tolerance, goal->least, found);
}

/* `rate` holds a rate that is known to pass, or 0, and gets the result. */
static int measure_rate(struct weft_tester *tester, const char *section, double tolerance,
			double *rate)
{
	struct rate_goal goal = {tolerance, *rate};
	struct weft_findings all;
	const int result = weft_search_repeatedly(tester, search_rate, &goal, &all);

	if (!all.count)
		return result;
	*rate = all.median.passed;
	return add_row(tester, result, section, rate_row(tester, &all));
}

/* This is RFC 2544 26.1. */
int weft_measure_throughput(struct weft_tester *tester)
{
	const double tolerance = tester->settings.loss_tolerance;
	const int result = measure_rate(tester, "throughput", 0, tester->throughput);
	double rate = *tester->throughput;

	if (result || !tolerance)
		return result;
	return measure_rate(tester, "throughput_with_loss", tolerance, &rate);
}

/* Extremes are over all trials; the rest are sums, to be averaged as the RFC asks. */
struct latency {
	struct weft_delays delays;
	uint64_t missing;
	unsigned count;
};

static void add_latency(struct latency *sum, const struct weft_path *path)
{
	const struct weft_delays *more = &path->delays;
	struct weft_delays *delays = &sum->delays;

	if (!more->samples)
		return;
	delays->min = sum->count++ ? fmin(delays->min, more->min) : more->min;
	delays->max = fmax(delays->max, more->max);
	delays->samples += more->samples;
	delays->mean += more->mean;
	delays->median += more->median;
	delays->p99 += more->p99;
	delays->p999 += more->p999;
	delays->jitter += more->jitter;
	sum->missing += path->sent - path->received;
}

static json_t *latency_row(unsigned side, double fps, const struct latency *sum, bool limited)
{
	const struct weft_delays *delays = &sum->delays;
	const double us = sum->count ? 1e6 : NAN, mean_us = us / sum->count;

	return json_pack(
		"{ss so so so so so so so so so so so si sb}", "from", weft_side_name(side), "fps",
		weft_json_whole(fps), "min_us", weft_json_real(delays->min * us), "mean_us",
		weft_json_real(delays->mean * mean_us), "median_us",
		weft_json_real(delays->median * mean_us), "p99_us",
		weft_json_real(delays->p99 * mean_us), "p999_us",
		weft_json_real(delays->p999 * mean_us), "max_us", weft_json_real(delays->max * us),
		"pdv_us", weft_json_real(delays->p999 * mean_us - delays->min * us), "jitter_us",
		weft_json_real(delays->jitter * mean_us), "samples",
		weft_json_whole(delays->samples), "lost", weft_json_whole(sum->missing), "repeats",
		sum->count, "tester_limited", limited);
}

/*
 * This is RFC 2544 26.2. Frames are evenly paced, or the queues that the tester's own bursts build
 * would be timed too.
 */
int weft_measure_latency(struct weft_tester *tester)
{
	const unsigned directions = weft_directions(&tester->settings);
	const double fps = fmin(*tester->throughput, ceil(MOST_LATENCY_LOAD * tester->line_fps));
	struct latency reliable[WEFT_SIDES] = {0}, limited[WEFT_SIDES] = {0};
	int result = 0;

	for (unsigned repeat = 0; repeat < tester->plan.latency_repeats && !result; repeat++) {
		struct weft_trial trial = {
			WEFT_GOAL_DELAY, tester->size, {fps, tester->plan.latency, .even = true}};

		result = weft_trial_settle(tester, &trial);
		for (unsigned side = 0; side < directions && !result; side++)
			add_latency(weft_trial_limited(&trial) ? &limited[side] : &reliable[side],
				    &trial.paths[side]);
	}
	for (unsigned side = 0; side < directions && (reliable[side].count || !result); side++) {
		const struct latency *sum = reliable[side].count ? &reliable[side] : &limited[side];

		result = add_row(tester, result, "latency",
				 latency_row(side, fps, sum, !reliable[side].count));
	}
	return result;
}

/*
 * This is RFC 2544 26.3. The load falls in steps of 10%, and then by halves, until two trials in a
 * row lose nothing.
 */
int weft_measure_loss(struct weft_tester *tester)
{
	double percent = 100, reach = INFINITY;
	unsigned lossless = 0;
	int result = 0;

	while (!result && lossless < 2 && percent >= LOWEST_LOSS_PERCENT) {
		const double fps = ceil(tester->line_fps * percent / 100);
		struct weft_trial trial = {WEFT_GOAL_LOSS_RATE,
					   tester->size,
					   {fps, tester->settings.duration},
					   .verdict = WEFT_TESTER_SLOW};

		if (fps < reach) {
			result = weft_trial_settle(tester, &trial);
			if (result)
				break;
			if (trial.verdict == WEFT_TESTER_SLOW && weft_trial_hopeless(&trial))
				reach = 2 * trial.offered_fps;
		}

		const bool limited = weft_trial_limited(&trial);
		const double missing = limited ? NAN : weft_trial_missing(&trial);
		result = weft_results_add(tester, "loss",
					  json_pack("{sf so so so sb}", "percent", percent, "fps",
						    weft_json_whole(fps), "lost",
						    weft_json_whole(missing), "loss_percent",
						    weft_json_real(100 * missing / trial.sent),
						    "tester_limited", limited));
		lossless = trial.verdict == WEFT_PASSED ? lossless + 1 : 0;
		percent = percent > 10 ? percent - 10 : percent / 2;
	}
	return result;
}

struct spread {
	unsigned count;
	double sum, squares, min, max;
};

static void add_value(struct spread *spread, double value)
{
	spread->min = spread->count ? fmin(spread->min, value) : value;
	spread->max = fmax(spread->max, value);
	spread->sum += value;
	spread->squares += value * value;
	spread->count++;
}

static double mean(const struct spread *spread)
{
	return spread->count ? spread->sum / spread->count : NAN;
}

static double deviation(const struct spread *spread)
{
	if (spread->count < 2)
		return NAN;
	return sqrt(fmax(0, spread->squares - spread->sum * mean(spread)) / (spread->count - 1));
}

/* This is RFC 2544 26.4. */
int weft_measure_back_to_back(struct weft_tester *tester)
{
	struct spread reliable = {0}, limited = {0};
	struct weft_finding found = {0};
	bool ever_lost = false;
	int result = 0;

	for (unsigned repeat = 0; repeat < tester->plan.burst_repeats && !result; repeat++) {
		result = weft_search_burst(tester, found.passed, &found);
		if (!result)
			add_value(found.tester_limited ? &limited : &reliable, found.passed);
		ever_lost |= isfinite(found.lost_at);
	}

	const struct spread *frames = reliable.count ? &reliable : &limited;
	if (!frames->count)
		return result;
	return add_row(tester, result, "back_to_back",
		       json_pack("{so so so so so si sb sb}", "frames",
				 weft_json_whole(mean(frames)), "min_frames",
				 weft_json_whole(frames->min), "max_frames",
				 weft_json_whole(frames->max), "deviation",
				 weft_json_real(deviation(frames)), "burst_ms",
				 weft_json_real(1e3 * mean(frames) / tester->line_fps), "repeats",
				 frames->count, "never_lost", reliable.count && !ever_lost,
				 "tester_limited", !reliable.count));
}

/* This is RFC 2544 26.5. */
int weft_measure_recovery(struct weft_tester *tester)
{
	const double seconds = tester->settings.duration;
	const double fps = fmin(ceil(1.1 * *tester->throughput), tester->line_fps);
	struct spread times = {0};
	bool overloaded = false, recovered = true;
	int result = 0;

	for (unsigned repeat = 0; repeat < tester->plan.recovery_repeats && !result; repeat++) {
		struct weft_trial trial = {
			WEFT_GOAL_RECOVERY, tester->size, {fps, seconds, seconds}};

		result = weft_trial_settle(tester, &trial);
		if (result || weft_trial_limited(&trial))
			continue;
		add_value(&times, 1e3 * trial.tail_loss);
		overloaded |= trial.verdict == WEFT_DEVICE_LOST;
		recovered &= !trial.silent && trial.tail_loss < UNRECOVERED_SHARE * seconds;
	}
	if (result && !times.count)
		return result;

	const bool timed = overloaded && recovered;
	return add_row(tester, result, "recovery",
		       json_pack("{so so so so si sb sb sb}", "throughput_fps",
				 weft_json_whole(*tester->throughput), "fps", weft_json_whole(fps),
				 "recovery_ms", weft_json_real(timed ? mean(&times) : NAN),
				 "max_ms", weft_json_real(timed ? times.max : NAN), "repeats",
				 times.count, "never_lost", times.count && !overloaded,
				 "never_recovered", !recovered, "tester_limited", !times.count));
}

/* This is RFC 2544 26.6. */
int weft_measure_reset(struct weft_tester *tester)
{
	const double fps = *tester->throughput;
	struct weft_trial trial = {WEFT_GOAL_OUTAGE,
				   tester->size,
				   {fps, tester->plan.steady + tester->settings.reset_timeout}};
	const int result = weft_trial_settle(tester, &trial);
	const double ms = trial.outage && !trial.silent ? 1e3 : NAN;

	if (result)
		return result;
	return weft_results_add(
		tester, "reset",
		json_pack("{so so so sb sb sb}", "fps", weft_json_whole(fps), "outage_ms",
			  weft_json_real(trial.outage * ms), "uncertainty_ms",
			  weft_json_real((trial.longest_stall + 1 / fps) * ms), "no_outage",
			  !trial.outage && !trial.silent, "never_recovered", trial.silent,
			  "tester_limited", weft_trial_limited(&trial)));
}
