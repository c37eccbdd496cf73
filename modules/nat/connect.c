/* SPDX-License-Identifier: BSD-3-Clause */
/* This creates the connection for the first packet of a flow, under source or destination NAT. */
#include "iface/net.h"
#include "nat/stage.h"

struct weft_nat_job weft_nat_job(struct weft_nat *nat, struct weft_batch *batch, unsigned iface)
{
	return (struct weft_nat_job){nat,
				     batch,
				     weft_tracking(nat->tracker, batch),
				     &weft_runner(batch)->headers,
				     weft_observe(nat->interfaces[iface]),
				     iface,
				     weft_observe(nat->tracker->net->ifaces[iface].vrf)};
}

struct weft_flow *weft_nat_look_again(const struct weft_nat_job *job, unsigned lane)
{
	const struct weft_flow_key key = weft_nat_key(job, lane);
	bool reply;

	if (job->tracking->errors >> lane & 1)
		return weft_conntrack_follow_error(job->nat->tracker, job->batch, lane, job->zone);

	struct weft_flow *flow = weft_flow_find(job->nat->tracker->connections, &key, &reply);
	if (flow && flow != weft_nat_flow(job, lane))
		weft_conntrack_follow(job->nat->tracker, job->batch, lane, flow, reply);
	return flow;
}

/*
 * Returns whether a clashing connection may be removed. It must have no translation, and either
 * have the same key as the new one (-EEXIST) or be unanswered.
 */
static bool gives_way(const struct weft_flow *other, int status)
{
	return other && !weft_connection(other)->translation &&
	       (status == -EEXIST || !weft_state_is_answered(weft_flow_get_timer(other)));
}

static unsigned reason_for(const struct weft_nat *nat, int status)
{
	if (status == -EPROTO)
		return nat->drops[WEFT_NAT_DROP_INVALID];
	return status == -ENOSPC ? nat->tracker->drop_full : nat->tracker->drop_clash;
}

void weft_nat_connect(const struct weft_nat_job *job, unsigned lane, struct weft_nat_rule *rule,
		      enum weft_flow_end end, struct weft_nat_endpoint to,
		      struct weft_flow *mapping)
{
	struct weft_nat *nat = job->nat;
	const struct weft_flow_key key = weft_nat_key(job, lane);
	const struct weft_connection connection = {
		weft_nat_translation(rule, key.proto, end == WEFT_FLOW_DST),
		mapping ? weft_flow_number(nat->mappings, mapping) : 0};
	struct weft_flow_key reply = weft_flow_key_reverse(&key);
	struct weft_flow *other = NULL;
	unsigned attempts = 3;
	int status;

	*(end == WEFT_FLOW_SRC ? reply.dst : reply.src) = to.address;
	*(end == WEFT_FLOW_SRC ? &reply.ports.dst : &reply.ports.src) = to.port;
	while ((status = weft_conntrack_create(nat->tracker, job->batch, lane, &key, &reply,
					       connection, &other)) &&
	       gives_way(other, status) && --attempts)
		weft_flow_remove(nat->tracker->connections, other);
	if (!status)
		weft_counter_add(job->batch, rule->created, 1);
	else if (mapping)
		weft_mapping_put(nat, mapping);
	/* Another worker may just have made this very connection. */
	if (status == -EEXIST && (other = weft_nat_look_again(job, lane)) &&
	    weft_connection(other)->translation == connection.translation &&
	    !(job->tracking->replies >> lane & 1))
		status = 0;
	if (status)
		weft_nat_drop(job, lane, reason_for(nat, status));
	else
		weft_nat_translate(job, lane, end);
}
