/* SPDX-License-Identifier: BSD-3-Clause */
/* A plot's axis, fitted to its data. */
#pragma once

#include <stdbool.h>

#include "rfc2544/report.h"

/* A zeroed axis has no data yet. */
struct weft_axis {
	unsigned values;
	double least, most; /* of the data */
	bool logarithmic;
	double first, step; /* of the ticks; exponents of ten if the axis is logarithmic */
	unsigned steps;
};

void weft_axis_include(struct weft_axis *axis, double value);
/* Chooses the ticks. Data that spans more than a factor of 30 gets a logarithmic axis. */
void weft_axis_fit(struct weft_axis *axis, bool from_zero);
/* Returns the place of a value: 0 at the first tick, and 1 at the last. */
double weft_axis_share(const struct weft_axis *axis, double value);
/* `tick` is from 0 to `steps`. */
struct weft_cell weft_axis_label(const struct weft_axis *axis, unsigned tick);
