/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/stateful.h"

#include <inttypes.h>
#include <math.h>

#define FLUSH_POLL_SECONDS 0.005
/* Devices expire connections on a coarse clock, so the wait is longer by this share and 1 s. */
#define TIMEOUT_MARGIN 0.05
#define DRAWN_BETWEEN_POLLS 4096
/* Validation runs at this share of phase 1's rate, which RFC 9693 calls the safety factor. */
#define VALIDATION_SHARE 0.5
#define FILL_ATTEMPTS 6
#define LEAST_SLOWDOWN 2
#define MOST_SLOWDOWN 10
/* A phase 1 that had to be slowed takes this share of its time after each that passes at once. */
#define RECOVERY 0.9
#define ESTABLISH_ATTEMPTS 3
/* Below this share of its rate, the tester and not the schedule has set the pace of phase 1. */
#define SLIPPED_SHARE 0.8

static int run_flush(struct weft_tester *tester)
{
	const struct weft_rfc2544_config *settings = &tester->settings;
	const uint64_t end =
		weft_tester_now(tester) + (uint64_t)(settings->reset_timeout * WEFT_SECOND);
	int result;

	while ((result = settings->flush(settings->context, tester->error)) > 0) {
		if (weft_tester_now(tester) > end)
			return weft_fail(tester->error, ETIMEDOUT,
					 "emptying the device's table takes more than %g s",
					 settings->reset_timeout);
		result = weft_tester_wait(tester, FLUSH_POLL_SECONDS);
		if (result)
			break;
	}
	return result;
}

int weft_stateful_empty(struct weft_tester *tester)
{
	const double timeout = tester->settings.connection_timeout;
	const double idle = (weft_tester_now(tester) - tester->trial_ended_at) / WEFT_SECOND;

	if (!tester->settings.flush && (!timeout || !tester->trial_ended_at))
		return 0;
	weft_tester_announce(tester, "emptying the table");
	if (tester->settings.flush)
		return run_flush(tester);
	return weft_tester_wait(tester, fmax(0, timeout * (1 + TIMEOUT_MARGIN) + 1 - idle));
}

int weft_stateful_draw(struct weft_tester *tester, unsigned count)
{
	struct weft_connections *connections = &tester->connections;
	int result =
		weft_connections_clear(connections, tester->settings.ipv6, count, tester->error);

	while (!result && connections->count < count) {
		weft_connections_add(connections, &tester->settings);
		if (connections->count % DRAWN_BETWEEN_POLLS == 0)
			result = weft_tester_wait(tester, 0);
	}
	return result;
}

static struct weft_trial patient_trial(enum weft_trial_phase phase, unsigned size, unsigned count,
				       double fps)
{
	return (struct weft_trial){
		.phase = phase,
		.size = size,
		.connections = count,
		.schedule = {fps, count / fps, .even = true, .patient = true},
	};
}

/*
 * A full table may drop an unanswered connection to make room, and so forward all of phase 1. Only
 * the answers show which connections the device still has.
 */
static int validate(struct weft_tester *tester, struct weft_trial *opening)
{
	const double share = opening->schedule.patient ? 1 : VALIDATION_SHARE;

	weft_connections_prune(&tester->connections);
	if (!tester->connections.count)
		return 0;

	struct weft_trial answers =
		patient_trial(WEFT_TRIAL_VALIDATE, opening->size, tester->connections.count,
			      ceil(share * opening->schedule.fps));
	const int result = weft_trial_judge(tester, &answers);

	opening->received = answers.received;
	if (opening->verdict == WEFT_PASSED)
		opening->verdict = answers.verdict;
	return result;
}

int weft_stateful_open(struct weft_tester *tester, struct weft_trial *trial)
{
	int result = weft_stateful_empty(tester);

	if (!result)
		result = weft_stateful_draw(tester, trial->connections);
	if (!result)
		result = weft_trial_rest(tester);
	if (!result)
		result = weft_trial_judge(tester, trial);
	if (result)
		return result;
	/* A search for a rate has no use for the number of connections that a failed trial left. */
	if (trial->verdict == WEFT_PASSED ||
	    (trial->verdict == WEFT_DEVICE_LOST && trial->schedule.patient && !trial->silent))
		return validate(tester, trial);
	return 0;
}

