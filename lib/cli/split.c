/* SPDX-License-Identifier: BSD-3-Clause */
/* Splitting a line into words, and quoting a word so that it stays one. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include "cli/args.h"

/* Text copied from a web page has no-break spaces, and joined files have byte-order marks. */
static size_t blank_length(const char *at)
{
	const unsigned char *c = (const unsigned char *)at;

	if (c[0] == ' ' || (c[0] >= '\t' && c[0] <= '\r'))
		return 1;
	if (c[0] == 0xc2 && c[1] == 0xa0)
		return 2;
	return c[0] == 0xef && c[1] == 0xbb && c[2] == 0xbf ? 3 : 0;
}

static bool is_control(unsigned char c)
{
	return c < ' ' || c == 0x7f;
}

/* `*from` is just past a backslash in double quotes. */
static char unescape(char **from)
{
	char *at = *from;

	if (at[0] == '"' || at[0] == '\\')
		return *(*from)++;
	if (at[0] == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]) &&
	    (at[1] != '0' || at[2] != '0')) {
		*from += 3;
		return (char)strtol((char[]){at[1], at[2], 0}, NULL, 16);
	}
	return '\\';
}

/* Ends the word at `from` with a NUL. Returns the rest of the line, which may be empty. */
static char *cut_word(struct weft_args *args, char *from)
{
	/* Blanks, quotes and '#' all come before '(', so these characters stay as they are. */
	while (*from >= '(' && *from <= '~')
		from++;

	char *to = from;
	char quote = 0;

	while (*from && (quote || (*from != '#' && !blank_length(from)))) {
		const char c = *from++;

		if (is_control(c) && c != '\t')
			weft_args_fail(args,
				       "the line holds the control character 0x%02x; expected text",
				       c);
		else if (c == quote)
			quote = 0;
		else if (!quote && (c == '"' || c == '\''))
			quote = c;
		else
			*to++ = c == '\\' && quote == '"' ? unescape(&from) : c;
	}
	if (quote)
		weft_args_fail(args, "a quotation is not closed; expected another %c", quote);
	if (*from == '#')
		*from = 0;
	from += blank_length(from);
	*to = 0;
	return from;
}

int weft_args_split(struct weft_args *args, char *line, struct weft_error *error)
{
	args->error = error;
	args->count = 0;
	weft_args_rewind(args);
	while (*line && *line != '#' && !args->status) {
		const size_t blank = blank_length(line);

		if (blank) {
			line += blank;
		} else if (args->count == WEFT_MAX_WORDS) {
			weft_args_fail(args, "the line has too many words; expected at most %d",
				       WEFT_MAX_WORDS);
		} else {
			args->words[args->count++] = line;
			line = cut_word(args, line);
		}
	}
	return args->status;
}

struct weft_quoted weft_quote(const char *word)
{
	struct weft_quoted quoted;
	bool plain = *word;
	char *to = quoted.s;

	for (const char *c = word; *c; c++)
		plain &= !is_control(*c) && !blank_length(c) && !strchr("\"'#", *c);
	if (plain) {
		rte_strscpy(quoted.s, word, sizeof(quoted.s));
		return quoted;
	}
	*to++ = '"';
	for (; *word && to < quoted.s + sizeof(quoted.s) - sizeof("\\x00\""); word++) {
		if (is_control(*word))
			to += sprintf(to, "\\x%02x", *word);
		else
			to += sprintf(to, "%s%c", strchr("\"\\", *word) ? "\\" : "", *word);
	}
	memcpy(to, "\"", 2);
	return quoted;
}
