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
	const struct weft_stage stage = {STAGE_NAME, police, .context = &weft->policing[port],
					 .priority = WEFT_POLICE_STAGE_PRIORITY};

	if (reason < 0)
		return reason;
	weft->policing[port].reason = reason;
	return weft_hook_attach(weft->pipeline, WEFT_HOOK_INGRESS, port, &stage, error);
}

static unsigned longest_frame(unsigned mtu)
{
	return mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN;
}

int weft_engine_check_policer(struct weft *weft, unsigned port, unsigned mtu,
			      struct weft_error *error)
{
	struct weft_police_info info;

	if (!weft->policing[port].policer)
		return 0;
	weft_policer_describe(weft->policing[port].policer, &info);
	if (info.burst < longest_frame(mtu))
		return weft_fail(error, ERANGE,
				 "the policer's burst of %u bytes would never pass a full frame: "
				 "first give it at least %u",
				 info.burst, longest_frame(mtu));
	return 0;
}

void weft_engine_forget_policer(struct weft *weft, unsigned port)
{
	if (!weft->policing[port].policer)
		return;
	weft_hook_detach(weft->pipeline, WEFT_HOOK_INGRESS, port, STAGE_NAME);
	free(weft->policing[port].policer);
	weft->policing[port].policer = NULL;
}

int weft_police_set(struct weft *weft, const char *name, const struct weft_police_config *config,
		    struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_port *port = weft_engine_port(weft, name, error);

	if (!port)
		return -ENODEV;

	struct weft_policing *policing = &weft->policing[port->index];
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
	if (!weft->policing[port->index].policer)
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
	weft_engine_forget_policer(weft, port);
	return 0;
}

int weft_police_get(struct weft *weft, const char *name, struct weft_police_info *info,
		    struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int port = find(weft, name, error);

	if (port < 0)
		return port;
	weft_policer_describe(weft->policing[port].policer, info);
	return 0;
}
