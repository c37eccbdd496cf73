/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

struct unit {
	const char *name;
	uint64_t size;
};

/* Of equal units, the first is the one written. tc's "mbps" means megabytes, so it is refused. */
static const struct {
	const char *what;
	struct unit units[8];
} dimensions[] = {
	[WEFT_BITS_PER_SECOND] = {"a rate in bit, kbit, mbit or gbit, such as 100mbit",
				  {{"tbit", 1000000000000},
				   {"gbit", 1000000000},
				   {"mbit", 1000000},
				   {"kbit", 1000},
				   {"bit", 1}}},
	[WEFT_MICROSECONDS] = {"a time in us, ms or s, such as 5ms",
			       {{"s", 1000000}, {"ms", 1000}, {"us", 1}}},
	[WEFT_WAIT] = {"a time in seconds or ms, such as 0.2 or 200ms",
		       {{"s", 1000000}, {"", 1000000}, {"ms", 1000}, {"us", 1}}},
	[WEFT_BYTES] = {"a size in bytes, k or m, such as 64k",
			{{"m", 1 << 20},
			 {"mb", 1 << 20},
			 {"k", 1 << 10},
			 {"kb", 1 << 10},
			 {"", 1},
			 {"b", 1}}},
};

/* Reads digits with an optional fraction, whatever the locale. Returns what follows them. */
static const char *read_decimal(const char *text, long double *value)
{
	long double scale = 1;

	for (*value = 0; isdigit((unsigned char)*text); text++)
		*value = *value * 10 + (*text - '0');
	if (*text == '.')
		while (isdigit((unsigned char)*++text))
			*value += (*text - '0') / (scale *= 10);
	return text;
}

uint64_t weft_arg_quantity(struct weft_args *args, enum weft_dimension dimension, uint64_t max)
{
	const char *what = dimensions[dimension].what, *word = weft_arg_word(args, what);
	const struct unit *unit = dimensions[dimension].units;
	long double value;

	if (args->status)
		return 0;

	const char *suffix = read_decimal(word, &value);
	while (unit->name && strcasecmp(unit->name, suffix) != 0)
		unit++;
	if (!unit->name || suffix == word) {
		weft_args_fail(args, "expected %s, not '%s'", what, word);
		return 0;
	}
	value = value * unit->size + 0.5;
	if (value >= 1 && value < max + 1.0L)
		return value;
	weft_args_fail(args, "'%s' is not%s%s", word, weft_quantity_option("from", dimension, 1).s,
		       weft_quantity_option("to", dimension, max).s);
	return 0;
}

struct weft_option weft_quantity_option(const char *keyword, enum weft_dimension dimension,
					uint64_t value)
{
	const struct unit *unit = dimensions[dimension].units;
	struct weft_option option = {""};

	while (value % unit->size)
		unit++;
	if (value)
		snprintf(option.s, sizeof(option.s), " %s %" PRIu64 "%s", keyword,
			 value / unit->size, unit->name);
	return option;
}

struct weft_option weft_number_option(const char *keyword, uint32_t value)
{
	struct weft_option option = {""};

	if (value)
		snprintf(option.s, sizeof(option.s), " %s %" PRIu32, keyword, value);
	return option;
}

struct weft_time_text weft_time_text(uint64_t ns, unsigned decimals)
{
	const time_t seconds = (time_t)(ns / 1000000000);
	struct weft_time_text text;
	struct tm parts;
	char *end = text.s + strftime(text.s, sizeof(text.s), "%FT%T.", gmtime_r(&seconds, &parts));

	sprintf(end, "%09u", (unsigned)(ns % 1000000000));
	memcpy(end + decimals, "Z", 2);
	return text;
}
