/* SPDX-License-Identifier: BSD-3-Clause */
/* The public calls of the filter module, and its descriptor. */
#include <rte_string_fns.h>

#include "core/core.h"
#include "filter/module.h"
#include "iface/iface.h"
#include "iface/net.h"
#include "pipeline/hook.h"

static const enum weft_hook hooks[] = {
	[WEFT_FILTER_IN] = WEFT_HOOK_INGRESS,
	[WEFT_FILTER_OUT] = WEFT_HOOK_EGRESS,
};

/* This is the interface that a call is about. */
struct target {
	struct weft *weft;
	struct weft_filter_state *state;
	const char *name;
	unsigned index;
	bool preview;
};

static const char *stage_name(const struct target *target)
{
	return target->preview ? "filter-preview" : "filter";
}

static struct weft_filter **filters_of(const struct target *target, unsigned direction)
{
	return (target->preview ? target->state->previews : target->state->filters)[direction];
}

static int find_target(struct weft *weft, const char *name, struct target *target,
		       struct weft_error *error)
{
	const int index = weft_iface_find(weft->net, name, error);

	if (index < 0)
		return index;
	*target = (struct target){weft, weft_module_state(weft, &weft_filter_module), name, index};
	return 0;
}

static struct weft_filter **filter_of(const struct target *target, unsigned direction)
{
	return &filters_of(target, direction)[target->index];
}

static int add_reasons(struct weft *weft, struct weft_filter_shared *shared,
		       struct weft_error *error)
{
	/* Workers read these drop reasons once there is a filter, so they are set only once. */
	if (shared->drop_by_rule)
		return 0;

	const int by_rule = weft_drop_reason(weft, "filter", "a filter rule dropped it", error);
	const int evasive =
		weft_drop_reason(weft, "filter-evasive",
				 "it hid a transport header that filter rules look at", error);
	const int rejected =
		weft_drop_reason(weft, "filter-reject", "a filter rule rejected it", error);
	if (by_rule < 0 || evasive < 0 || rejected < 0)
		return by_rule < 0 ? by_rule : RTE_MIN(evasive, rejected);
	shared->drop_rejected = rejected;
	shared->drop_by_rule = by_rule;
	shared->drop_evasive = evasive;
	return 0;
}

static int attach(const struct target *target, struct weft_filter *filter, struct weft_error *error)
{
	const bool out = filter->direction == WEFT_FILTER_OUT;
	struct weft_stage stage = {stage_name(target),
				   out ? weft_filter_port_out : weft_filter_port_in,
				   .context = filter, .priority = WEFT_FILTER_STAGE_PRIORITY,
				   .flags = WEFT_STAGE_KEEPS_HEADERS};

	if (target->index >= WEFT_MAX_PORTS) {
		stage.batch = out ? weft_filter_virtual_out : weft_filter_virtual_in;
		stage.context = filters_of(target, filter->direction);
		/* On the way out, a packet passes its VLAN before it reaches the port. */
		stage.priority -= out;
	}
	return weft_hook_attach(target->weft->pipeline, hooks[filter->direction], target->index,
				&stage, error);
}

/* Makes sure that the target has a filter in this direction. */
static int open_filter(const struct target *target, unsigned direction, struct weft_error *error)
{
	struct weft_filter **place = filter_of(target, direction);

	if (*place)
		return 0;

	int status = weft_iface_check_crossed(target->weft->net, target->index, error)
			     ?: add_reasons(target->weft, &target->state->shared, error);
	if (status)
		return status;

	struct weft_filter *filter = weft_filter_create(&target->state->shared, direction, error);
	if (!filter)
		return -ENOMEM;
	rte_strscpy(filter->dev, target->name, sizeof(filter->dev));
	filter->vlan = target->weft->net->ifaces[target->index].vlan;
	weft_publish(*place, filter);
	status = attach(target, filter, error);
	if (status) {
		weft_publish(*place, NULL);
		weft_filter_destroy(filter);
	}
	return status;
}

