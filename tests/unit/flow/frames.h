/* SPDX-License-Identifier: BSD-3-Clause */
/* Frames and matches from text, for the tests of keys and filters. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <weft/match.h>

#define MACS "020000000001 020000000002"
/* From 198.18.0.2 to 198.19.0.2, with DSCP 46. */
#define IP4(words, length, fragment, proto) \
	"0800 4" words "b8" length "0000" fragment "40" proto "0000 c6120002 c6130002"
/* From 2001:2::2 to 2001:2:0:1::2, with DSCP 46. */
#define IP6(length, next)                                                 \
	"86dd 6b800000" length next "40 20010002000000000000000000000002" \
	"20010002000000010000000000000002"
/* From port 1024 to port 53. */
#define UDP "0400 0035 0008 0000"
#define TCP(flags) "0400 0035 00000000 00000000 50" flags "ffff 0000 0000"

/* Two cmocka tests, whose state is NULL for the portable primitives and not NULL for AVX2. */
#define ON_BOTH_VARIANTS(test) cmocka_unit_test(test), cmocka_unit_test_prestate(test, "avx2")

static inline unsigned frame_from_hex(const char *hex, uint8_t *frame)
{
	unsigned length = 0;

	for (hex += strspn(hex, " "); *hex; hex += 2 + strspn(hex + 2, " "))
		frame[length++] = strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
	return length;
}

/* Returns the number of words left over, or a negative errno value. */
static inline int parse_line(const char *line, struct weft_match *match, struct weft_error *error)
{
	char copy[sizeof(struct weft_match_string)], *rest = copy;
	const char *words[32];
	int count = 0;

	snprintf(copy, sizeof(copy), "%s", line);
	while ((words[count] = strtok_r(rest, " ", &rest)))
		count++;

	const int used = weft_match_parse(words, count, match, error);
	return used < 0 ? used : count - used;
}

static inline struct weft_match match_of(const char *line)
{
	struct weft_match match;

	assert_int_equal(parse_line(line, &match, NULL), 0);
	return match;
}
