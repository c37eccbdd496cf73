/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions fit a plot's axis to its data. */
#pragma once

#include <stdbool.h>

#include "rfc2544/report.h"

/* A zeroed axis has no data yet. */
struct weft_axis {
	unsigned values;
	double least, most; /* These are the extremes of the data. */
	bool logarithmic;
	/* These place the ticks. On a logarithmic axis they are exponents of ten. */
	double first, step;
	unsigned steps;
};

void weft_axis_include(struct weft_axis *axis, double value);
/* Chooses the ticks. Data that spans more than a factor of 30 gets a logarithmic axis. */
void weft_axis_fit(struct weft_axis *axis, bool from_zero);
/* Returns the place of a value: 0 at the first tick, and 1 at the last. */
double weft_axis_share(const struct weft_axis *axis, double value);
/* `tick` is from 0 to `steps`. */
struct weft_cell weft_axis_label(const struct weft_axis *axis, unsigned tick);
