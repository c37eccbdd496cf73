/* SPDX-License-Identifier: BSD-3-Clause */
#include "pipeline/hook.h"

#include <stdlib.h>

#include <rte_string_fns.h>

#include "base/memory.h"
#include "base/vector.h"

weft_lanes weft_lanes_towards(const struct weft_batch *batch, unsigned port)
{
	return weft_where_byte(batch->egress, port);
}

static weft_lanes stand_in(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_stage *stage = context;
	weft_lanes onward = 0;

	if (stage->tap) {
		stage->tap(batch, lanes, stage->context);
		return lanes;
	}
	weft_for_each_lane(lane, lanes)
		onward |= (weft_lanes)stage->packet(batch, lane, stage->context) << lane;
	return onward;
}

void weft_hook_withdraw(struct weft_runner *runner, weft_lanes lanes)
{
	struct weft_batch *batch = &runner->batch;

	weft_for_each_bit(node, runner->active) {
		runner->stations[node].pending &= ~lanes;
		if (!runner->stations[node].pending)
			runner->active &= ~weft_bit(node);
	}
	weft_drop(batch, lanes & ~runner->redirected, WEFT_DROP_BY_STAGE);
	weft_for_each_lane(lane, runner->redirected & ~(runner->dropped | runner->taken)) {
		if (batch->egress[lane] >= WEFT_MAX_PORTS)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_NO_SUCH_PORT);
		else if (batch->mbuf[lane]->nb_segs > 1)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_CHAINED);
	}
	weft_pass(batch, lanes & ~(runner->dropped | runner->taken), WEFT_NODE_TRANSMIT);
	runner->redirected = 0;
}

void weft_hooks_tick(const struct weft_pipeline *pipeline, struct weft_batch *batch)
{
	for (unsigned hook = 0; hook < WEFT_HOOKS; hook++)
		for (const struct weft_attachment *at = weft_observe(pipeline->hooks[hook].first);
		     at; at = weft_observe(at->next))
			if (at->stage.tick)
				at->stage.tick(batch, at->stage.context);
}

/* The link that points at the attachment, or at NULL. Any name matches a NULL one. */
static struct weft_attachment **find(struct weft_hook_state *hook, unsigned port, const char *name)
{
	struct weft_attachment **link = &hook->first;

	while (*link && ((*link)->port != port || (name && strcmp((*link)->name, name) != 0)))
		link = &(*link)->next;
	return link;
}

int weft_hook_attach(struct weft_pipeline *pipeline, enum weft_hook hook, unsigned port,
		     const struct weft_stage *stage, struct weft_error *error)
{
	struct weft_hook_state *state = &pipeline->hooks[hook];
	struct weft_attachment **link = &state->first;

	if (*find(state, port, stage->name))
		return weft_fail(error, EEXIST, "stage %s is already attached there", stage->name);

	struct weft_attachment *added = weft_zalloc(sizeof(*added));
	if (!added)
		return weft_fail_memory(error, "a stage");
	rte_strscpy(added->name, stage->name, sizeof(added->name));
	added->stage = *stage;
	added->stage.name = added->name;
	added->stage.flags |= stage->tap ? WEFT_STAGE_KEEPS_HEADERS : 0;
	added->run = stage->batch ?: stand_in;
	added->context = stage->batch ? stage->context : &added->stage;
	added->port = port;
	if (port == WEFT_ANY_PORT)
		added->sources = UINT64_MAX;
	else if (hook != WEFT_HOOK_EGRESS)
		added->sources = weft_bit(port);
	while (*link && (*link)->stage.priority <= stage->priority)
		link = &(*link)->next;
	added->next = *link;
	weft_publish(*link, added);
	weft_publish(pipeline->hooked, pipeline->hooked | weft_bit(state->node));
	weft_publish(pipeline->ticking_stages, pipeline->ticking_stages + !!stage->tick);
	return 0;
}

bool weft_hook_detach(struct weft_pipeline *pipeline, enum weft_hook hook, unsigned port,
		      const char *name)
{
	struct weft_hook_state *state = &pipeline->hooks[hook];
	struct weft_attachment **link = find(state, port, name), *gone = *link;

	if (!gone)
		return false;
	weft_publish(*link, gone->next);
	if (!state->first)
		weft_publish(pipeline->hooked, pipeline->hooked & ~weft_bit(state->node));
	weft_publish(pipeline->ticking_stages, pipeline->ticking_stages - !!gone->stage.tick);
	weft_rcu_synchronize(pipeline->rcu);
	free(gone);
	return true;
}

void weft_hooks_forget(struct weft_pipeline *pipeline, unsigned port)
{
	for (unsigned hook = 0; hook < WEFT_HOOKS; hook++)
		while (weft_hook_detach(pipeline, hook, port, NULL))
			;
}
