/* SPDX-License-Identifier: BSD-3-Clause */
/* A tester holds the state of one run. Functions that take it leave their message in `error`. */
#pragma once

#include <math.h>

#include <jansson.h>

#include "rfc2544/connections.h"
#include "rfc2544/host.h"
#include "rfc2544/progress.h"

/* This rises when a field of the results changes its meaning. New fields do not raise it. */
#define WEFT_RESULTS_VERSION 1
/* These tests count new connections, so each of their trials needs an empty table. */
#define WEFT_CONNECTION_TESTS (WEFT_RFC2544_CONNECTION_RATE | WEFT_RFC2544_CAPACITY)

/* These times, in seconds, and these repeat counts follow from the duration of a trial. */
struct weft_plan {
	double search, latency, burst; /* These are the lengths of each kind of trial. */
	/* The first two waits precede a trial, and `linger` follows a lossless one. */
	double rest, learn, linger;
	double steady; /* Traffic flows this long before and after a reset. */
	double opening; /* Phase 1 takes at least this long where its rate is not under test. */
	unsigned throughput_repeats, latency_repeats, burst_repeats, recovery_repeats;
};

/* This is what the search for the capacity expects. Only the estimate of the time left uses it. */
struct weft_outlook {
	unsigned searches; /* This many have begun. It is 0 in every other benchmark. */
	bool overfills; /* The count under way is expected to fail. */
	double passes, failures; /* This many counts are expected to follow it. */
	bool doubling; /* No count has failed yet, so the three above say nothing. */
};

struct weft_tester {
	struct weft_rfc2544_config settings; /* The defaults are filled in. */
	struct weft_plan plan;
	struct weft_rig *rig;
	struct weft_host hosts[WEFT_SIDES];
	struct weft_error *error;
	json_t *results;
	uint32_t tag; /* The latest trial has this tag in its signature. */
	struct weft_connections connections;
	bool translated; /* The device is a NAT. */
	bool established; /* The device has once held all the connections of the settings. */
	/* Phase 1 has lately needed this long to pass, with this many connections. */
	double opening_seconds;
	unsigned opening_count;
	double opening_fps; /* Phase 1 is thought to pass at this rate, for the time left. */

	/* These describe the benchmark under way. */
	unsigned benchmark; /* This is the number of its bit in enum weft_rfc2544_test. */
	const char *test;
	unsigned size;
	double line_fps;
	double *throughput; /* This is the throughput found for this size. */

	char activity[96];
	struct weft_progress progress;
	struct weft_outlook outlook;
	uint64_t ticked_at, reported_at, trial_ends_at;
	uint64_t trial_began_at, trial_ended_at; /* These are of the latest trial that is over. */
	bool repeating; /* The trial under way repeats one in which the tester fell short. */
};

static inline unsigned weft_directions(const struct weft_rfc2544_config *settings)
{
	return settings->one_way ? 1 : 2;
}

static inline bool weft_side_sends(const struct weft_rfc2544_config *settings,
				   enum weft_trial_phase phase, unsigned side)
{
	if (phase == WEFT_TRIAL_TRAFFIC)
		return side < weft_directions(settings);
	return side == (phase == WEFT_TRIAL_OPEN ? WEFT_LEFT : WEFT_RIGHT);
}

static inline uint64_t weft_tester_now(const struct weft_tester *tester)
{
	return tester->rig->now(tester->rig);
}

/* In these two NAN, for what was not measured, becomes null. */
static inline json_t *weft_json_real(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static inline json_t *weft_json_whole(double value)
{
	return isfinite(value) ? json_integer(llround(value)) : json_null();
}

/* settings.c */
int weft_settings_complete(const struct weft_rfc2544_config *config,
			   struct weft_rfc2544_config *settings, struct weft_error *error);
struct weft_plan weft_settings_plan(const struct weft_rfc2544_config *settings);

/* run.c */
/* Does the work of weft_rfc2544_run() on any rig. The settings must have their defaults. */
int weft_tester_run(const struct weft_rfc2544_config *settings, struct weft_rig *rig,
		    char **results, struct weft_error *error);
/* Names the present step of the activity, for the progress reports. */
WEFT_PRINTF(2) void weft_tester_announce(struct weft_tester *tester, const char *format, ...);
/* Plans the time left anew, before an attempt to open `count` connections at `fps`. */
void weft_tester_expect_opening(struct weft_tester *tester, unsigned count, double fps,
				bool first_attempt);
/* Reports progress when that is due. Fails with -EINTR if the user wants to stop. */
int weft_tester_tick(struct weft_tester *tester, uint64_t now);

/* results.c */
/* Begins the results, with the settings. */
int weft_results_begin(struct weft_tester *tester, const char *line_rate_source);
/* Adds a row for the current size to a section. Takes `row`, which may be NULL. */
int weft_results_add(struct weft_tester *tester, const char *section, json_t *row);
int weft_results_load(const char *text, json_t **results, struct weft_error *error);

/* connect.c */
/* Waits for the links, and for the device's addresses. */
int weft_tester_connect(struct weft_tester *tester);
/* Fails, naming the cause, unless frames of this size get through in every direction. */
int weft_tester_probe(struct weft_tester *tester, unsigned size);
/* Fails unless a stateful device refuses the answers of the probe once its table is emptied. */
int weft_tester_probe_state(struct weft_tester *tester);
/* Answers ARP and ND, and discards all else. */
int weft_tester_wait(struct weft_tester *tester, double seconds);

/* benchmarks.c: each measures at `size`, and records what it has even if it then fails. */
int weft_measure_throughput(struct weft_tester *tester);
int weft_measure_latency(struct weft_tester *tester);
int weft_measure_loss(struct weft_tester *tester);
int weft_measure_back_to_back(struct weft_tester *tester);
int weft_measure_recovery(struct weft_tester *tester);
int weft_measure_reset(struct weft_tester *tester);

/* rfc9693.c: these do likewise. */
int weft_measure_connection_rate(struct weft_tester *tester);
int weft_measure_capacity(struct weft_tester *tester);
