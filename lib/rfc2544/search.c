/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/search.h"

#include <math.h>
#include <stdlib.h>

#define FEWEST_FRAMES 10 /* A trial of a rate sends at least this many frames. */
/* A loss this close above the result shows that it is the device's limit. */
#define NEAR 0.02
#define EXTRA_SEARCHES 3

struct rate_search {
	struct weft_tester *tester;
	struct weft_finding *found;
	double tolerance;
	/* A trial lasts `seconds`, or opens `connections`. With neither, loads are burst sizes. */
	double seconds;
	unsigned connections;
	double floor, ceiling;
	/* `low` is the highest load that passed, and `high` the lowest that failed. */
	double low, high;
	double carried; /* This load got through in the latest trial. */
};

static struct weft_schedule schedule_of(const struct rate_search *search, double load)
{
	const double line_fps = search->tester->line_fps;

	if (search->connections)
		return (struct weft_schedule){load, search->connections / load};
	if (search->seconds)
		return (struct weft_schedule){load, search->seconds};
	return (struct weft_schedule){line_fps, load / line_fps};
}

static int try_load(struct rate_search *search, double load)
{
	struct weft_tester *tester = search->tester;
	struct weft_finding *found = search->found;
	struct weft_trial trial = {
		.size = tester->size,
		.tolerance = search->tolerance,
		.schedule = schedule_of(search, load),
		.phase = search->connections ? WEFT_TRIAL_OPEN : WEFT_TRIAL_TRAFFIC,
		.connections = search->connections,
	};
	const int result = weft_trial_settle(tester, &trial);

	if (result)
		return result;
	search->carried = load * trial.received / trial.planned / (1 - search->tolerance);
	if (trial.verdict == WEFT_PASSED) {
		const double offered =
			search->seconds || search->connections ? floor(trial.offered_fps) : load;

		search->low = load;
		if (offered >= found->passed) {
			found->passed = offered;
			found->trial = trial;
		}
	} else {
		search->high = fmin(search->high, load);
	}
	if (trial.verdict == WEFT_DEVICE_LOST)
		found->lost_at = fmin(found->lost_at, load);
	return 0;
}

static bool is_narrow(const struct rate_search *search)
{
	const double resolution = search->tester->settings.resolution;

	return search->low >= search->ceiling || search->high <= search->floor ||
	       search->high - search->low <= fmax(1, resolution * search->low);
}

/*
 * Bisection from the line rate takes a dozen trials or more. What got through a failed trial is
 * usually close to the answer, so go there, move in doubling steps, and bisect only the last.
 */
static int narrow(struct rate_search *search, double load)
{
	const double resolution = search->tester->settings.resolution;
	double step = resolution, rise = resolution;

	for (;;) {
		const int result =
			try_load(search, floor(fmin(fmax(load, search->floor), search->ceiling)));

		if (result || is_narrow(search))
			return result;
		if (search->low) {
			load = fmin(search->low * (1 + rise), (search->low + search->high) / 2);
			load = fmax(load, search->low + 1);
			rise *= 2;
		} else {
			load = fmin(ceil(search->high * (1 - step)), search->high - 1);
			rise = search->carried < load ? resolution : step;
			load = fmin(load, fmax(search->carried, search->high / 1000));
			step = fmin(2 * step, 0.5);
		}
	}
}

static double near_share(const struct rate_search *search)
{
	return fmax(NEAR, search->tester->settings.resolution);
}

/* This starts from the load that was really offered, which may be up to 1% below `low`. */
static double just_above_result(const struct rate_search *search)
{
	return fmin(ceil(search->found->passed * (1 + near_share(search))), search->ceiling);
}

static bool is_tester_limited(const struct rate_search *search)
{
	return search->found->passed < search->ceiling &&
	       search->found->lost_at > (search->low ? just_above_result(search) : search->high);
}

/* Where the tester's own shortfall ended the search, one more trial just above may still decide. */
static int find(struct rate_search *search, double load)
{
	struct weft_finding *found = search->found;

	search->low = found->passed = 0;
	for (unsigned look = 0;; look++) {
		int result = narrow(search, load);
		const double low = search->low, above = just_above_result(search);

		found->tester_limited = is_tester_limited(search);
		if (result || !found->tester_limited || !low || look == EXTRA_SEARCHES)
			return result;
		/* The device passed the line rate, but the tester did not offer all of it. */
		if (low >= search->ceiling) {
			load = low;
			continue;
		}
		result = try_load(search, above);
		found->tester_limited = is_tester_limited(search);
		if (result || search->low == low)
			return result;
		search->high = found->lost_at;
		if (!found->tester_limited && is_narrow(search))
			return 0;
		load = fmin(above * (1 + near_share(search)), (above + search->high) / 2);
	}
}

static struct rate_search begin(struct weft_tester *tester, double ceiling,
				struct weft_finding *finding)
{
	*finding = (struct weft_finding){.lost_at = INFINITY};
	return (struct rate_search){tester, finding, .floor = 1, .ceiling = ceiling,
				    .high = INFINITY};
}

int weft_search_rate(struct weft_tester *tester, double tolerance, double least,
		     struct weft_finding *finding)
{
	struct rate_search search = begin(tester, tester->line_fps, finding);

	search.tolerance = tolerance;
	search.seconds = tester->plan.search;
	search.floor = fmin(fmax(least, ceil(FEWEST_FRAMES / search.seconds)), search.ceiling);

	int result = find(&search, search.ceiling);
	/* A load that fails a short trial would fail a long one, so `high` stands (section 24). */
	if (!result && search.low && search.seconds < tester->settings.duration) {
		search.seconds = tester->settings.duration;
		result = find(&search, search.low);
	}
	finding->passed = fmax(finding->passed, least);
	finding->tester_limited &= finding->passed < search.ceiling;
	return result;
}

int weft_search_connection_rate(struct weft_tester *tester, double least,
				struct weft_finding *finding)
{
	struct rate_search search = begin(tester, tester->line_fps, finding);

	search.connections = tester->settings.connections;
	search.floor = fmin(fmax(least, 1), search.ceiling);

	const int result = find(&search, search.ceiling);
	finding->passed = fmax(finding->passed, least);
	finding->tester_limited &= finding->passed < search.ceiling;
	return result;
}

int weft_search_burst(struct weft_tester *tester, double guess, struct weft_finding *finding)
{
	struct rate_search search =
		begin(tester, ceil(tester->line_fps * tester->plan.burst), finding);

	return find(&search, guess ? guess : search.ceiling);
}

static int compare_findings(const void *a, const void *b)
{
	const struct weft_finding *x = a, *y = b;

	return (x->passed > y->passed) - (x->passed < y->passed);
}

/* Each search starts afresh, so that the spread is one of independent results. */
int weft_search_repeatedly(struct weft_tester *tester, weft_search *search, void *context,
			   struct weft_findings *all)
{
	const unsigned repeats = tester->plan.throughput_repeats;
	struct weft_finding *found = calloc(repeats, sizeof(*found));
	unsigned count = 0;
	int result = found ? 0 : weft_fail_memory(tester->error, "the repeats");

	*all = (struct weft_findings){0};
	while (!result && count < repeats) {
		result = search(tester, context, &found[count]);
		count += !result;
	}
	if (count) {
		qsort(found, count, sizeof(*found), compare_findings);
		*all = (struct weft_findings){count, found[(count - 1) / 2], found[0].passed,
					      found[count - 1].passed};
	}
	free(found);
	return result;
}
