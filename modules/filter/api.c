/* SPDX-License-Identifier: BSD-3-Clause */
/* A port has a filter, and its stage, only while it has rules. */
#include "filter/filter.h"

#include "core/core.h"
#include "pipeline/hook.h"
#include "port/port.h"

#define STAGE_NAME "filter"

extern const struct weft_module weft_filter_module;
extern const struct weft_noun weft_filter_noun;

/* The module's state is a filter for each port. */
static struct weft_filter **filters_of(const struct weft *weft)
{
	return weft_module_state(weft, &weft_filter_module);
}

static int create(struct weft *weft, unsigned port, struct weft_error *error)
{
	const int by_rule = weft_drop_reason(weft, "filter", "a filter rule dropped it", error);
	const int evasive =
		weft_drop_reason(weft, "filter-evasive",
				 "it hid a transport header that filter rules look at", error);

	if (by_rule < 0 || evasive < 0)
		return RTE_MIN(by_rule, evasive);

	const struct weft_filter_parts parts = {&weft->rcu, &weft->workers, weft->avx2, by_rule,
						evasive};
	struct weft_filter *filter = weft_filter_create(&parts, error);
	if (!filter)
		return -ENOMEM;

	const struct weft_stage stage = {STAGE_NAME, weft_filter_run, .context = filter,
					 .priority = WEFT_FILTER_STAGE_PRIORITY};
	const int status = weft_hook_attach(weft->pipeline, WEFT_HOOK_INGRESS, port, &stage, error);
	if (status)
		weft_filter_destroy(filter);
	else
		filters_of(weft)[port] = filter;
	return status;
}

static void forget(struct weft *weft, unsigned port)
{
	if (!filters_of(weft)[port])
		return;
	weft_hook_detach(weft->pipeline, WEFT_HOOK_INGRESS, port, STAGE_NAME);
	weft_filter_destroy(filters_of(weft)[port]);
	filters_of(weft)[port] = NULL;
}

static void regroup(struct weft *weft, void *state, uint64_t now_ms)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		if (filters_of(weft)[port])
			weft_classifier_regroup(filters_of(weft)[port]->classifier);
}

/* Returns the index of the port, which then has a filter. */
static int begin(struct weft *weft, const char *name, struct weft_error *error)
{
	const struct weft_port *port = weft_engine_port(weft, name, error);

	if (!port)
		return -ENODEV;
	return (filters_of(weft)[port->index] ? 0 : create(weft, port->index, error))
		       ?: (int)port->index;
}

static int end(struct weft *weft, unsigned port, int status)
{
	if (!filters_of(weft)[port]->count)
		forget(weft, port);
	return status;
}

int weft_filter_add(struct weft *weft, const char *port, const struct weft_filter_rule *rule,
		    struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int at = begin(weft, port, error);

	return at < 0 ? at : end(weft, at, weft_filter_insert(filters_of(weft)[at], rule, error));
}

int weft_filter_del(struct weft *weft, const char *port, const struct weft_filter_rule *rule,
		    struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int at = begin(weft, port, error);

	return at < 0 ? at : end(weft, at, weft_filter_remove(filters_of(weft)[at], rule, error));
}

int weft_filter_load(struct weft *weft, const char *port, bool replace,
		     int (*next)(struct weft_filter_rule *, void *context, struct weft_error *),
		     void *context, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int at = begin(weft, port, error);

	if (at < 0)
		return at;
	return end(weft, at,
		   weft_filter_insert_all(filters_of(weft)[at], replace, next, context, error));
}

int weft_filter_walk(struct weft *weft, const char *port,
		     int (*visit)(const struct weft_filter_rule *, void *context), void *context,
		     struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_port *found = weft_engine_port(weft, port, error);

	if (!found)
		return -ENODEV;

	const struct weft_filter *filter = filters_of(weft)[found->index];
	return filter ? weft_filter_visit(filter, visit, context, error) : 0;
}

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	if (event->kind == WEFT_EVENT_DELETING && event->interface < WEFT_MAX_PORTS)
		forget(weft, event->interface);
	return 0;
}

static void destroy_all(struct weft *weft, void *state)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		forget(weft, port);
}

const struct weft_module weft_filter_module = {
	.name = "filter",
	.state_size = sizeof(struct weft_filter *[WEFT_MAX_PORTS]),
	.destroy = destroy_all,
	.periodic = regroup,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_filter_noun, NULL},
};
