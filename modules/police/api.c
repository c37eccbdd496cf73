/* SPDX-License-Identifier: BSD-3-Clause */
/* <weft/police.h>. A port has the stage only while it has a policer. */
#include "police/police.h"

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_ether.h>

#include "core/core.h"
#include "pipeline/hook.h"
#include "port/port.h"

#define STAGE_NAME "police"

extern const struct weft_module weft_police_module;
extern const struct weft_noun weft_police_noun;

/* The module's state is one of these for each port. */
struct weft_policing {
	struct weft_policer *policer;
	unsigned reason;
};

static struct weft_policing *policing_of(const struct weft *weft)
{
	return weft_module_state(weft, &weft_police_module);
}

static weft_lanes police(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_policing *policing = context;
	const weft_lanes passed =
		weft_policer_meter(weft_observe(policing->policer), batch, lanes, rte_rdtsc());

	if (passed != lanes)
		weft_drop(batch, lanes & ~passed, policing->reason);
	return passed;
}

static int attach(struct weft *weft, unsigned port, struct weft_error *error)
{
	const int reason = weft_drop_reason(weft, "policed",
					    "it came in above the port's policed rate", error);
	const struct weft_stage stage = {STAGE_NAME, police, .context = &policing_of(weft)[port],
					 .priority = WEFT_POLICE_STAGE_PRIORITY};

	if (reason < 0)
		return reason;
	policing_of(weft)[port].reason = reason;
	return weft_hook_attach(weft->pipeline, WEFT_HOOK_INGRESS, port, &stage, error);
}

static unsigned longest_frame(unsigned mtu)
{
	return mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN;
}

static int check_mtu(struct weft *weft, unsigned port, unsigned mtu, struct weft_error *error)
{
	struct weft_police_info info;

	if (!policing_of(weft)[port].policer)
		return 0;
	weft_policer_describe(policing_of(weft)[port].policer, &info);
	if (info.burst < longest_frame(mtu))
		return weft_fail(error, ERANGE,
				 "the policer's burst of %u bytes would never pass a full frame: "
				 "first give it at least %u",
				 info.burst, longest_frame(mtu));
	return 0;
}

static void forget(struct weft *weft, unsigned port)
{
	if (!policing_of(weft)[port].policer)
		return;
	weft_hook_detach(weft->pipeline, WEFT_HOOK_INGRESS, port, STAGE_NAME);
	free(policing_of(weft)[port].policer);
	policing_of(weft)[port].policer = NULL;
}

int weft_police_set(struct weft *weft, const char *name, const struct weft_police_config *config,
		    struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_port *port = weft_engine_port(weft, name, error);

	if (!port)
		return -ENODEV;

	struct weft_policing *policing = &policing_of(weft)[port->index];
	struct weft_policer *old = policing->policer, *policer;
	int status = weft_policer_create(config, longest_frame(port->config.mtu), &policer, error);

	if (status < 0)
		return status;
	weft_publish(policing->policer, policer);
	weft_rcu_free(&weft->rcu, old);
	if (!old && (status = attach(weft, port->index, error)) < 0) {
		policing->policer = NULL;
		free(policer);
	}
	return status;
}

/* Returns the index of the port, if it has a policer. */
static int find(struct weft *weft, const char *name, struct weft_error *error)
{
	const struct weft_port *port = weft_engine_port(weft, name, error);

	if (!port)
		return -ENODEV;
	if (!policing_of(weft)[port->index].policer)
		return weft_fail(error, ENOENT, "port %s has no policer; `police set` adds one",
				 name);
	return port->index;
}

int weft_police_del(struct weft *weft, const char *name, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int port = find(weft, name, error);

	if (port < 0)
		return port;
	forget(weft, port);
	return 0;
}

int weft_police_get(struct weft *weft, const char *name, struct weft_police_info *info,
		    struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int port = find(weft, name, error);

	if (port < 0)
		return port;
	weft_policer_describe(policing_of(weft)[port].policer, info);
	return 0;
}

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	if (event->interface >= WEFT_MAX_PORTS)
		return 0;
	if (event->kind == WEFT_EVENT_DELETING)
		forget(weft, event->interface);
	return event->kind == WEFT_EVENT_MTU ? check_mtu(weft, event->interface, event->mtu, error)
					     : 0;
}

static void destroy_all(struct weft *weft, void *state)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		forget(weft, port);
}

const struct weft_module weft_police_module = {
	.name = "police",
	.state_size = sizeof(struct weft_policing[WEFT_MAX_PORTS]),
	.destroy = destroy_all,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_police_noun, NULL},
};
