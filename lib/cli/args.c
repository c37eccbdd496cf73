/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/args.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#define LONGEST_TYPO 32

void weft_args_rewind(struct weft_args *args)
{
	args->at = args->tried_count = args->taken_count = 0;
	args->status = 0;
}

bool weft_args_more(const struct weft_args *args)
{
	return !args->status && args->at < args->count;
}

const char *weft_args_peek(const struct weft_args *args)
{
	return weft_args_more(args) ? args->words[args->at] : "";
}

static const char *advance(struct weft_args *args)
{
	args->tried_count = 0;
	return args->words[args->at++];
}

int weft_args_fail(struct weft_args *args, const char *format, ...)
{
	char message[sizeof(args->error->message)];
	va_list values;

	if (args->status)
		return args->status;
	va_start(values, format);
	vsnprintf(message, sizeof(message), format, values);
	va_end(values);
	return args->status = weft_fail(args->error, EINVAL, "%s", message);
}

static int fail_missing(struct weft_args *args, const char *what)
{
	return weft_args_fail(args, "the line ends after '%.64s'; expected %s",
			      args->at ? args->words[args->at - 1] : "", what);
}

/* Returns the edit distance between two words. Swapping two letters counts as one edit. */
static unsigned distance(const char *a, const char *b)
{
	const size_t rows = strnlen(a, LONGEST_TYPO), columns = strnlen(b, LONGEST_TYPO);
	unsigned d[LONGEST_TYPO + 1][LONGEST_TYPO + 1];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			unsigned best = i + j;

			if (i && j)
				best = RTE_MIN(d[i - 1][j - 1] + (a[i - 1] != b[j - 1]), best);
			if (i && j)
				best = RTE_MIN(d[i - 1][j] + 1, best);
			if (i && j)
				best = RTE_MIN(d[i][j - 1] + 1, best);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = RTE_MIN(d[i - 2][j - 2] + 1, best);
			d[i][j] = best;
		}
	}
	return d[rows][columns];
}

const char *weft_closest(const char *word, const char *const *candidates, unsigned count)
{
	const size_t length = strlen(word);
	unsigned best = length > 4 ? 3 : 2;
	const char *closest = NULL;

	for (unsigned i = 0; i < count && length > 1; i++) {
		const bool shortened = strncasecmp(word, candidates[i], length) == 0;
		const unsigned edits = shortened ? 1 : distance(word, candidates[i]);

		if (edits < best) {
			best = edits;
			closest = candidates[i];
		}
	}
	return closest;
}

int weft_args_unexpected(struct weft_args *args)
{
	const char *word = weft_args_peek(args);
	const char *meant = weft_closest(word, args->tried, args->tried_count);
	char expected[320] = "the end of the line";
	size_t used = 0;

	for (unsigned i = 0; i < args->tried_count && used < sizeof(expected); i++) {
		const char *separator = i + 1 == args->tried_count ? " or " : ", ";

		used += snprintf(expected + used, sizeof(expected) - used, "%s%s",
				 i ? separator : "", args->tried[i]);
	}
	if (!weft_args_more(args))
		return fail_missing(args, expected);
	if (meant)
		return weft_args_fail(args,
				      "unknown word '%.64s' (did you mean '%s'?); expected %s",
				      word, meant, expected);
	return weft_args_fail(args, "unexpected '%.64s'; expected %s", word, expected);
}

int weft_args_end(struct weft_args *args)
{
	return weft_args_more(args) ? weft_args_unexpected(args) : args->status;
}

static bool is_listed(const char *word, const char *const *list, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (list[i] == word || (list[i][0] == word[0] && strcmp(list[i], word) == 0))
			return true;
	return false;
}

static bool take(struct weft_args *args, const char *keyword)
{
	const char *word = weft_args_peek(args);

	if (tolower((unsigned char)word[0]) == keyword[0] && strcasecmp(word, keyword) == 0) {
		advance(args);
		return true;
	}
	if (args->tried_count < WEFT_MAX_KEYWORDS &&
	    !is_listed(keyword, args->tried, args->tried_count))
		args->tried[args->tried_count++] = keyword;
	return false;
}

