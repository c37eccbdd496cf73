/* SPDX-License-Identifier: BSD-3-Clause */
/* The words of one line, and the ways of taking them that <weft/command.h> does not have. */
#pragma once

#include <weft/command.h>

#include "base/error.h"

#define WEFT_MAX_WORDS 768
#define WEFT_MAX_KEYWORDS 64

struct weft_args {
	const char *words[WEFT_MAX_WORDS];
	unsigned count, at;
	int status; /* the first mistake, or 0 */
	struct weft_error *error;
	const char *tried[WEFT_MAX_KEYWORDS]; /* the keywords that the next word could have been */
	const char *taken[WEFT_MAX_KEYWORDS]; /* the keywords that may not come again */
	unsigned tried_count, taken_count;
};

/* Splits `line` in place at blanks outside quotes, and ends it at a '#'. */
int weft_args_split(struct weft_args *args, char *line, struct weft_error *error);
/* Starts again at the first word. */
void weft_args_rewind(struct weft_args *args);

/* Returns the next word without taking it, or "". */
const char *weft_args_peek(const struct weft_args *args);

/* As weft_keyword(), for a keyword that opens a group in which all keywords may come again. */
bool weft_keyword_group(struct weft_args *args, const char *keyword);
/* Takes a keyword that must come next. */
void weft_expect(struct weft_args *args, const char *keyword);

/* As weft_arg_word(), into a buffer. A word that does not fit is a mistake. */
void weft_arg_copy(struct weft_args *args, const char *what, char *buffer, size_t size);

struct weft_rest {
	char s[WEFT_MAX_LINE + 1];
};

/* Takes all the words that are left, and joins them with spaces. */
struct weft_rest weft_arg_rest(struct weft_args *args);

/* Returns the candidate that `word` is most likely a typo of, or NULL. */
const char *weft_closest(const char *word, const char *const *candidates, unsigned count);
