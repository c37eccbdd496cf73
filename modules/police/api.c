/* SPDX-License-Identifier: BSD-3-Clause */
/* This implements <weft/police.h>. An interface has the stage only while it has a policer. */
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_ether.h>

#include "base/bits.h"
#include "base/memory.h"
#include "core/core.h"
#include "iface/net.h"
#include "pipeline/hook.h"
#include "police/police.h"
#include "port/port.h"

#define STAGE_NAME "police"

extern const struct weft_module weft_police_module;
extern const struct weft_noun weft_police_noun;

struct police_state {
	unsigned drop_reason;
	/* This is indexed by interface, and workers read it under RCU. */
	struct weft_policer *policers[WEFT_MAX_INTERFACES];
};

static struct police_state *state_of(const struct weft *weft)
{
	return weft_module_state(weft, &weft_police_module);
}

/* Returns the lanes that may pass. They must all have come in by this interface. */
static weft_lanes meter(const struct police_state *state, unsigned iface,
			const struct weft_batch *batch, weft_lanes lanes, uint64_t now)
{
	struct weft_policer *policer = weft_observe(state->policers[iface]);
	const weft_lanes passed = weft_policer_meter(policer, batch, lanes, now);

	weft_counter_add(batch, policer->passed, weft_count_bits(passed));
	if (passed != lanes)
		weft_counter_add(batch, policer->dropped, weft_count_bits(lanes & ~passed));
	return passed;
}

static weft_lanes police_port(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct police_state *state = context;
	const weft_lanes passed = meter(state, batch->port, batch, lanes, rte_rdtsc());

	if (passed != lanes)
		weft_drop(batch, lanes & ~passed, state->drop_reason);
	return passed;
}

/* One call serves all interfaces but ports. Consecutive lanes of one are metered together. */
static weft_lanes police_interfaces(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct police_state *state = context;
	const uint16_t *ifaces = weft_ingress_interfaces(batch);
	const uint64_t now = rte_rdtsc();
	weft_lanes passed = 0;

	for (weft_lanes left = lanes; left;) {
		const unsigned iface = ifaces[__builtin_ctzll(left)];
		const weft_lanes before = left;

		while (left && ifaces[__builtin_ctzll(left)] == iface)
			left &= left - 1;
		passed |= meter(state, iface, batch, before & ~left, now);
	}
	if (passed != lanes)
		weft_drop(batch, lanes & ~passed, state->drop_reason);
	return passed;
}

static int attach(struct weft *weft, unsigned iface, struct weft_error *error)
{
	struct police_state *state = state_of(weft);
	const struct weft_stage stage = {STAGE_NAME,
					 iface < WEFT_MAX_PORTS ? police_port : police_interfaces,
					 .context = state, .priority = WEFT_POLICE_STAGE_PRIORITY,
					 .flags = WEFT_STAGE_KEEPS_HEADERS};

	if (!state->drop_reason) {
		const int reason = weft_drop_reason(
			weft, "policed", "it came in above the interface's policed rate", error);

		if (reason < 0)
			return reason;
		state->drop_reason = reason;
	}
	return weft_hook_attach(weft->pipeline, WEFT_HOOK_INGRESS, iface, &stage, error);
}

static unsigned longest_frame(unsigned mtu)
{
	return mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN;
}

/* Returns the interface that decides this one's MTU, which is itself or an ancestor. */
static unsigned mtu_owner(const struct weft *weft, unsigned iface)
{
	const struct weft_iface *ifaces = weft->net->ifaces;

	while (!ifaces[iface].own_mtu && ifaces[iface].parent != WEFT_NO_IFACE)
		iface = ifaces[iface].parent;
	return iface;
}

/*
 * Returns the MTU that a burst must allow for. A bond's or a bridge's follows its members, and
 * nothing can refuse that, so every interface that is not on a port must allow for the largest.
 */
static unsigned mtu_of(const struct weft *weft, unsigned iface)
{
	const struct weft_iface *ifaces = weft->net->ifaces;
	const unsigned owner = mtu_owner(weft, iface);

	if (iface >= WEFT_MAX_PORTS && ifaces[iface].parent >= WEFT_MAX_PORTS)
		return WEFT_MAX_MTU;
	/* A port's link has no MTU until its device has been probed, but its configuration has. */
	return owner < WEFT_MAX_PORTS ? weft->ports[owner]->config.mtu : ifaces[owner].own_mtu;
}

