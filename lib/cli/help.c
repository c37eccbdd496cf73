/* SPDX-License-Identifier: BSD-3-Clause */
/* Help and completion, from the tables of commands. */
#include <ctype.h>
#include <string.h>

#include "cli/control.h"
#include "core/core.h"

#define PUNCTUATION " []|."

static int describe(struct weft_call *call, const struct weft_noun *noun,
		    const struct weft_command *command)
{
	if (call->json)
		return weft_reply_item(call, json_pack("{ss ss ss ss}", "noun", noun->name, "verb",
						       command->verb, "usage", command->usage,
						       "help", command->help));

	int status = weft_reply_line(call, "%s%s%s%s%s", noun->name, *command->verb ? " " : "",
				     command->verb, *command->usage ? " " : "", command->usage);
	for (const char *line = command->help; *line && !status;) {
		const int length = (int)strcspn(line, "\n");

		status = weft_reply_line(call, "    %.*s", length, line);
		line += length + (line[length] == '\n');
	}
	return status;
}

static int describe_noun(struct weft_call *call, const struct weft_noun *noun)
{
	int status = 0;

	for (const struct weft_command *c = noun->commands; c->run && !status; c++)
		status = describe(call, noun, c);
	return status;
}

static int summarize(struct weft_call *call, const struct weft_noun *noun)
{
	return weft_reply_item(call,
			       json_pack("{ss ss}", "noun", noun->name, "summary", noun->summary));
}

/* Offers the word at `text`, which ends at a blank or at a usage's punctuation. */
static int offer(struct weft_call *call, const char *text)
{
	return weft_reply_line(call, "%.*s", (int)strcspn(text, PUNCTUATION), text);
}

static const char *next_word(const char *text)
{
	text += strcspn(text, PUNCTUATION);
	return text + strspn(text, PUNCTUATION);
}

static bool is_word(const char *text, const char *word)
{
	return strcspn(text, PUNCTUATION) == strlen(word) && strncmp(text, word, strlen(word)) == 0;
}

/*
 * After a keyword, offers its values. Otherwise it offers the keywords, and a placeholder such as
 * PORT if the usage begins with one.
 */
static int complete_usage(struct weft_call *call, struct weft_args *args, const char *usage)
{
	const char *last = weft_args_more(args) ? args->words[args->count - 1] : NULL;
	const char *first = usage + strspn(usage, PUNCTUATION);
	int status = 0;

	if (!last && isupper((unsigned char)*usage))
		return offer(call, usage);
	for (const char *word = first; last && *word; word = next_word(word)) {
		const char *value = next_word(word);

		if (!is_word(word, last) || value != word + strlen(last) + 1 || value[-1] != ' ')
			continue;
		do {
			status = offer(call, value);
			value = next_word(value);
		} while (!status && value[-1] == '|' && next_word(value)[-1] != ' ');
		return status;
	}
	for (const char *word = first; *word && !status; word = next_word(word))
		if (islower((unsigned char)*word) || (word == first && !last))
			status = offer(call, word);
	return status;
}

/* Returns the rest of a verb that begins with the words given, or NULL. */
static const char *rest_of_verb(const struct weft_args *args, const char *verb)
{
	for (unsigned at = args->at; at < args->count; at++, verb = next_word(verb))
		if (!is_word(verb, args->words[at]))
			return NULL;
	return *verb ? verb : NULL;
}

static int help(struct weft_call *call, struct weft_args *args)
{
	const bool all = weft_keyword(args, "all");
	int status = 0;

	if (all || !weft_args_more(args)) {
		status = weft_args_end(args);
		weft_for_each_noun(at, call->weft)
			status = status ?: (all ? describe_noun : summarize)(call, at->noun);
		return status;
	}

	const struct weft_added_noun *found = weft_noun_find(call->weft, args);
	if (!found || !weft_args_more(args))
		return found ? describe_noun(call, found->noun) : args->status;

	const struct weft_command *command = weft_verb_find(found->noun, args);
	if (command)
		return describe(call, found->noun, command);

	/* A verb of two words may be asked about by its first. */
	bool described = false;
	for (const struct weft_command *c = found->noun->commands; c->run && !status; c++) {
		if (rest_of_verb(args, c->verb)) {
			status = describe(call, found->noun, c);
			described = true;
		}
	}
	return described ? status : args->status;
}

static int complete(struct weft_call *call, struct weft_args *args)
{
	int status = 0;

	if (!weft_args_more(args)) {
		weft_for_each_noun(at, call->weft)
			status = status ?: offer(call, at->noun->name);
		return status;
	}

	const struct weft_added_noun *found = weft_noun_find(call->weft, args);
	if (!found)
		return args->status;

	const struct weft_noun *noun = found->noun;
	const bool has_verb =
		weft_args_more(args) || (noun->commands->run && !*noun->commands->verb);
	for (const struct weft_command *c = noun->commands; c->run && !status; c++)
		if (rest_of_verb(args, c->verb))
			status = offer(call, rest_of_verb(args, c->verb));

	const struct weft_command *command = has_verb ? weft_verb_find(noun, args) : NULL;
	return command && !status ? complete_usage(call, args, command->usage) : status;
}

static const struct weft_command commands[] = {
	{"", "[all|NOUN [VERB]]", "Lists the nouns, or explains commands.", help, .unlocked = true},
	{"complete", "[WORD]...",
	 "Lists the words that may follow, for a shell's completion.\n"
	 "One in capitals stands for a kind of value.",
	 complete, .unlocked = true},
	{0},
};

const struct weft_noun weft_help_noun = {"help", "these commands", commands};
