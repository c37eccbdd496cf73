/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/progress.h"

#include <math.h>

static double useful_time(const struct weft_progress *progress)
{
	return progress->elapsed - progress->repeating;
}

void weft_progress_begin(struct weft_progress *progress, unsigned steps)
{
	progress->steps = steps;
	progress->steps_done = 0;
	progress->benchmark_began = progress->step_began = useful_time(progress);
}

double weft_progress_spent(const struct weft_progress *progress)
{
	return useful_time(progress) - progress->step_began;
}

void weft_progress_end_step(struct weft_progress *progress)
{
	progress->steps_done++;
	progress->step_began = useful_time(progress);
}

double weft_progress_left(const struct weft_progress *progress, double trial_left)
{
	const double useful = useful_time(progress), spent = weft_progress_spent(progress);
	const unsigned done = progress->steps_done;
	const double usual = done ? (progress->step_began - progress->benchmark_began) / done
				  : progress->planned_step;
	/* A step that is overdue is expected to overrun by half as much again. */
	const double expected = spent > usual ? spent + (spent - usual) / 2 : usual;
	const double steps_after = done < progress->steps ? progress->steps - done - 1 : 0;
	const double left = expected - spent +
			    steps_after * (done * usual + expected) / (done + 1) +
			    progress->planned_later;
	/* The constant keeps one unlucky trial at the start from multiplying the whole estimate. */
	const double repeats = progress->repeating / (useful + progress->planned_step / 4 + 1);

	return fmax(trial_left, left * (1 + repeats));
}