/* Checks the policers of an interface, and of those that would follow it to a new MTU. */
static int check_mtu(struct weft *weft, unsigned changed, unsigned mtu, struct weft_error *error)
{
	const struct police_state *state = state_of(weft);

	for (unsigned iface = 0; iface < weft->net->iface_end; iface++) {
		const struct weft_policer *policer = state->policers[iface];

		if (policer && policer->burst < longest_frame(mtu) &&
		    (iface == changed || mtu_owner(weft, iface) == changed))
			return weft_fail(error, ERANGE,
					 "the policer's burst of %u bytes on %s would never pass a "
					 "full frame: first give it at least %u",
					 policer->burst, weft->net->ifaces[iface].name,
					 longest_frame(mtu));
	}
	return 0;
}

/* Frees a policer once no worker can be using it. NULL is allowed. */
static void retire(struct weft *weft, struct weft_policer *policer)
{
	if (!policer)
		return;
	weft_counter_destroy(weft, policer->passed);
	weft_counter_destroy(weft, policer->dropped);
	weft_rcu_free(&weft->rcu, policer);
}

static void remove_policer(struct weft *weft, unsigned iface)
{
	struct weft_policer **policer = &state_of(weft)->policers[iface];

	if (!*policer)
		return;
	weft_hook_detach(weft->pipeline, WEFT_HOOK_INGRESS, iface, STAGE_NAME);
	retire(weft, *policer);
	*policer = NULL;
}

int weft_police_set(struct weft *weft, const char *name, const struct weft_police_config *config,
		    struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int iface = weft_iface_find(weft->net, name, error);

	if (iface < 0)
		return iface;
	if (weft_iface_check_crossed(weft->net, iface, error))
		return -EINVAL;

	struct weft_policer **current = &state_of(weft)->policers[iface], *old = *current;
	struct weft_policer *policer = weft_zalloc(sizeof(*policer));
	if (!policer)
		return weft_fail_memory(error, "a policer");

	int status = weft_policer_init(policer, config, longest_frame(mtu_of(weft, iface)), error);
	status = status ?: weft_counter_create(weft, &policer->passed, error);
	status = status ?: weft_counter_create(weft, &policer->dropped, error);
	if (status == 0) {
		weft_publish(*current, policer);
		if (!old && (status = attach(weft, iface, error)) < 0)
			*current = NULL;
	}
	retire(weft, status < 0 ? policer : old);
	return status;
}

/* Returns the index of the interface, if it has a policer. */
static int find(struct weft *weft, const char *name, struct weft_error *error)
{
	const int iface = weft_iface_find(weft->net, name, error);

	if (iface >= 0 && !state_of(weft)->policers[iface])
		return weft_fail(error, ENOENT, "%s has no policer; `police set` adds one", name);
	return iface;
}

int weft_police_del(struct weft *weft, const char *name, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int iface = find(weft, name, error);

	if (iface < 0)
		return iface;
	remove_policer(weft, iface);
	return 0;
}

int weft_police_get(struct weft *weft, const char *name, struct weft_police_info *info,
		    struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int iface = find(weft, name, error);

	if (iface < 0)
		return iface;

	const struct weft_policer *policer = state_of(weft)->policers[iface];
	*info = (struct weft_police_info){
		.config = policer->config,
		.burst = policer->burst,
		.passed = weft_counter_sum(weft, policer->passed),
		.dropped = weft_counter_sum(weft, policer->dropped),
	};
	return 0;
}

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	if (event->kind == WEFT_EVENT_DELETING)
		remove_policer(weft, event->interface);
	return event->kind == WEFT_EVENT_MTU ? check_mtu(weft, event->interface, event->mtu, error)
					     : 0;
}

static void destroy_all(struct weft *weft, void *state)
{
	for (unsigned iface = 0; iface < WEFT_MAX_INTERFACES; iface++)
		remove_policer(weft, iface);
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"police show", NULL, {{"port", "port"}}, (const struct weft_metric[]){
		{"passed", "police_passed_packets_total", "Packets that a policer let in."},
		{"dropped", "police_dropped_packets_total", "Packets that a policer dropped."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_police_module = {
	.name = "police",
	.state_size = sizeof(struct police_state),
	.destroy = destroy_all,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_police_noun, NULL},
	.metrics = metrics,
};
