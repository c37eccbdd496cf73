/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A trial offers a load, lets the device drain, and counts the frames. It is then judged, since a
 * loss may be the tester's fault.
 */
#pragma once

#include "rfc2544/receiver.h"
#include "rfc2544/tester.h"

/* The goal is what a trial measures. It decides which of the tester's own faults void the trial. */
enum weft_goal {
	WEFT_GOAL_THRESHOLD, /* The trial shows whether more than `tolerance` is lost. */
	WEFT_GOAL_DELAY,
	WEFT_GOAL_LOSS_RATE,
	WEFT_GOAL_RECOVERY, /* The trial shows when losses end after the load is halved. */
	WEFT_GOAL_OUTAGE, /* The trial resets the device, and ends once it forwards again. */
};

enum weft_verdict {
	WEFT_PASSED,
	WEFT_DEVICE_LOST,
	/* The rest say nothing of the device. */
	WEFT_TESTER_SLOW,
	WEFT_TESTER_UNEVEN,
	WEFT_TESTER_OVERRUN,
	WEFT_TESTER_IDLE, /* The tester left connections idle for as long as the device's timeout.
			   */
};

struct weft_trial {
	enum weft_goal goal;
	unsigned size;
	struct weft_schedule schedule;
	double tolerance;
	enum weft_trial_phase phase;
	unsigned connections; /* Phase 1 opens this many, or the validation answers them. */

	/*
	 * The rest is the outcome. Counts cover both directions, and arrays go by the sending side.
	 */
	enum weft_verdict verdict;
	double offered_fps;
	uint64_t planned, sent, received, duplicated, reordered, corrupted;
	uint64_t by_sender, by_receiver; /* These missing frames may be the tester's own fault. */
	struct weft_path {
		uint64_t sent, received, corrupted, returned;
		struct weft_delays delays;
	} paths[WEFT_SIDES];
	bool silent; /* One direction carried nothing, or had stopped by the end. */
	/* The last missing frame was sent this many seconds after the load was halved. */
	double tail_loss;
	bool tail_in_doubt;
	double outage; /* This is the longest silence if that was a loss of service, or else 0. */
	double longest_stall; /* The tester itself stalled for at most this long. */
	double idle; /* A connection went without a frame for at most this long. */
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

/* judge.c: lets the device rest, and sends the learning frames. */
int weft_trial_rest(struct weft_tester *tester);
/* Runs, judges and records a trial. */
int weft_trial_judge(struct weft_tester *tester, struct weft_trial *trial);
/* Prepares the device and does the same, and tries again where the tester fell short. */
int weft_trial_settle(struct weft_tester *tester, struct weft_trial *trial);
/* Returns whether the tester fell so far short that trying again is of no use. */
bool weft_trial_hopeless(const struct weft_trial *trial);
