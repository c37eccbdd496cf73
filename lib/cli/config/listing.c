/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/config/listing.h"

#include <ctype.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum {
	MANY_LINES = 100000,
};

int weft_noun_config(struct weft_call *call, const struct weft_added_noun *noun)
{
	call->state = noun->state;
	if (noun->noun->config_bulk)
		return noun->noun->config(call);

	WEFT_LOCKED(call->weft);
	return noun->noun->config(call);
}

const struct weft_added_noun *weft_noun_named(const struct weft *weft, const char *name)
{
	weft_for_each_noun(at, weft)
		if (strcmp(at->noun->name, name) == 0)
			return at;
	return NULL;
}

static int write_noun(struct weft_invocation *answer, const struct weft_added_noun *noun)
{
	struct weft *weft = answer->call.weft;
	WEFT_LOCKED_BULK(weft);

	answer->reply.style = WEFT_AS_LINES;

	int status = weft_noun_config(&answer->call, noun);
	WEFT_PAUSED(weft);

	status = status ?: weft_reply_finish(answer, true);
	weft_reply_reset(answer);
	return status;
}

/* The text of the Nth noun of `weft` ends at ends[N]. */
static int cut_lines(struct weft_call *call, const struct weft *weft, const long *ends,
		     struct weft_listing *listing)
{
	WEFT_PAUSED(call->weft);
	char *at = listing->text;
	size_t count = 0;

	for (const char *end = at; (end = strchr(end, '\n')); end++)
		count++;
	/* The text was copied as it grew, and malloc() would keep the old copies resident. */
	if (count >= MANY_LINES)
		malloc_trim(0);
	listing->lines = calloc(count + 1, sizeof(*listing->lines));
	if (!listing->lines)
		return weft_fail_memory(call->error, "a configuration");
	for (unsigned n = 0; n < weft->modules.noun_count; n++) {
		const struct weft_added_noun *noun =
			weft_noun_named(call->weft, weft->modules.nouns[n].noun->name);

		while (at < listing->text + ends[n] && listing->count < count) {
			listing->lines[listing->count++] = (struct weft_config_line){at, noun};
			strsep(&at, "\n");
		}
	}
	return 0;
}

int weft_listing_make(struct weft_call *call, struct weft *weft, const char *only,
		      struct weft_listing *listing)
{
	long ends[WEFT_MAX_NOUNS] = {0};
	size_t size;
	int status = 0;

	*listing = (struct weft_listing){0};

	struct weft_invocation answer = weft_invocation_init(
		call->control, false, open_memstream(&listing->text, &size), call->error);
	if (!answer.output)
		return weft_fail_memory(call->error, "a configuration");
	answer.call.weft = weft;
	weft_for_each_noun(at, weft) {
		if (status || !at->noun->config || (only && strcmp(only, at->noun->name) != 0))
			continue;
		status = write_noun(&answer, at);
		ends[at - weft->modules.nouns] = ftell(answer.output);
	}
	if ((fclose(answer.output) != 0 || !listing->text) && !status)
		status = weft_fail_memory(call->error, "a configuration");
	status = status ?: cut_lines(call, weft, ends, listing);
	if (status)
		weft_listing_free(listing);
	return status;
}

void weft_listing_free(struct weft_listing *listing)
{
	free(listing->text);
	free(listing->lines);
	*listing = (struct weft_listing){0};
}

static bool is_word(const char *word, const char *text, size_t length)
{
	return strncmp(word, text, length) == 0 && !word[length];
}

static bool match_form(const char *form, struct weft_parsed_line *parsed)
{
	struct weft_args *args = &parsed->args;
	unsigned at = 1;

	args->at = 1;
	parsed->name = parsed->dev = parsed->master = NULL;
	for (; *form; at++) {
		const size_t length = strcspn(form, " ");
		const bool is_keyword = !isupper((unsigned char)*form);

		if (at >= args->count || (is_keyword && !is_word(args->words[at], form, length)))
			return false;
		args->at += is_keyword && args->at == at;
		if (is_word("NAME", form, length))
			parsed->name = args->words[at];
		else if (is_word("DEV", form, length))
			parsed->dev = args->words[at];
		form += length + (form[length] == ' ');
	}
	parsed->form_end = at;
	while (at + 1 < args->count && strcmp(args->words[at], "master") != 0)
		at++;
	if (at + 1 < args->count)
		parsed->master = args->words[at + 1];
	return true;
}

int weft_line_parse(struct weft_config_line *line, struct weft_parsed_line *parsed,
		    struct weft_error *error)
{
	const struct weft_noun *noun = line->noun->noun;
	const bool fits = memccpy(parsed->words, line->text, 0, sizeof(parsed->words));

	if (fits && weft_args_split(&parsed->args, parsed->words, error) != 0)
		return parsed->args.status;
	for (const struct weft_setting *at = noun->settings; fits && at && at->form; at++) {
		if (match_form(at->form, parsed)) {
			line->setting = at;
			line->creates = parsed->name;
			return 0;
		}
	}
	return weft_fail(error, EOPNOTSUPP,
			 "`config apply` cannot change '%.200s'; use the `%s` commands, or restart",
			 line->text, noun->name);
}
