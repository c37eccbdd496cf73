/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding a line's command, and running it. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_common.h>

#include "cli/control.h"

#define NOUN_ADDRESS(name) &weft_##name##_noun,
const struct weft_noun *const weft_nouns[] = {WEFT_NOUNS(NOUN_ADDRESS) NULL};

/* What people who know iproute2 type. Other abbreviations would break as commands are added. */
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

const struct weft_noun *weft_noun_find(struct weft_args *args)
{
	resolve_alias(args);
	for (const struct weft_noun *const *noun = weft_nouns; *noun; noun++)
		if (weft_keyword_group(args, (*noun)->name))
			return *noun;
	weft_args_unexpected(args);
	return NULL;
}

/* How many words the verb has if the line goes on with them; otherwise -1. */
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

const struct weft_command *weft_command_find(struct weft_args *args)
{
	const struct weft_noun *noun = weft_noun_find(args);
	const struct weft_command *found = NULL;
	int longest = -1;

	if (!noun)
		return NULL;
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
		args->tried[args->tried_count++] = command->verb;
	weft_args_unexpected(args);
	return NULL;
}

/* Nothing is written under the lock, since a client may be slow to read it. */
static void hold(struct weft_call *call, bool locked)
{
	if (locked && !call->locked)
		weft_lock(call->weft);
	if (!locked && call->locked)
		weft_unlock(call->weft);
	call->locked = locked;
}

int weft_call_step(struct weft_call *call, bool unlocked, int (*step)(struct weft_call *))
{
	hold(call, !unlocked);
	const int status = step(call);
	hold(call, false);
	return status ?: weft_reply_flush(call);
}

int weft_call_run(struct weft_call *call, struct weft_args *args)
{
	const struct weft_command *command = weft_command_find(args);

	if (!command)
		return args->status;
	call->weft = call->control->weft;
	call->style = command->style;
	call->only_dev = NULL;
	call->is_list = false;
	call->items_written = 0;

	hold(call, !command->unlocked);
	int status = command->run(call, args);
	hold(call, false);

	status = status ?: weft_reply_finish(call, strstr(command->verb, "show") != NULL);
	json_decref(call->reply);
	call->reply = NULL;
	return status;
}

static int is_named(const struct weft_vlan *vlan, void *call)
{
	return weft_call_selects(call, vlan->name);
}

bool weft_call_select_dev(struct weft_call *call, struct weft_args *args)
{
	struct weft_port_info port;

	if (!weft_keyword(args, "dev"))
		return false;
	call->only_dev = weft_arg_word(args, "an interface name");
	if (weft_port_get(call->weft, call->only_dev, &port, NULL) != 0 &&
	    !weft_vlan_walk(call->weft, is_named, call))
		weft_args_fail(args, "there is no interface '%.64s'; expected a port or a VLAN",
			       call->only_dev);
	return true;
}

bool weft_call_selects(const struct weft_call *call, const char *dev)
{
	return !call->only_dev || strcmp(call->only_dev, dev) == 0;
}

char *weft_call_path(struct weft_call *call, const char *name)
{
	char *own = name[0] == '/' || call->folder ? NULL : getcwd(NULL, 0);
	const char *folder = name[0] == '/' ? NULL : call->folder ?: own;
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
	char *path = weft_call_path(call, name);
	struct stat file;

	if (!path)
		return -ENOMEM;

	int fd = open(call->folder ? path : name,
		      O_RDONLY | O_CLOEXEC | O_NOCTTY | (call->folder ? O_NONBLOCK : 0));
	if (fd < 0) {
		fd = weft_fail(call->error, errno, "cannot open %s: %m", path);
	} else if (call->folder && (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))) {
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

	return fd < 0 ? NULL : weft_reader_create(fd, name, call->error);
}
