/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread attaches stages to hooks here. Workers read the lists under RCU. */
#include "pipeline/hook.h"

#include <stdlib.h>

#include <rte_string_fns.h>

#include "base/memory.h"
#include "base/vector.h"

static bool is_outbound(unsigned node)
{
	return node == WEFT_NODE_POSTROUTING || node == WEFT_NODE_EGRESS;
}

/* Returns whether a port's stage on this hook leaves out the packets of the port's VLANs. */
static bool is_exact(unsigned node)
{
	return node == WEFT_NODE_PREROUTING || node == WEFT_NODE_POSTROUTING ||
	       node == WEFT_NODE_NON_IP;
}

static bool in_set(const struct weft_attachment *at, unsigned iface)
{
	return weft_peek(at->ifaces[iface / 64]) >> iface % 64 & 1;
}

weft_lanes weft_hook_select_lanes(const struct weft_runner *runner, unsigned node,
				  const struct weft_attachment *at, weft_lanes lanes)
{
	const bool outbound = is_outbound(node);
	const weft_lanes virtual = outbound ? runner->marks.tx_virtual : runner->marks.rx_virtual;
	weft_lanes chosen = 0;

	if (at->port != WEFT_NO_PORT) {
		lanes &= is_exact(node) ? ~virtual : UINT64_MAX;
		if (outbound)
			return lanes & weft_where_byte(runner->batch.egress, at->port);
		return runner->batch.port == at->port ? lanes : 0;
	}
	if (node == WEFT_NODE_POSTROUTING)
		weft_for_each_bit(port, weft_peek(at->ifaces[0]) & weft_first_bits(WEFT_MAX_PORTS))
			chosen |= lanes & ~virtual & weft_where_byte(runner->batch.egress, port);
	weft_for_each_lane(lane, lanes & virtual)
		chosen |= (weft_lanes)in_set(at, outbound ? runner->output[lane].iface
							  : runner->iface[lane])
			  << lane;
	return chosen;
}

static weft_lanes call_packet_or_tap(struct weft_batch *batch, weft_lanes lanes, void *context)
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
		runner->states[node].pending &= ~lanes;
		if (!runner->states[node].pending)
			runner->active &= ~weft_bit(node);
	}
	weft_drop(batch, lanes & ~runner->marks.redirected, WEFT_DROP_BY_STAGE);
	weft_for_each_lane(lane, runner->marks.redirected &
					 ~(runner->marks.dropped | runner->marks.taken)) {
		if (batch->egress[lane] >= WEFT_MAX_PORTS)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_NO_SUCH_PORT);
		else if (batch->mbuf[lane]->nb_segs > 1)
			weft_drop(batch, weft_bit(lane), WEFT_DROP_CHAINED);
	}
	weft_pass(batch, lanes & ~(runner->marks.dropped | runner->marks.taken),
		  WEFT_NODE_TRANSMIT);
	runner->marks.redirected = 0;
}

void weft_hooks_tick(const struct weft_pipeline *pipeline, struct weft_batch *batch)
{
	for (unsigned hook = 0; hook < WEFT_HOOKS; hook++)
		for (const struct weft_attachment *at = weft_observe(pipeline->hooks[hook].first);
		     at; at = weft_observe(at->next))
			if (at->stage.tick)
				at->stage.tick(batch, at->stage.context);
}

/*
 * Returns whether one call of a stage serves a set of interfaces. It does for those that are not
 * ports, and at postrouting for ports too, since a routed batch is spread over them.
 */
static bool is_set(const struct weft_hook_state *hook, unsigned iface)
{
	return (iface >= WEFT_MAX_PORTS || hook->node == WEFT_NODE_POSTROUTING) &&
	       iface != WEFT_ANY_IFACE;
}

static struct weft_hook_state *state_of(struct weft_pipeline *pipeline, unsigned hook,
					unsigned iface)
{
	return &pipeline->hooks[hook == WEFT_HOOK_INGRESS && is_set(&pipeline->hooks[hook], iface)
					? WEFT_HOOK_IFACE_INGRESS
					: hook];
}