/*
 * Returns how long phase 1 is to take. Fewer connections than last time are opened at the same
 * rate, and more are opened in the same time.
 */
static double opening_time(const struct weft_tester *tester, unsigned count)
{
	const double share =
		count < tester->opening_count ? (double)count / tester->opening_count : 1;

	return fmax(tester->plan.opening, share * tester->opening_seconds);
}

/* The schedule of phase 1 slips where the tester cannot keep up, and the trial takes longer. */
static void note_rate(struct weft_tester *tester, const struct weft_trial *trial, unsigned attempts)
{
	const bool slipped = trial->offered_fps < SLIPPED_SHARE * trial->schedule.fps;

	if (slipped || attempts > 1 || trial->offered_fps > tester->opening_fps)
		tester->opening_fps = trial->offered_fps;
}

/*
 * A lower rate cures a loss that the rate caused, but not a full table. So the table is taken to be
 * full once a lower rate has left exactly as many connections, or has twice been of little help.
 */
int weft_stateful_fill(struct weft_tester *tester, unsigned count, struct weft_trial *trial)
{
	const double seconds = opening_time(tester, count);
	double fps = fmin(ceil(count / seconds), tester->line_fps);
	unsigned losses = 0, useless = 0;
	uint64_t before = 0, most = 0;

	for (unsigned attempts = 1;; attempts++) {
		*trial = patient_trial(WEFT_TRIAL_OPEN, tester->size, count, fps);
		/* Until some rate has passed, the one being tried is the best guess at it. */
		if (attempts > 1 && !tester->opening_count)
			tester->opening_fps = fps;
		weft_tester_expect_opening(tester, count, fps, attempts == 1);

		const int result = weft_stateful_open(tester, trial);
		if (result)
			return result;
		if (trial->verdict == WEFT_PASSED) {
			note_rate(tester, trial, attempts);
			tester->opening_seconds =
				attempts > 1 ? trial->schedule.seconds : RECOVERY * seconds;
			tester->opening_count = count;
		}

		const uint64_t held = trial->received;
		/* A slower attempt leaves fewer if it outlasts the device's timeout. */
		if (trial->verdict == WEFT_DEVICE_LOST)
			trial->received = most = RTE_MAX(most, held);
		if (trial->verdict == WEFT_PASSED || trial->verdict == WEFT_TESTER_IDLE ||
		    attempts == FILL_ATTEMPTS)
			return 0;

		double carried = trial->offered_fps;
		if (trial->verdict == WEFT_DEVICE_LOST) {
			const bool helped =
				2 * held > 3 * before || 2 * (count - held) < count - before;

			if (losses++ && (held == before || (!helped && ++useless == 2)))
				return 0;
			before = held;
			carried = carried * held / count;
		}
		fps = ceil(fmax(carried / LEAST_SLOWDOWN, fps / MOST_SLOWDOWN));
	}
}

/* Once the device has held the connections, one piece of bad luck must not end a run of hours. */
int weft_stateful_establish(struct weft_tester *tester, struct weft_trial *trial)
{
	const unsigned count = tester->settings.connections;
	unsigned attempts = tester->established ? ESTABLISH_ATTEMPTS : 1;
	int result;

	do
		result = weft_stateful_fill(tester, count, trial);
	while (!result && trial->verdict != WEFT_PASSED && --attempts);
	tester->established |= !result && trial->verdict == WEFT_PASSED;
	if (result || trial->verdict == WEFT_PASSED)
		return result;
	if (trial->verdict == WEFT_DEVICE_LOST)
		return weft_fail(
			tester->error, ENOSPC,
			"the device holds only %" PRIu64
			" of %u connections, even at %.0f a second; ask for fewer, or raise its limit or its timeout",
			trial->received, count, trial->offered_fps);
	if (trial->verdict == WEFT_TESTER_IDLE)
		return weft_fail(
			tester->error, ETIMEDOUT,
			"opening and validating %u connections takes longer than the device's timeout of %g s; raise that",
			count, tester->settings.connection_timeout);
	return weft_fail(
		tester->error, EAGAIN,
		"the tester itself fell short in opening %u connections; give it lcores that nothing else uses",
		count);
}
