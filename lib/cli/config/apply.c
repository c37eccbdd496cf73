/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A pass makes the changes of one diff. The engine is then listed again, because a command may
 * change more than its own line, and a line may have had to wait for another to go.
 */
#include "cli/config/apply.h"

#include <stdlib.h>

#include "cli/config/candidate.h"

enum {
	MOST_PASSES = 6,
};

struct weft_lines {
	struct weft_config_line *next;
	struct weft_error *error;
	struct weft_parsed_line parsed;
};

struct change {
	struct weft_invocation invocation; /* It discards the answers. */
	struct weft_diff *diff;
	struct weft_error error;
	struct weft_error failure; /* This is the first of the pass, or one that ended it. */
	const struct weft_config_line *culprit; /* This wanted line has failed. It may be NULL. */
	bool ended;
	bool best_effort; /* A line that fails does not keep the others from being set. */
	struct weft_parsed_line parsed;
};

struct weft_args *weft_lines_next(struct weft_lines *lines)
{
	struct weft_config_line *line = lines->next;

	if (!line)
		return NULL;
	lines->next = line->next_in_list;
	weft_line_parse(line, &lines->parsed, lines->error); /* The diff has parsed it before. */
	return &lines->parsed.args;
}

static void begin_change(struct change *change, struct weft_call *call, struct weft_diff *diff)
{
	*change = (struct change){weft_invocation_init(call->control, false, NULL, &change->error),
				  diff};
}

static int run(struct change *change, const struct weft_config_line *line,
	       int (*function)(struct weft_call *, struct weft_args *), bool bulk)
{
	struct weft_call *call = &change->invocation.call;

	weft_yield(call->weft, NULL);
	call->state = line->noun->state;
	if (!bulk)
		weft_lock(call->weft);

	const int status = function(call, &change->parsed.args);
	if (!bulk)
		weft_unlock(call->weft);
	weft_reply_reset(&change->invocation);
	return status;
}

/* Keeps the first failure of a pass, of which the later ones may be mere results. */
static void fail(struct change *change, const struct weft_config_line *culprit, bool ends)
{
	if (!change->failure.code) {
		change->failure = change->error;
		change->culprit = culprit;
	}
	change->ended |= ends && !change->best_effort;
}

/*
 * The candidate has accepted every line, so a refusal usually means that something old is still in
 * the way. A device's own refusals are final.
 */
static bool may_pass_later(const struct change *change, const struct weft_config_line *line,
			   int status)
{
	if (status == -EEXIST || status == -EBUSY || status == -ENOSPC)
		return true;
	return !weft_hooks_of(line->setting)->opens_device &&
	       (status == -EINVAL || status == -ERANGE || change->failure.code);
}

static int set_line(struct change *change, struct weft_config_line *line)
{
	struct weft_args *args = &change->parsed.args;

	if (weft_line_parse(line, &change->parsed, &change->error))
		return change->error.code;
	if (line->other && line->setting->change)
		return run(change, line, line->setting->change, line->setting->bulk);
	args->at = 1;

	const struct weft_command *command = weft_verb_find(line->noun->noun, args);
	return command ? run(change, line, command->run, command->bulk) : args->status;
}

static void add(struct change *change, struct weft_config_line *line)
{
	const int status = change->ended ? 0 : set_line(change, line);

	if (status)
		fail(change, line, !may_pass_later(change, line, status));
}

/* The thing may have gone with another already. The next listing shows whether it has. */
static void take_out(struct change *change, struct weft_config_line *line)
{
	if (change->ended || !line->setting->remove)
		return;

	const int status = weft_line_parse(line, &change->parsed, &change->error)
				   ?: run(change, line, line->setting->remove, line->setting->bulk);
	if (!status || status == -ENOENT || status == -ENODEV || (line->lost && !line->early))
		return;
	weft_error_prefix(&change->error, "cannot remove '%.200s'", line->text);
	fail(change, NULL, !may_pass_later(change, line, status));
}

static void add_new_devices(struct change *change)
{
	weft_for_each_line(line, change->diff->wanted) {
		const int status = line->early && !change->ended ? set_line(change, line) : 0;

		/* An old port may still have the device, so this is only a first attempt. */
		if (status && may_pass_later(change, line, status))
			line->early = false;
		else if (status)
			fail(change, line, true);
	}
}

enum round {
	INTERFACES,
	SETTINGS,
	ROUTES, /* This has the settings that are `last`. */
	NO_ROUND, /* The line needs no command of its own here. */
};