/* Returns the link that points at the attachment, or at NULL. Any name matches a NULL one. */
static struct weft_attachment **find(struct weft_hook_state *hook, unsigned iface, const char *name)
{
	struct weft_attachment **link = &hook->first;

	while (*link && (!(is_set(hook, iface) ? in_set(*link, iface) : (*link)->port == iface) ||
			 (name && strcmp((*link)->name, name) != 0)))
		link = &(*link)->next;
	return link;
}

static bool is_same_stage(const struct weft_stage *a, const struct weft_stage *b)
{
	return strcmp(a->name, b->name) == 0 && a->batch == b->batch && a->packet == b->packet &&
	       a->tap == b->tap && a->tick == b->tick && a->context == b->context &&
	       a->priority == b->priority && (a->tap || a->flags == b->flags);
}

static void set_member(struct weft_attachment *at, unsigned iface, bool member)
{
	uint64_t *word = &at->ifaces[iface / 64];

	weft_publish(*word, member ? *word | weft_bit(iface % 64) : *word & ~weft_bit(iface % 64));
	at->iface_count += member ? 1 : -1;
}

int weft_hook_attach(struct weft_pipeline *pipeline, enum weft_hook hook, unsigned iface,
		     const struct weft_stage *stage, struct weft_error *error)
{
	struct weft_hook_state *state = state_of(pipeline, hook, iface);
	struct weft_attachment **link = &state->first;

	if (*find(state, iface, stage->name))
		return weft_fail(error, EEXIST, "stage %s is already attached there", stage->name);
	for (struct weft_attachment *at = state->first; at && is_set(state, iface); at = at->next) {
		if (at->iface_count && is_same_stage(&at->stage, stage)) {
			set_member(at, iface, true);
			return 0;
		}
	}

	struct weft_attachment *added = weft_zalloc(sizeof(*added));
	if (!added)
		return weft_fail_memory(error, "a stage");
	rte_strscpy(added->name, stage->name, sizeof(added->name));
	added->stage = *stage;
	added->stage.name = added->name;
	added->stage.flags |= stage->tap ? WEFT_STAGE_KEEPS_HEADERS : 0;
	added->run = stage->batch ?: call_packet_or_tap;
	added->context = stage->batch ? stage->context : &added->stage;
	added->port = is_set(state, iface) ? WEFT_NO_PORT : iface;
	if (is_set(state, iface))
		set_member(added, iface, true);
	else if (iface == WEFT_ANY_IFACE)
		added->whole_batches = UINT64_MAX;
	else if (!is_outbound(state->node) && !is_exact(state->node))
		added->whole_batches = weft_bit(iface);
	while (*link && (*link)->stage.priority <= stage->priority)
		link = &(*link)->next;
	added->next = *link;
	weft_publish(*link, added);
	weft_publish(pipeline->hooked, pipeline->hooked | weft_bit(state->node));
	weft_publish(pipeline->ticking_stages, pipeline->ticking_stages + !!stage->tick);
	return 0;
}

bool weft_hook_detach(struct weft_pipeline *pipeline, enum weft_hook hook, unsigned iface,
		      const char *name)
{
	struct weft_hook_state *state = state_of(pipeline, hook, iface);
	struct weft_attachment **link = find(state, iface, name), *at = *link;

	if (!at)
		return false;
	if (is_set(state, iface))
		set_member(at, iface, false);
	if (!at->iface_count) {
		weft_publish(*link, at->next);
		if (!state->first)
			weft_publish(pipeline->hooked, pipeline->hooked & ~weft_bit(state->node));
		weft_publish(pipeline->ticking_stages, pipeline->ticking_stages - !!at->stage.tick);
	}
	weft_rcu_synchronize(pipeline->rcu);
	if (!at->iface_count)
		free(at);
	return true;
}

void weft_hooks_forget(struct weft_pipeline *pipeline, unsigned iface)
{
	for (unsigned hook = 0; hook < WEFT_HOOK_IFACE_INGRESS; hook++)
		while (weft_hook_detach(pipeline, hook, iface, NULL))
			;
}
