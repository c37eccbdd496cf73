/* SPDX-License-Identifier: BSD-3-Clause */
/* Rates, times and sizes with their units, spelt as for tc. */
#pragma once

#include "cli/args.h"

#define WEFT_MOST_RATE UINT64_C(1000000000000)

enum weft_dimension {
	WEFT_BITS_PER_SECOND,
	WEFT_MICROSECONDS,
	WEFT_BYTES,
	WEFT_WAIT, /* It is in microseconds too, but a bare number means seconds, as for ping. */
};

/* Takes a quantity from 1 to `max`, such as 2.5gbit, 5ms or 64k. */
uint64_t weft_arg_quantity(struct weft_args *args, enum weft_dimension dimension, uint64_t max);

/* Holds " KEYWORD QUANTITY", in the largest unit that keeps it exact, or "" for a value of 0. */
struct weft_option {
	char s[64];
};

struct weft_option weft_quantity_option(const char *keyword, enum weft_dimension dimension,
					uint64_t value);
struct weft_option weft_number_option(const char *keyword, uint32_t value);

struct weft_time_text {
	char s[40];
};

/* Spells a time since 1970 as RFC 3339 does, in UTC, with 1 to 9 decimals of a second. */
struct weft_time_text weft_time_text(uint64_t ns, unsigned decimals);
