/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The estimate of the time left. A step is one benchmark at one frame size. The plan of each step
 * is corrected by how long the same benchmark took at other sizes, and by the share of the run that
 * has gone into repeating trials. All times are seconds.
 */
#pragma once

struct weft_progress {
	double elapsed; /* This is the time since the run began. */
	double repeating; /* This part of `elapsed` was spent on repeated trials. */

	double planned_later; /* This is planned for the benchmarks after the current one. */
	double planned_step; /* This is planned for each step of the current benchmark. */
	unsigned steps_done, steps; /* These count the steps of the current benchmark. */
	double benchmark_began, step_began; /* These times leave out repeated trials. */
};

/* Begins a benchmark of `steps` steps. */
void weft_progress_begin(struct weft_progress *progress, unsigned steps);
/* Returns how long the current step has taken so far, without repeated trials. */
double weft_progress_spent(const struct weft_progress *progress);
void weft_progress_end_step(struct weft_progress *progress);
/* `trial_left` is what remains of the trial under way. */
double weft_progress_left(const struct weft_progress *progress, double trial_left);
