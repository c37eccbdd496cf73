/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides whether a trial measured the device, or only the tester's own limits. */
#include <math.h>

#include "rfc2544/stateful.h"

#define ATTEMPTS 5
#define HOPELESS_SHARE 0.9
/* A loss rate stands if the tester can have changed it by no more than this. */
#define LOSS_RATE_DOUBT 0.01

static const char *const verdict_names[] = {
	[WEFT_PASSED] = "passed",
	[WEFT_DEVICE_LOST] = "device_lost",
	[WEFT_TESTER_SLOW] = "tester_slow",
	[WEFT_TESTER_UNEVEN] = "tester_uneven",
	[WEFT_TESTER_OVERRUN] = "tester_overrun",
	[WEFT_TESTER_IDLE] = "tester_idle",
};

static const char *const phase_names[] = {
	[WEFT_TRIAL_OPEN] = "opening",
	[WEFT_TRIAL_VALIDATE] = "validating",
};

static bool timed_too_few(const struct weft_trial *trial)
{
	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		const struct weft_path *path = &trial->paths[side];

		if (path->delays.discarded > path->delays.samples)
			return true;
	}
	return false;
}

static enum weft_verdict judge(const struct weft_trial *trial, double connection_timeout)
{
	const uint64_t missing = weft_trial_missing(trial);
	const uint64_t allowed = trial->tolerance * trial->sent;
	const uint64_t doubtful = RTE_MIN(missing, trial->by_sender + trial->by_receiver);
	const enum weft_verdict blame =
		trial->by_receiver > trial->by_sender ? WEFT_TESTER_OVERRUN : WEFT_TESTER_UNEVEN;

	if (trial->goal == WEFT_GOAL_OUTAGE && (trial->outage || trial->silent))
		return WEFT_DEVICE_LOST;
	if (trial->sent < trial->planned)
		return WEFT_TESTER_SLOW;
	if (trial->goal == WEFT_GOAL_DELAY && timed_too_few(trial))
		return WEFT_TESTER_OVERRUN;
	if (missing <= allowed)
		return WEFT_PASSED;
	if (connection_timeout && trial->idle >= connection_timeout)
		return WEFT_TESTER_IDLE;
	if (missing - doubtful <= allowed ||
	    (trial->goal == WEFT_GOAL_LOSS_RATE && doubtful > LOSS_RATE_DOUBT * trial->sent) ||
	    (trial->goal == WEFT_GOAL_RECOVERY && trial->tail_loss && trial->tail_in_doubt))
		return blame;
	return WEFT_DEVICE_LOST;
}

bool weft_trial_hopeless(const struct weft_trial *trial)
{
	const double behind =
		(1 - trial->offered_fps / trial->schedule.fps) * trial->schedule.seconds;

	if (trial->verdict == WEFT_TESTER_IDLE)
		return true;
	if (trial->verdict == WEFT_TESTER_OVERRUN)
		return trial->received < HOPELESS_SHARE * trial->sent;
	/* A shortfall that one stall near the end explains may well not happen again. */
	return trial->verdict == WEFT_TESTER_SLOW && behind > 2 * trial->longest_stall;
}

static int record(struct weft_tester *tester, const struct weft_trial *trial)
{
	const uint64_t missing = weft_trial_missing(trial);
	const uint64_t lost = missing - RTE_MIN(missing, trial->corrupted);

	return weft_results_add(
		tester, "trials",
		json_pack("{ss ss* so* sI sI sf sI sI sI sI sI ss sb}", "test", tester->test,
			  "phase", phase_names[trial->phase], "connections",
			  trial->connections ? json_integer(trial->connections) : NULL, "fps",
			  llround(trial->schedule.fps), "offered_fps", llround(trial->offered_fps),
			  "seconds", trial->schedule.seconds + trial->schedule.tail_seconds, "sent",
			  (json_int_t)trial->sent, "lost", (json_int_t)lost, "corrupted",
			  (json_int_t)trial->corrupted, "duplicated", (json_int_t)trial->duplicated,
			  "reordered", (json_int_t)trial->reordered, "verdict",
			  verdict_names[trial->verdict], "tester_limited",
			  weft_trial_limited(trial)));
}

static void announce(struct weft_tester *tester, const struct weft_trial *trial)
{
	const double fps = trial->schedule.fps;

	if (trial->phase == WEFT_TRIAL_TRAFFIC)
		weft_tester_announce(tester, "%.0f fps (%.4g%%) for %.3g s", fps,
				     100 * fps / tester->line_fps, trial->schedule.seconds);
	else
		weft_tester_announce(tester, "%s %u connections, %.0f a second",
				     phase_names[trial->phase], trial->connections, fps);
}

/* These are the steps of RFC 2544 section 23. */
int weft_trial_rest(struct weft_tester *tester)
{
	const int result = weft_tester_wait(tester, tester->plan.rest);

	for (unsigned side = 0; side < WEFT_SIDES; side++)
		weft_host_solicit(&tester->hosts[side]);
	return result ? result : weft_tester_wait(tester, tester->plan.learn);
}

int weft_trial_judge(struct weft_tester *tester, struct weft_trial *trial)
{
	announce(tester, trial);

	int result = weft_trial_run(tester, trial);
	/* Overload can silence a device for a while. A dead one must not yield a row of zeros. */
	if (!result && trial->silent && trial->goal != WEFT_GOAL_OUTAGE)
		result = weft_tester_probe(tester, weft_largest_size(trial->size));
	if (result)
		return result;
	trial->verdict = judge(trial, tester->settings.connection_timeout);
	return record(tester, trial);
}

static int attempt(struct weft_tester *tester, struct weft_trial *trial)
{
	struct weft_trial opening;

	announce(tester, trial);
	if (trial->phase == WEFT_TRIAL_OPEN)
		return weft_stateful_open(tester, trial);

	const int result = tester->settings.connections ? weft_stateful_establish(tester, &opening)
							: weft_trial_rest(tester);
	return result ? result : weft_trial_judge(tester, trial);
}

int weft_trial_settle(struct weft_tester *tester, struct weft_trial *trial)
{
	unsigned hopeless = 0;

	for (unsigned attempts = 1;; attempts++) {
		tester->repeating = attempts > 1;

		const int result = attempt(tester, trial);
		tester->repeating = false;
		if (result || !weft_trial_limited(trial) || trial->goal == WEFT_GOAL_OUTAGE)
			return result;
		hopeless = weft_trial_hopeless(trial) ? hopeless + 1 : 0;
		if (attempts == ATTEMPTS || hopeless == 2)
			return 0;
		/*
		 * A pass counts only if the generator caught up after its stalls, and a loss counts
		 * only if those bursts cannot have caused it. So try the other way of pacing.
		 */
		if (trial->goal != WEFT_GOAL_DELAY)
			trial->schedule.even = trial->verdict == WEFT_TESTER_UNEVEN;
	}
}