bool weft_keyword(struct weft_args *args, const char *keyword)
{
	if (!take(args, keyword))
		return false;
	if (is_listed(keyword, args->taken, args->taken_count))
		weft_args_fail(args, "'%s' is given twice; expected it once", keyword);
	else if (args->taken_count < WEFT_MAX_KEYWORDS)
		args->taken[args->taken_count++] = keyword;
	return true;
}

bool weft_keyword_group(struct weft_args *args, const char *keyword)
{
	if (!take(args, keyword))
		return false;
	args->taken_count = 0;
	return true;
}

void weft_expect(struct weft_args *args, const char *keyword)
{
	if (!take(args, keyword))
		weft_args_unexpected(args);
}

unsigned weft_arg_choice(struct weft_args *args, const char *const *names)
{
	for (unsigned i = 0; names[i]; i++)
		if (take(args, names[i]))
			return i;
	weft_args_unexpected(args);
	return 0;
}

const char *weft_arg_word(struct weft_args *args, const char *what)
{
	if (weft_args_more(args))
		return advance(args);
	fail_missing(args, what);
	return "";
}

void weft_arg_copy(struct weft_args *args, const char *what, char *buffer, size_t size)
{
	const char *word = weft_arg_word(args, what);
	const size_t length = strlen(word);

	if (length < size)
		memcpy(buffer, word, length + 1);
	else
		weft_args_fail(args, "'%.64s' is too long; expected %s of at most %zu bytes", word,
			       what, size - 1);
}

uint64_t weft_arg_number(struct weft_args *args, const char *what, uint64_t min, uint64_t max)
{
	const char *word = weft_arg_word(args, what);
	char *end;

	errno = 0;
	const uint64_t value = strtoull(word, &end, strncasecmp(word, "0x", 2) == 0 ? 16 : 10);
	if (isdigit((unsigned char)word[0]) && !*end && !errno && value >= min && value <= max)
		return value;
	weft_args_fail(args,
		       "'%.64s' is not %s; expected a whole number from %" PRIu64 " to %" PRIu64,
		       word, what, min, max);
	return 0;
}

struct weft_mac weft_arg_mac(struct weft_args *args)
{
	const char *word = weft_arg_word(args, "a MAC address");
	struct weft_mac mac = {0};

	args->status = args->status ?: weft_mac_parse(word, &mac, args->error);
	return mac;
}

struct weft_ip weft_arg_ip(struct weft_args *args)
{
	const char *word = weft_arg_word(args, "an IP address");
	struct weft_ip ip = {0};

	args->status = args->status ?: weft_ip_parse(word, &ip, args->error);
	return ip;
}

struct weft_prefix weft_arg_prefix(struct weft_args *args)
{
	const char *word = weft_arg_word(args, "a prefix");
	struct weft_prefix prefix = {0};

	args->status = args->status ?: weft_prefix_parse(word, &prefix, args->error);
	return prefix;
}

struct weft_match weft_arg_match(struct weft_args *args)
{
	static const char *const fields[] = {"src",   "dst",	   "proto",	"sport",
					     "dport", "dscp",	   "vlan",	"ip4",
					     "ip6",   "icmp-type", "tcp-flags", "fragment"};
	struct weft_match match = {0};
	const int used = args->status
				 ?: weft_match_parse(args->words + args->at, args->count - args->at,
						     &match, args->error);

	if (used < 0) {
		args->status = used;
		return (struct weft_match){0};
	}
	args->at += used;
	memcpy(args->tried, fields, sizeof(fields));
	args->tried_count = RTE_DIM(fields);
	return match;
}

struct weft_rest weft_arg_rest(struct weft_args *args)
{
	struct weft_rest rest = {""};

	for (size_t used = 0; weft_args_more(args) && used < sizeof(rest.s);)
		used += snprintf(rest.s + used, sizeof(rest.s) - used, "%s%s", used ? " " : "",
				 advance(args));
	return rest;
}