/* Makes sure that the target is ready for a rule. */
static int prepare(const struct target *target, const struct weft_filter_rule *rule,
		   struct weft_error *error)
{
	const int status = open_filter(target, rule->direction, error);

	if (status || !rule->states)
		return status;
	return weft_conntrack_watch(target->state->shared.tracker, target->index, true, error);
}

/* Removes the target's filters that have no rules, or all of them, and any needless tracking. */
static void close_filters(const struct target *target, bool all)
{
	const struct target counterpart = {
		.state = target->state, .index = target->index, .preview = !target->preview};
	bool stateful = false;

	for (unsigned direction = 0; direction < WEFT_FILTER_DIRECTIONS; direction++) {
		struct weft_filter **place = filter_of(target, direction);
		const struct weft_filter *other = *filter_of(&counterpart, direction);

		stateful |= (*place && (*place)->rules.stateful && !all) ||
			    (other && other->rules.stateful);
		if (!*place || ((*place)->rules.count && !all))
			continue;
		weft_hook_detach(target->weft->pipeline, hooks[direction], target->index,
				 stage_name(target));

		struct weft_filter *closed = *place;

		weft_publish(*place, NULL);
		weft_filter_destroy(closed);
	}
	if (!stateful)
		weft_conntrack_watch(target->state->shared.tracker, target->index, false, NULL);
}

static int check(const struct weft_filter_rule *rule, struct weft_error *error)
{
	if ((unsigned)rule->action > WEFT_FILTER_REJECT)
		return weft_fail(error, EINVAL, "a filter's action must be drop, accept or reject");
	if (rule->states >> WEFT_PACKET_STATES)
		return weft_fail(error, EINVAL,
				 "a state must be new, established, related or invalid");
	if (rule->direction != WEFT_FILTER_IN && rule->direction != WEFT_FILTER_OUT)
		return weft_fail(error, EINVAL, "a filter's direction must be in or out");
	return weft_match_check(&rule->match, error);
}

static int change(struct weft *weft, const char *dev, const struct weft_filter_rule *rule,
		  typeof(weft_filter_insert) *apply, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct target target;
	int status = find_target(weft, dev, &target, error);

	if (status)
		return status;
	status = check(rule, error) ?: prepare(&target, rule, error);
	status = status ?: apply(*filter_of(&target, rule->direction), rule, error);
	close_filters(&target, false);
	return status;
}

int weft_filter_add(struct weft *weft, const char *dev, const struct weft_filter_rule *rule,
		    struct weft_error *error)
{
	return change(weft, dev, rule, weft_filter_insert, error);
}

int weft_filter_del(struct weft *weft, const char *dev, const struct weft_filter_rule *rule,
		    struct weft_error *error)
{
	return change(weft, dev, rule, weft_filter_remove, error);
}

/* Makes sure that the filter of this direction takes part in a load. */
static int join_load(const struct target *target, unsigned direction, bool replace,
		     struct weft_error *error)
{
	const int status = open_filter(target, direction, error);
	struct weft_filter *filter = *filter_of(target, direction);

	if (status || filter->loading.classifier)
		return status;
	return weft_filter_load_begin(filter, replace, error);
}

enum load_kind {
	LOAD_ADD,
	LOAD_REPLACE,
	LOAD_PREVIEW,
	LOAD_UPDATE, /* This replaces too, but the rules that stay keep their counts. */
};

