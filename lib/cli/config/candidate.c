/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/config/candidate.h"

#include <string.h>

enum {
	/* The search for a line lists its noun after each command, so it has to be bounded. */
	MOST_LINES_SEARCHED = 500000,
};

struct candidate_run {
	struct weft_call *call; /* This is the running engine's. */
	const char *file;
	struct weft *weft;
	struct weft_control *control;
	unsigned line; /* This is the last line that was read. */

	const struct weft_config_line *sought; /* If it is set, the run ends once this appears. */
	size_t searched;
	bool found;
};

/* An application's module is created a second time only if it is ready for that. */
static int add_modules(const struct weft *running, struct weft *weft, struct weft_error *error)
{
	int status = 0;

	weft_for_each_module(at, running) {
		bool has_settings = false;

		for (const struct weft_noun *const *noun = at->module->nouns; noun && *noun; noun++)
			has_settings |= !!(*noun)->settings;
		if (!status && has_settings && !weft_module_state(weft, at->module))
			status = weft_module_add(weft, at->module, error);
	}
	return status;
}

static void destroy(struct candidate_run *candidate)
{
	weft_control_destroy(candidate->control);
	weft_destroy(candidate->weft);
	candidate->control = NULL;
	candidate->weft = NULL;
}

static int create(struct candidate_run *candidate, struct weft_error *error)
{
	const struct weft_call *call = candidate->call;
	struct weft_config config = call->weft->config;
	int status;

	config.log = (struct weft_log){0};
	candidate->line = 0;
	status = weft_create(&config, &candidate->weft, error);
	status = status ?: add_modules(call->weft, candidate->weft, error);
	return status
		       ?: weft_control_create(candidate->weft, &call->control->config,
					      &candidate->control, error);
}

/*
 * Commands that are no configuration, such as `capture add` and `ping`, are run too, so that they
 * fail here as they would at the next start. Only those that write or compare a file are not.
 */
static int run_line(struct weft_invocation *invocation, const struct weft *running,
		    struct weft_args *args)
{
	const struct weft_added_noun *at = weft_noun_find(running, args);
	const struct weft_command *command = at ? weft_verb_find(at->noun, args) : NULL;

	if (!command)
		return args->status;

	const struct weft_noun *noun = at->noun;
	const bool is_config = strcmp(noun->name, "config") == 0;

	if (is_config && strcmp(command->verb, "apply") == 0)
		return weft_args_fail(args, "a file that is applied cannot apply another");
	if (!weft_noun_named(invocation->call.weft, noun->name))
		return weft_fail(args->error, EOPNOTSUPP,
				 "`config apply` cannot take the application's `%s` commands; "
				 "run them by hand, or restart",
				 noun->name);
	if (is_config &&
	    (strcmp(command->verb, "save") == 0 || strcmp(command->verb, "diff") == 0)) {
		weft_arg_word(args, "a file name");
		return weft_args_end(args);
	}
	weft_args_rewind(args);
	return weft_invoke(invocation, args);
}

/* Returns whether the search is over. */
static bool search(struct candidate_run *candidate)
{
	const struct weft_config_line *sought = candidate->sought;
	struct weft_listing listing;

	if (weft_listing_make(candidate->call, candidate->weft, sought->noun->noun->name, &listing))
		return true;
	weft_for_each_line(line, &listing)
		candidate->found |= strcmp(line->text, sought->text) == 0;
	candidate->searched += listing.count + 1;
	weft_listing_free(&listing);
	return candidate->found || candidate->searched > MOST_LINES_SEARCHED;
}

static int run_file(struct candidate_run *candidate)
{
	struct weft_call *call = candidate->call;
	/* The running engine's control lets a shutdown cancel a long command of the file. */
	struct weft_invocation invocation =
		weft_invocation_init(call->control, false, NULL, call->error);
	struct weft_reader *reader = weft_call_read(call, candidate->file);
	int status = 0;

	if (!reader)
		return call->error->code;
	invocation.call.weft = candidate->weft;
	invocation.folder = weft_invocation_of(call)->folder;
	while (!(candidate->sought && search(candidate)) &&
	       (status = weft_reader_next(reader, call->error)) > 0) {
		status = call->control->closing
				 ? weft_fail(call->error, ECANCELED, "the router is shutting down")
				 : run_line(&invocation, call->weft, &reader->args);
		if (status)
			break;
	}
	candidate->line = reader->line;
	return weft_reader_close(reader, status, call->error);
}

static int run(struct candidate_run *candidate, bool with_presets)
{
	const struct weft_control_config *config = &candidate->call->control->config;
	struct weft_error *error = candidate->call->error;
	int status = create(candidate, error);

	if (!status && with_presets && config->before_file)
		status = config->before_file(candidate->weft, candidate->control, config->context,
					     error);
	status = status ?: run_file(candidate);
	if (!status && with_presets && config->after_file)
		status = config->after_file(candidate->weft, candidate->control, config->context,
					    error);
	return status;
}

/* A file that repeats what the application presets, as a saved one does, is run without that. */
static int configure(struct candidate_run *candidate)
{
	struct weft_error *error = candidate->call->error;
	int status = run(candidate, true);

	if (status != -EEXIST || !candidate->call->control->config.before_file)
		return status;

	const struct weft_error first = *error;
	const unsigned first_line = candidate->line;

	destroy(candidate);
	status = run(candidate, false);
	/* The attempt that got further has found the real mistake. */
	if (!status || candidate->line > first_line)
		return status;
	*error = first;
	return first.code;
}

int weft_candidate_list(struct weft_call *call, const char *file, struct weft_listing *listing)
{
	WEFT_PAUSED(call->weft);
	struct candidate_run candidate = {call, file};
	const int status =
		configure(&candidate) ?: weft_listing_make(call, candidate.weft, NULL, listing);

	destroy(&candidate);
	return status;
}

unsigned weft_candidate_locate(struct weft_call *call, const char *file,
			       const struct weft_config_line *line)
{
	WEFT_PAUSED(call->weft);
	const struct weft_error kept = *call->error;
	struct candidate_run candidate = {call, file, .sought = line};

	configure(&candidate);
	destroy(&candidate);
	*call->error = kept;
	return candidate.found ? candidate.line : 0;
}