static enum round round_of(const struct weft_config_line *line)
{
	if (!line->differs || line->early || weft_hooks_of(line->setting)->commit)
		return NO_ROUND;
	if (line->creates)
		return INTERFACES;
	return weft_hooks_of(line->setting)->last ? ROUTES : SETTINGS;
}

static void run_list_hook(struct change *change, const struct weft_config_list *list,
			  weft_list_hook *hook)
{
	struct weft_call *call = &change->invocation.call;

	if (!hook || !list->differs || change->ended)
		return;

	struct weft_lines lines = {list->first, &change->error};

	call->state = list->noun->state;

	const int status = hook(call, list->dev, &lines);
	/* The interface has been deleted, or an earlier failure has left it for the next pass. */
	if (status && !(status == -ENODEV && (!list->first || change->failure.code)))
		fail(change, list->first, true);
}

#define for_each_list(list, diff)                                 \
	for (const struct weft_config_list *list = (diff)->lists; \
	     (size_t)(list - (diff)->lists) < (diff)->list_count; list++)

/* Noun by noun, it removes what must go first, and then adds and changes. */
static void run_round(struct change *change, enum round round)
{
	const struct weft_diff *diff = change->diff;
	struct weft_config_line *running = diff->running.lines, *wanted = diff->wanted->lines;

	weft_for_each_noun(noun, change->invocation.call.weft) {
		struct weft_config_line *const first = running;

		while (running->noun == noun)
			running++;
		for (struct weft_config_line *line = running; line > first;)
			if (round_of(--line) == round && !line->other && !line->setting->overlaps)
				take_out(change, line);
		for (; wanted->noun == noun; wanted++)
			if (round_of(wanted) == round)
				add(change, wanted);
		for_each_list(list, diff)
			if (round == SETTINGS && list->noun == noun)
				run_list_hook(change, list, weft_hooks_of(list->setting)->arrange);
	}
}

/*
 * Routes are listed with the shorter of two nested prefixes first. Adding them backwards and
 * removing them forwards never leaves a route in force without its exceptions.
 */
static void change_routes(struct change *change)
{
	const struct weft_diff *diff = change->diff;

	for (size_t n = diff->wanted->count; n--;)
		if (round_of(&diff->wanted->lines[n]) == ROUTES)
			add(change, &diff->wanted->lines[n]);
	weft_for_each_line(line, &diff->running)
		if (round_of(line) == ROUTES && !line->other)
			take_out(change, line);
}

static void notify_nouns(struct change *change, bool is_end)
{
	struct weft_call *call = &change->invocation.call;

	weft_for_each_noun(noun, call->weft) {
		call->state = noun->state;
		for (const struct weft_setting *at = noun->noun->settings; at && at->form; at++) {
			const struct weft_setting_hooks *hooks = weft_hooks_of(at);

			if (is_end ? hooks->end : hooks->begin)
				(is_end ? hooks->end : hooks->begin)(call);
		}
	}
}

static void run_pass(struct change *change)
{
	const struct weft_diff *diff = change->diff;
	struct weft_config_line *running = diff->running.lines;

	change->failure.code = 0;
	notify_nouns(change, false);
	add_new_devices(change);
	for (size_t n = diff->running.count; n--;)
		if (running[n].early)
			take_out(change, &running[n]);
	run_round(change, INTERFACES);
	for_each_list(list, diff)
		run_list_hook(change, list, weft_hooks_of(list->setting)->preview);
	run_round(change, SETTINGS);
	change_routes(change);
	for (size_t n = diff->running.count; n--;)
		if (round_of(&running[n]) == SETTINGS && !running[n].other &&
		    running[n].setting->overlaps)
			take_out(change, &running[n]);
	for_each_list(list, diff)
		if (!change->failure.code || change->best_effort)
			run_list_hook(change, list, weft_hooks_of(list->setting)->commit);
	if (!change->failure.code)
		notify_nouns(change, true);
}

static const struct weft_config_line *first_marked(const struct weft_listing *listing)
{
	weft_for_each_line(line, listing)
		if (line->differs || line->reordered)
			return line;
	return NULL;
}

static void fail_unsettled(struct change *change)
{
	const struct weft_config_line *missing = first_marked(change->diff->wanted);
	const struct weft_config_line *line = missing ?: first_marked(&change->diff->running);

	weft_error_set(&change->error, -EINVAL, "'%.200s' %s", line ? line->text : "",
		       missing ? "does not take effect" : "cannot be removed");
	fail(change, missing, true);
	change->ended = true;
}

