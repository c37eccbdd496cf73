/* SPDX-License-Identifier: BSD-3-Clause */
/* One trial: offer a load, let the device drain, count, and decide whose result it is. */
#pragma once

#include "rfc2544/receiver.h"
#include "rfc2544/tester.h"

/* What a trial is to measure. This decides which of the tester's own faults make it void. */
enum weft_goal {
	WEFT_GOAL_THRESHOLD, /* whether more than `tolerance` is lost */
	WEFT_GOAL_DELAY,
	WEFT_GOAL_LOSS_RATE,
	WEFT_GOAL_RECOVERY, /* when, in the schedule's tail, the losses end */
	WEFT_GOAL_OUTAGE, /* resets the device, and ends once it forwards again */
};

enum weft_verdict {
	WEFT_PASSED,
	WEFT_DEVICE_LOST,
	/* The rest say nothing of the device. */
	WEFT_TESTER_SLOW,
	WEFT_TESTER_UNEVEN,
	WEFT_TESTER_OVERRUN,
};

struct weft_trial {
	enum weft_goal goal;
	unsigned size;
	struct weft_schedule schedule;
	double tolerance;

	/* The outcome. Counts are over all directions; arrays are by the side that sent. */
	enum weft_verdict verdict;
	double offered_fps;
	uint64_t planned, sent, received, duplicated, reordered, corrupted;
	uint64_t by_sender, by_receiver; /* missing frames that may be the tester's fault */
	struct weft_path {
		uint64_t sent, received, corrupted, returned;
		struct weft_delays delays;
	} paths[WEFT_SIDES];
	bool silent; /* a direction carried nothing, or had stopped by the end */
	double tail_loss; /* seconds into the tail at which the last missing frame was sent */
	bool tail_in_doubt;
	double outage; /* the longest silence, if it was a loss of service; else 0 */
	double longest_stall; /* of the tester */
};

static inline bool weft_trial_limited(const struct weft_trial *trial)
{
	return trial->verdict > WEFT_DEVICE_LOST;
}

static inline uint64_t weft_trial_missing(const struct weft_trial *trial)
{
	return trial->sent - trial->received;
}

/* trial.c: fills in all of the outcome except the verdict. */
int weft_trial_run(struct weft_tester *tester, struct weft_trial *trial);

/* judge.c: runs, judges and records a trial, and tries again where the tester fell short. */
int weft_trial_settle(struct weft_tester *tester, struct weft_trial *trial);
/* Returns whether the tester fell so far short that trying again is of no use. */
bool weft_trial_hopeless(const struct weft_trial *trial);
