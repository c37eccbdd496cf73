/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding a line's command, and running it. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_common.h>

#include "cli/control.h"
#include "core/core.h"

/*
 * Users of iproute2 type these. Other abbreviations could become ambiguous as commands are added.
 */
static const struct {
	const char *alias, *word;
} aliases[] = {
	{"addr", "address"}, {"neighbour", "neighbor"}, {"neigh", "neighbor"},
	{"delete", "del"},   {"list", "show"},
};

static void resolve_alias(struct weft_args *args)
{
	for (size_t i = 0; i < RTE_DIM(aliases); i++)
		if (strcasecmp(weft_args_peek(args), aliases[i].alias) == 0)
			args->words[args->at] = aliases[i].word;
}

const struct weft_added_noun *weft_noun_find(const struct weft *weft, struct weft_args *args)
{
	resolve_alias(args);
	weft_for_each_noun(at, weft)
		if (weft_keyword_group(args, at->noun->name))
			return at;
	weft_args_unexpected(args);
	return NULL;
}

/* Returns the number of words in the verb if the line goes on with them, and otherwise -1. */
static int match_verb(const struct weft_args *args, const char *verb)
{
	unsigned at = args->at;

	for (; *verb; at++) {
		const size_t length = strcspn(verb, " ");

		if (at == args->count || strlen(args->words[at]) != length ||
		    strncasecmp(args->words[at], verb, length) != 0)
			return -1;
		verb += length + (verb[length] == ' ');
	}
	return at - args->at;
}

const struct weft_command *weft_verb_find(const struct weft_noun *noun, struct weft_args *args)
{
	const struct weft_command *found = NULL;
	int longest = -1;

	resolve_alias(args);
	for (const struct weft_command *command = noun->commands; command->run; command++) {
		const bool implied = !weft_args_more(args) && strcmp(command->verb, "show") == 0;
		const int words = implied ? 0 : match_verb(args, command->verb);

		if (words > longest) {
			longest = words;
			found = command;
		}
	}
	if (found) {
		args->at += longest;
		return found;
	}
	for (const struct weft_command *command = noun->commands; command->run; command++)
		if (args->tried_count < WEFT_MAX_KEYWORDS)
			args->tried[args->tried_count++] = command->verb;
	weft_args_unexpected(args);
	return NULL;
}

static int run_bulk(struct weft_call *call, const struct weft_command *command,
		    struct weft_args *args)
{
	WEFT_LOCKED_BULK(call->weft);
	struct weft_hold *hold = &call->weft->locks.hold;
	const atomic_bool *outer = hold->cancelled;

	hold->cancelled = &call->control->closing;
	const int status = weft_yield(call->weft, call->error) ?: command->run(call, args);
	hold->cancelled = outer;
	return status;
}

static int run(struct weft_call *call, const struct weft_command *command, struct weft_args *args)
{
	if (command->unlocked)
		return command->run(call, args);
	if (command->bulk)
		return run_bulk(call, command, args);
	if (command->concurrent)
		weft_lock_concurrent(call->weft);
	else
		weft_lock(call->weft);

	const int status = command->run(call, args);
	weft_unlock(call->weft);
	return status;
}

struct weft_invocation weft_invocation_init(struct weft_control *control, bool json, FILE *output,
					    struct weft_error *error)
{
	return (struct weft_invocation){{control->weft, control, .error = error, .json = json},
					output};
}

int weft_invoke(struct weft_invocation *invocation, struct weft_args *args)
{
	struct weft_call *call = &invocation->call;
	const struct weft_added_noun *noun = weft_noun_find(call->weft, args);
	const struct weft_command *command = noun ? weft_verb_find(noun->noun, args) : NULL;

	if (!command)
		return args->status;
	call->state = noun->state;
	call->only_dev = NULL;
	invocation->reply.style = command->style;

	const int status = run(call, command, args)
				   ?: weft_reply_finish(invocation, strstr(command->verb, "show"));
	weft_reply_reset(invocation);
	return status;
}

char *weft_call_path(struct weft_call *call, const char *name)
{
	const char *clients = weft_invocation_of(call)->folder;
	char *own = name[0] == '/' || clients ? NULL : getcwd(NULL, 0);
	const char *folder = name[0] == '/' ? NULL : clients ?: own;
	char *path;

	if (asprintf(&path, "%s%s%s", folder ?: "", folder ? "/" : "", name) < 0) {
		weft_fail_memory(call->error, "a file name");
		path = NULL;
	}
	free(own);
	return path;
}

/* Returns the descriptor. */
static int open_named(struct weft_call *call, const char *name)
{
	const bool for_client = weft_invocation_of(call)->folder;
	char *path = weft_call_path(call, name);
	struct stat file;

	if (!path)
		return -ENOMEM;

	int fd = open(for_client ? path : name,
		      O_RDONLY | O_CLOEXEC | O_NOCTTY | (for_client ? O_NONBLOCK : 0));
	if (fd < 0) {
		fd = weft_fail(call->error, errno, "cannot open %s: %m", path);
	} else if (for_client && (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))) {
		close(fd);
		fd = weft_fail(
			call->error, EINVAL,
			"%s is not a regular file; expected one, as the router opens it itself",
			path);
	}
	free(path);
	return fd;
}

struct weft_reader *weft_call_read(struct weft_call *call, const char *name)
{
	const int fd = open_named(call, name);
	struct weft_reader *reader = fd < 0 ? NULL : weft_reader_create(fd, name, call->error);

	if (reader)
		reader->weft = call->weft;
	return reader;
}