static int load(struct weft *weft, const char *dev, enum load_kind kind,
		int (*next)(struct weft_filter_rule *, void *context, struct weft_error *),
		void *context, struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	const bool replace = kind != LOAD_ADD;
	struct target target;
	int status = find_target(weft, dev, &target, error);

	if (status)
		return status;
	target.preview = kind == LOAD_PREVIEW;
	for (unsigned direction = 0; direction < WEFT_FILTER_DIRECTIONS; direction++)
		if (!status && replace && *filter_of(&target, direction))
			status = join_load(&target, direction, replace, error);
	for (struct weft_filter_rule rule = {0};
	     !status && (status = next(&rule, context, error)) > 0;
	     rule = (struct weft_filter_rule){0}) {
		status = check(&rule, error) ?: prepare(&target, &rule, error) ?: join_load(&target, rule.direction, replace, error);
		status = status
				 ?: weft_filter_load_rule(*filter_of(&target, rule.direction),
							  &rule, error);
		status = status ?: weft_yield(weft, error);
	}
	for (unsigned direction = 0; direction < WEFT_FILTER_DIRECTIONS; direction++) {
		struct weft_filter *filter = *filter_of(&target, direction);

		if (!filter || !filter->loading.classifier)
			continue;
		if (!status && kind == LOAD_UPDATE)
			weft_filter_load_inherit(filter);
		weft_filter_load_end(filter, replace, !status);
	}
	close_filters(&target, false);
	return status;
}

int weft_filter_load(struct weft *weft, const char *dev, bool replace,
		     int (*next)(struct weft_filter_rule *, void *context, struct weft_error *),
		     void *context, struct weft_error *error)
{
	return load(weft, dev, replace ? LOAD_REPLACE : LOAD_ADD, next, context, error);
}

int weft_filter_preview(struct weft *weft, const char *dev,
			int (*next)(struct weft_filter_rule *, void *context, struct weft_error *),
			void *context, struct weft_error *error)
{
	return load(weft, dev, LOAD_PREVIEW, next, context, error);
}

int weft_filter_update(struct weft *weft, const char *dev,
		       int (*next)(struct weft_filter_rule *, void *context, struct weft_error *),
		       void *context, struct weft_error *error)
{
	return load(weft, dev, LOAD_UPDATE, next, context, error);
}

void weft_filter_end_previews(struct weft *weft)
{
	struct target target = {weft, weft_module_state(weft, &weft_filter_module),
				.preview = true};

	for (; target.index < weft->net->iface_end; target.index++) {
		close_filters(&target, true);
		weft_yield(weft, NULL);
	}
}

int weft_filter_walk(struct weft *weft, const char *dev,
		     int (*visit)(const struct weft_filter_rule *, void *context), void *context,
		     struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	struct target target;
	int status = find_target(weft, dev, &target, error);

	for (unsigned direction = 0; !status && direction < WEFT_FILTER_DIRECTIONS; direction++)
		if (*filter_of(&target, direction))
			status = weft_filter_visit(*filter_of(&target, direction), visit, context,
						   error);
	return status;
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	struct weft_filter_shared *shared = &((struct weft_filter_state *)state)->shared;

	shared->weft = weft;
	shared->tracker = weft_module_state(weft, &weft_conntrack_module);
	shared->rcu = &weft->rcu;
	shared->workers = &weft->workers;
	TAILQ_INIT(&shared->changed);
	return 0;
}

static void destroy(struct weft *weft, void *state)
{
	for (unsigned index = 0; index < WEFT_MAX_INTERFACES; index++)
		close_filters(&(struct target){weft, state, .index = index}, true);
}

static void optimize(struct weft *weft, void *state, uint64_t now_ms)
{
	weft_filters_optimize(&((struct weft_filter_state *)state)->shared, now_ms);
}

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	for (int preview = 0; preview <= 1 && event->kind == WEFT_EVENT_DELETING; preview++)
		close_filters(&(struct target){weft, state, event->name, event->interface, preview},
			      true);
	return 0;
}

const struct weft_module weft_filter_module = {
	.name = "filter",
	.state_size = sizeof(struct weft_filter_state),
	.create = create,
	.destroy = destroy,
	.periodic = optimize,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_filter_noun, NULL},
	.metrics = weft_filter_metrics,
};
