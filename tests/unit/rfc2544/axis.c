/* SPDX-License-Identifier: BSD-3-Clause */
/* Every axis of a plot contains its data, and is not much wider. */
#include "device.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "rfc2544/axis.h"

#define ROUNDING 1e-9

static struct weft_axis fitted(const double *values, unsigned count, bool from_zero)
{
	struct weft_axis axis = {0};

	for (unsigned i = 0; i < count; i++)
		weft_axis_include(&axis, values[i]);
	weft_axis_fit(&axis, from_zero);
	return axis;
}

static void check_fit(const double *values, unsigned count, bool from_zero)
{
	const struct weft_axis axis = fitted(values, count, from_zero);
	double least = INFINITY, most = 0;

	for (unsigned i = 0; i < count; i++) {
		assert_between(weft_axis_share(&axis, values[i]), -ROUNDING, 1 + ROUNDING);
		least = fmin(least, values[i]);
		most = fmax(most, values[i]);
	}
	assert_int_equal(axis.logarithmic, least > 0 && most > 30 * least);
	assert_in_range(axis.steps, 2, 7);
	most = most ?: 1;
	if (!axis.logarithmic && (from_zero || most - least < most / 100)) {
		assert_true(axis.first == 0);
		least = 0;
	}

	const double bottom = weft_axis_share(&axis, least), top = weft_axis_share(&axis, most);

	/* At most one step is empty at each end, and the data fills 40% of the axis or more. */
	assert_between(bottom * axis.steps, -ROUNDING, 1 + ROUNDING);
	assert_between((1 - top) * axis.steps, -ROUNDING, 1 + ROUNDING);
	assert_between(top - bottom, 0.4, 1 + ROUNDING);
}

static void random_data_fills_its_axis(void **state)
{
	unsigned short seed[3] = {2544};

	for (unsigned round = 0; round < 100000; round++) {
		const unsigned count = 1 + nrand48(seed) % 8;
		const double lowest = 23 * erand48(seed) - 9;
		const double decades = (15 - lowest) * pow(erand48(seed), 4);
		double values[8];

		for (unsigned i = 0; i < count; i++)
			values[i] =
				nrand48(seed) % 32 ? pow(10, lowest + decades * erand48(seed)) : 0;
		check_fit(values, count, round % 2);
	}
}

/* Such values fall on ticks, where rounding errors decide. */
static void round_numbers_fill_their_axis(void **state)
{
	for (int exponent = -8; exponent <= 13; exponent++) {
		const double unit = pow(10, exponent);

		for (unsigned low = 0; low <= 100; low++)
			for (unsigned high = low; high <= 100; high++)
				check_fit((double[]){low * unit, high * unit}, 2, false);
	}
}

static void edge_cases_get_these_ticks(void **state)
{
	static const struct {
		unsigned count;
		double values[3];
		const char *labels;
	} cases[] = {
		{0, {0}, "0 0.2 0.4 0.6 0.8 1"},
		{2, {0, 0}, "0 0.2 0.4 0.6 0.8 1"},
		{1, {42}, "0 10 20 30 40 50"},
		{3, {7000, 7000, 7000}, "0 2k 4k 6k 8k"},
		{2, {995, 1000}, "0 200 400 600 800 1k"},
		{2, {100, 90}, "90 92 94 96 98 100"},
		{2, {1, 30}, "0 5 10 15 20 25 30"},
		{2, {1, 31}, "1 10 100"},
		{2, {0, 14880952}, "0 5M 10M 15M"},
		/* Values below 1e-9 count as zero, and those above 1e15 as that. */
		{2, {-5, DBL_MIN}, "0 0.2 0.4 0.6 0.8 1"},
		{1, {1e-9}, "0 2e-10 4e-10 6e-10 8e-10 1e-09"},
		{2, {DBL_MAX, INFINITY}, "0 200000G 400000G 600000G 800000G 1e+06G"},
		{2, {1e-9, DBL_MAX}, "1e-12 1e-08 0.0001 1 10k 100M 1000G 1e+07G"},
	};

	for (unsigned i = 0; i < RTE_DIM(cases); i++) {
		const struct weft_axis axis = fitted(cases[i].values, cases[i].count, false);
		char labels[512], *end = labels;

		assert_in_range(axis.steps, 2, 7);
		for (unsigned tick = 0; tick <= axis.steps; tick++)
			end += sprintf(end, " %s", weft_axis_label(&axis, tick).s);
		assert_string_equal(labels + 1, cases[i].labels);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_data_fills_its_axis),
		cmocka_unit_test(round_numbers_fill_their_axis),
		cmocka_unit_test(edge_cases_get_these_ticks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
