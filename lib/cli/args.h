/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The words of one line, taken from left to right.
 *
 * The first mistake is kept, and after it every function yields zeros. So a parser needs no
 * checks of its own: it takes what it expects, and asks weft_args_end() before it acts.
 */
#pragma once

#include <weft/control.h>
#include <weft/match.h>

#include "base/error.h"

#define WEFT_MAX_WORDS 768
#define WEFT_MAX_KEYWORDS 64

struct weft_args {
	const char *words[WEFT_MAX_WORDS];
	unsigned count, at;
	int status;
	struct weft_error *error;
	const char *tried[WEFT_MAX_KEYWORDS]; /* at this word: what would have been right */
	const char *taken[WEFT_MAX_KEYWORDS];
	unsigned tried_count, taken_count;
};

/* Splits `line` in place, at blanks outside quotes, and up to a '#'. */
int weft_args_split(struct weft_args *args, char *line, struct weft_error *error);
/* Starts again at the first word. */
void weft_args_rewind(struct weft_args *args);

/* Whether words are left, and all is well so far. */
bool weft_args_more(const struct weft_args *args);
/* The next word, or "". Leaves it there. */
const char *weft_args_peek(const struct weft_args *args);
/* The first mistake, which may be a word left over; or 0. */
int weft_args_end(struct weft_args *args);
/* Notes a mistake, unless there is one already. Returns the status. */
int weft_args_fail(struct weft_args *args, const char *format, ...) WEFT_PRINTF(2);
/* Fails at the next word, naming the keywords that were tried on it. */
int weft_args_unexpected(struct weft_args *args);

/* Takes the next word if it is `keyword`. To give one twice is a mistake. */
bool weft_keyword(struct weft_args *args, const char *keyword);
/* The same for a keyword that opens a group, in which all keywords may come once more. */
bool weft_keyword_group(struct weft_args *args, const char *keyword);
/* A keyword that must come next. */
void weft_expect(struct weft_args *args, const char *keyword);
/* One of `names`, which ends with NULL, must come next. Returns its index. */
unsigned weft_arg_choice(struct weft_args *args, const char *const *names);

/* `what` completes "expected ...", as in "a port name". */
const char *weft_arg_word(struct weft_args *args, const char *what);
void weft_arg_copy(struct weft_args *args, const char *what, char *buffer, size_t size);
/* Decimal, or hexadecimal after 0x. */
uint64_t weft_arg_number(struct weft_args *args, const char *what, uint64_t min, uint64_t max);
struct weft_mac weft_arg_mac(struct weft_args *args);
struct weft_ip weft_arg_ip(struct weft_args *args);
struct weft_prefix weft_arg_prefix(struct weft_args *args);
/* Up to the first word that is no part of a match, so it may take none. */
struct weft_match weft_arg_match(struct weft_args *args);

/* All the words that are left, with a space between each two. */
struct weft_rest {
	char s[WEFT_MAX_LINE + 1];
};
struct weft_rest weft_arg_rest(struct weft_args *args);

/* The candidate that `word` is most likely a typo of, or NULL. */
const char *weft_closest(const char *word, const char *const *candidates, unsigned count);

/* A word as weft_args_split() reads it back: in quotes if need be. Longer ones are cut. */
struct weft_quoted {
	char s[4096];
};

struct weft_quoted weft_quote(const char *word);
