/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/axis.h"

#include <math.h>

#define WIDEST_LINEAR_RATIO 30
#define MOST_STEPS 6
/* Results may come from any file. Within these bounds the arithmetic cannot overflow. */
#define SMALLEST 1e-9
#define LARGEST 1e15

void weft_axis_include(struct weft_axis *axis, double value)
{
	value = value < SMALLEST ? 0 : fmin(value, LARGEST);
	axis->least = axis->values++ ? fmin(axis->least, value) : value;
	axis->most = fmax(axis->most, value);
}

/* Returns the least of 1, 2 or 5 times a power of ten that is not below `rough`. */
static double round_step(double rough)
{
	const double power = pow(10, floor(log10(rough))), digit = rough / power;

	return power * (digit > 5 ? 10 : digit > 2 ? 5 : digit > 1 ? 2 : 1);
}

void weft_axis_fit(struct weft_axis *axis, bool from_zero)
{
	double low = axis->least, high = axis->most ? axis->most : 1;

	axis->logarithmic = low > 0 && high > WIDEST_LINEAR_RATIO * low;
	if (axis->logarithmic) {
		low = log10(low);
		high = log10(high);
		axis->step = ceil((high - low) / MOST_STEPS);
	} else {
		if (from_zero || high - low < high / 100)
			low = 0;
		axis->step = round_step((high - low) / MOST_STEPS);
	}
	axis->first = floor(low / axis->step) * axis->step;
	axis->steps = ceil((high - axis->first) / axis->step);
}

double weft_axis_share(const struct weft_axis *axis, double value)
{
	if (axis->logarithmic)
		value = log10(fmax(value, SMALLEST));
	return (value - axis->first) / (axis->steps * axis->step);
}

struct weft_cell weft_axis_label(const struct weft_axis *axis, unsigned tick)
{
	static const char *const prefixes[] = {"", "k", "M", "G"};
	const double place = axis->first + tick * axis->step;
	const double value = axis->logarithmic ? pow(10, place) : place;
	const unsigned thousands = fmin(3, floor(log10(fmax(value, 1)) / 3));
	struct weft_cell label;

	snprintf(label.s, sizeof(label.s), "%g%s", value / pow(1000, thousands),
		 prefixes[thousands]);
	return label;
}