/* Runs passes until nothing differs. It leaves the first diff's running listing as it is. */
static int converge(struct change *change)
{
	struct weft_diff *const first = change->diff, later = {0};
	size_t before = SIZE_MAX;

	for (unsigned pass = 0; change->diff->count && !change->ended; pass++) {
		if (pass == MOST_PASSES ||
		    (change->failure.code && change->diff->count == before)) {
			fail_unsettled(change);
			break;
		}
		before = change->diff->count;
		run_pass(change);
		if (change->ended)
			break;
		weft_diff_free(&later);
		change->diff = &later;
		if (weft_diff_make(&change->invocation.call, first->wanted, &later)) {
			fail(change, NULL, true);
			change->ended = true;
		}
	}
	weft_diff_free(&later);
	change->diff = first;
	return change->ended ? change->failure.code : 0;
}

/* Half a change is worse than a late shutdown, so nothing cancels one that has begun. */
static const atomic_bool *set_canceller(struct weft *weft, const atomic_bool *canceller)
{
	const atomic_bool *outer = weft->locks.hold.cancelled;

	weft->locks.hold.cancelled = canceller;
	return outer;
}

static int restore(struct weft_call *call, struct weft_listing *earlier, bool best_effort)
{
	struct weft_diff diff;
	struct change change;
	int status = weft_diff_make(call, earlier, &diff);

	begin_change(&change, call, &diff);
	change.best_effort = best_effort;
	if (!status && (status = converge(&change))) {
		*call->error = change.failure;
		if (change.culprit)
			weft_error_prefix(call->error, "cannot restore '%.100s'",
					  change.culprit->text);
	}
	if (!status || best_effort)
		notify_nouns(&change, true);
	weft_diff_free(&diff);
	return status;
}

/* A line that cannot come back must not hold up the routes and filters that let the user in. */
int weft_config_restore(struct weft_call *call, struct weft_listing *earlier)
{
	const atomic_bool *outer = set_canceller(call->weft, NULL);
	const int status = restore(call, earlier, false) ? restore(call, earlier, true) : 0;

	set_canceller(call->weft, outer);
	return status;
}

static int blame(struct weft_call *call, const char *file, const struct weft_config_line *culprit)
{
	const unsigned number = culprit ? weft_candidate_locate(call, file, culprit) : 0;

	if (number)
		weft_error_prefix(call->error, "%s:%u", file, number);
	else if (culprit)
		weft_error_prefix(call->error, "%s: '%.200s'", file, culprit->text);
	else
		weft_error_prefix(call->error, "%s", file);
	return call->error->code;
}

static int check(struct weft_call *call, const char *file, struct weft_diff *diff,
		 const struct weft_listing *listing)
{
	struct change change;

	begin_change(&change, call, diff);
	weft_for_each_line(line, listing) {
		if (!line->differs || !weft_hooks_of(line->setting)->check)
			continue;
		if (weft_line_parse(line, &change.parsed, &change.error) ||
		    run(&change, line, line->setting->hooks->check, false)) {
			*call->error = change.error;
			return blame(call, file, listing == diff->wanted ? line : NULL);
		}
	}
	return 0;
}

int weft_config_prepare(struct weft_call *call, const char *file, struct weft_listing *wanted,
			struct weft_diff *diff)
{
	int status = weft_candidate_list(call, file, wanted);

	status = status ?: weft_diff_make(call, wanted, diff);
	status = status ?: check(call, file, diff, wanted);
	return status ?: check(call, file, diff, &diff->running);
}

int weft_config_apply(struct weft_call *call, const char *file, struct weft_diff *diff)
{
	const atomic_bool *outer = set_canceller(call->weft, NULL);
	struct change change;

	begin_change(&change, call, diff);

	const int status = converge(&change);
	if (!status)
		notify_nouns(&change, true);
	set_canceller(call->weft, outer);
	if (!status)
		return 0;
	if (weft_config_restore(call, &diff->running) == 0) {
		*call->error = change.failure;
	} else {
		const struct weft_error second = *call->error;

		weft_error_set(call->error, status,
			       "%.200s; the rollback failed too, so see `config show`: %.200s",
			       change.failure.message, second.message);
	}
	return blame(call, file, change.culprit);
}
