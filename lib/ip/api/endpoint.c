/* SPDX-License-Identifier: BSD-3-Clause */
/* The control side of <weft/endpoint.h>. */
#include <limits.h>
#include <stdlib.h>

#include "core/core.h"
#include "ip/gro.h"
#include "ip/vrf.h"
#include "sched/sched.h"
#include "sched/worker.h"

static struct weft_match match_of(const struct weft_endpoint *endpoint)
{
	const uint8_t bits = weft_family_bits(endpoint->address.family);

	return (struct weft_match){
		.fields = WEFT_MATCH_PROTO | (endpoint->address.family ? WEFT_MATCH_DST : 0) |
			  (endpoint->port ? WEFT_MATCH_DPORT : 0) |
			  (endpoint->peer_port ? WEFT_MATCH_SRC | WEFT_MATCH_SPORT : 0),
		.proto = endpoint->protocol,
		.dst = {endpoint->address, bits},
		.dport = {endpoint->port, endpoint->port},
		.src = {endpoint->peer, bits},
		.sport = {endpoint->peer_port, endpoint->peer_port},
	};
}

int weft_endpoint_add(struct weft *weft, const struct weft_endpoint *endpoint,
		      struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_flow_policy flow = {match_of(endpoint), endpoint->policy,
					      .of_endpoint = true};
	const int vrf = weft_vrf_find(weft->router, endpoint->vrf, error);
	int status = RTE_MIN(vrf, 0)
			     ?: flow.policy ? weft_sched_add_flow(weft->sched, &flow, error)
					    : 0;

	if (status)
		return status;
	status = weft_endpoints_add(&weft->router->endpoints, vrf, endpoint, error);
	weft->router->vrfs[vrf]->endpoints += !status;
	if (status && flow.policy)
		weft_sched_del_flow(weft->sched, &flow.match, true, NULL);
	return status;
}

int weft_endpoint_del(struct weft *weft, const char *name, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_endpoint_entry *entry = weft_endpoints_remove(&weft->router->endpoints, name);

	if (!entry)
		return weft_fail(error, ENOENT, "there is no endpoint %s", name);

	const struct weft_match match = match_of(&entry->endpoint);
	if (entry->endpoint.policy)
		weft_sched_del_flow(weft->sched, &match, true, NULL);
	weft_rcu_synchronize(&weft->rcu);
	weft->router->vrfs[entry->key.vrf]->endpoints--;
	free(entry);
	return 0;
}

int weft_forward_gro_set(struct weft *weft, const char *port, bool on, struct weft_error *error)
{
	const struct weft_stage gro = {.name = "gro",
				       .batch = weft_gro_forwarded,
				       .context = weft->router,
				       .priority = INT_MIN};
	const int status = on ? weft_stage_attach(weft, WEFT_HOOK_FORWARD, port, &gro, error)
			      : weft_stage_detach(weft, WEFT_HOOK_FORWARD, port, gro.name, error);

	return status == -EEXIST || status == -ENOENT ? 0 : status;
}

struct weft_batch *weft_worker_batch(struct weft_worker *worker)
{
	return weft_runner_batch(worker->runner);
}
