/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/core.h"

#define for_each_in_reverse(at, engine)                                           \
	for (const struct weft_added_module *                                     \
		     at##_end = (engine)->modules.list + (engine)->modules.count, \
		    *at;                                                          \
	     at##_end > (engine)->modules.list && (at = --at##_end);)

static int check_noun(const struct weft_modules *modules, const struct weft_noun *noun,
		      struct weft_error *error)
{
	const char *name = noun->name ?: "";

	if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")])
		return weft_fail(
			error, EINVAL,
			"'%.64s' is not a noun; expected lower-case letters, digits and '-'", name);
	if (!noun->summary || !noun->commands)
		return weft_fail(error, EINVAL, "noun %s needs a summary and commands", name);
	for (const struct weft_command *command = noun->commands; command->run; command++)
		if (!command->verb || !command->usage || !command->help)
			return weft_fail(error, EINVAL,
					 "each command of %s needs a verb, a usage and help", name);
	for (unsigned n = 0; n < modules->noun_count; n++)
		if (strcmp(modules->nouns[n].noun->name, name) == 0)
			return weft_fail(error, EEXIST, "noun %s exists; expected a new one", name);
	if (modules->noun_count == WEFT_MAX_NOUNS)
		return weft_fail(error, ENOSPC, "the limit of %d nouns is reached", WEFT_MAX_NOUNS);
	return 0;
}

static int add_nouns(struct weft_modules *modules, const struct weft_added_module *added,
		     struct weft_error *error)
{
	for (const struct weft_noun *const *noun = added->module->nouns; noun && *noun; noun++) {
		const int status = check_noun(modules, *noun, error);

		if (status)
			return status;
		modules->nouns[modules->noun_count++] =
			(struct weft_added_noun){*noun, added->state};
	}
	return 0;
}

static int check_module(const struct weft *weft, const struct weft_module *module,
			struct weft_error *error)
{
	if (!module->name)
		return weft_fail(error, EINVAL, "a module needs a name");
	if (weft->phase != WEFT_CONFIGURING)
		return weft_fail(error, EBUSY, "add module %s before weft_start()", module->name);
	weft_for_each_module(at, weft)
		if (strcmp(at->module->name, module->name) == 0)
			return weft_fail(error, EEXIST, "module %s exists; expected a new name",
					 module->name);
	if (weft->modules.count == RTE_DIM(weft->modules.list))
		return weft_fail(error, ENOSPC, "the limit of %zu modules is reached",
				 RTE_DIM(weft->modules.list));
	return 0;
}

int weft_module_add(struct weft *weft, const struct weft_module *module, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_modules *modules = &weft->modules;
	const unsigned old_noun_count = modules->noun_count;
	struct weft_error unwanted;
	int status = check_module(weft, module, error);

	if (status)
		return status;

	const struct weft_added_module added = {module, weft_zalloc(module->state_size ?: 1)};
	if (!added.state)
		return weft_fail_memory(error, "a module");
	status = add_nouns(modules, &added, error);
	if (!status && module->create)
		status = module->create(weft, added.state, error ?: &unwanted);
	if (status) {
		modules->noun_count = old_noun_count;
		free(added.state);
		return status;
	}
	modules->list[modules->count++] = added;
	return 0;
}

void *weft_module_state(const struct weft *weft, const struct weft_module *module)
{
	weft_for_each_module(at, weft)
		if (at->module == module)
			return at->state;
	return NULL;
}

int weft_modules_start(struct weft *weft, struct weft_error *error)
{
	struct weft_error unwanted;
	int status = 0;

	weft_for_each_module(at, weft)
		if (!status && at->module->start)
			status = at->module->start(weft, at->state, error ?: &unwanted);
	return status;
}

int weft_modules_open(struct weft *weft, struct weft_error *error)
{
	struct weft_error unwanted;
	int status = 0;

	weft_for_each_module(at, weft)
		if (!status && at->module->open)
			status = at->module->open(weft, at->state, error ?: &unwanted);
	return status;
}

void weft_modules_close(struct weft *weft)
{
	for_each_in_reverse(at, weft)
		if (at->module->close)
			at->module->close(weft, at->state);
}

void weft_modules_stop(struct weft *weft)
{
	for_each_in_reverse(at, weft)
		if (at->module->stop)
			at->module->stop(weft, at->state);
}

void weft_modules_destroy(struct weft *weft)
{
	while (weft->modules.count) {
		const struct weft_added_module *last = &weft->modules.list[weft->modules.count - 1];

		if (last->module->destroy)
			last->module->destroy(weft, last->state);
		/* A deferred release may still use the state. */
		weft_rcu_synchronize(&weft->rcu);
		free(last->state);
		weft->modules.count--;
	}
	weft->modules.noun_count = 0;
}

void weft_modules_run_periodic(struct weft *weft, uint64_t now_ms)
{
	weft_for_each_module(at, weft)
		if (at->module->periodic)
			at->module->periodic(weft, at->state, now_ms);
}

int weft_modules_notify(struct weft *weft, const struct weft_event *event, struct weft_error *error)
{
	const unsigned count = weft->modules.count;
	struct weft_error unwanted;

	for (unsigned n = 0; n < count; n++) {
		/* A module may build on those before it, so it must let go before they do. */
		const struct weft_added_module *at =
			&weft->modules.list[event->kind == WEFT_EVENT_DELETING ? count - 1 - n : n];
		const int status = at->module->event ? at->module->event(weft, at->state, event,
									 error ?: &unwanted)
						     : 0;

		if (status && event->kind == WEFT_EVENT_MTU)
			return status;
	}
	return 0;
}

static void call_release(void *release, void *memory)
{
	((void (*)(void *))release)(memory);
}

void weft_defer(struct weft *weft, void (*release)(void *memory), void *memory)
{
	WEFT_LOCKED(weft);

	if (memory)
		weft_rcu_defer(&weft->rcu, call_release, (void *)release, memory);
}
