/* SPDX-License-Identifier: BSD-3-Clause */
/* What the stages of NAT share. */
#pragma once

#include "conntrack/translate.h"
#include "nat/mapping.h"

/* A job is some tracked IPv4 lanes at one outside interface. */
struct weft_nat_job {
	struct weft_nat *nat;
	struct weft_batch *batch;
	struct weft_tracking *tracking;
	const struct weft_headers *headers;
	const struct weft_nat_interface *rules;
	unsigned iface;
	uint16_t zone;
};

/* Returns a job whose `rules` are NULL if the interface has none. */
struct weft_nat_job weft_nat_job(struct weft_nat *nat, struct weft_batch *batch, unsigned iface);

/* These are the stages. Their context is the struct weft_nat. */
weft_lanes weft_nat_prerouting(struct weft_batch *batch, weft_lanes lanes, void *nat);
weft_lanes weft_nat_postrouting(struct weft_batch *batch, weft_lanes lanes, void *nat);
weft_lanes weft_nat_egress(struct weft_batch *batch, weft_lanes lanes, void *nat);
weft_lanes weft_nat_hairpin(struct weft_batch *batch, weft_lanes lanes, void *nat);

/* These translate each lane, drop it, or leave it alone if no rule concerns it. */
void weft_nat_inbound(const struct weft_nat_job *job, weft_lanes lanes);
void weft_nat_outbound(const struct weft_nat_job *job, weft_lanes lanes);

/* Returns whether an adjacency leads to a pool, at an address that is not the router's own. */
bool weft_nat_is_pool(const struct weft_nat *nat, uint32_t adjacency, uint32_t address);

static inline struct weft_flow_key weft_nat_key(const struct weft_nat_job *job, unsigned lane)
{
	return weft_conntrack_key(job->tracking, job->headers, lane, job->zone);
}

/* Returns NULL if the lane has no connection. */
static inline struct weft_flow *weft_nat_flow(const struct weft_nat_job *job, unsigned lane)
{
	return job->tracking->connected >> lane & 1 ? job->tracking->flows.flow[lane] : NULL;
}

/*
 * An ICMP error about an excluded connection may come from any router on its path, so the rule that
 * its own addresses match does not apply.
 */
static inline bool weft_nat_is_excluded_error(const struct weft_nat_job *job, unsigned lane)
{
	const struct weft_flow *flow = weft_nat_flow(job, lane);

	return job->rules->has_exclusions && job->tracking->errors >> lane & 1 && flow &&
	       !weft_connection(flow)->translation;
}

static inline void weft_nat_drop(const struct weft_nat_job *job, unsigned lane, unsigned reason)
{
	weft_conntrack_refuse(job->nat->tracker, job->batch, weft_bit(lane));
	weft_drop(job->batch, weft_bit(lane), reason);
}

/* Translates a lane of a translated connection. An invalid one must not pass either way. */
static inline void weft_nat_translate(const struct weft_nat_job *job, unsigned lane,
				      enum weft_flow_end end)
{
	if (job->tracking->states[WEFT_INVALID] >> lane & 1 ||
	    !weft_conntrack_translate(job->nat->tracker, job->batch, lane, end))
		weft_nat_drop(job, lane, job->nat->drops[WEFT_NAT_DROP_INVALID]);
}

/*
 * Moves a lane to the connection that its key has now, which an earlier lane may have made or
 * replaced. Returns that connection, or NULL, in which case the lane stays as it is.
 */
struct weft_flow *weft_nat_look_again(const struct weft_nat_job *job, unsigned lane);

/*
 * Makes a lane's translated connection and translates the lane, or drops it. `end` gets the address
 * and port in `to`. It always takes over the reference to `mapping`, which may be NULL.
 */
void weft_nat_connect(const struct weft_nat_job *job, unsigned lane, struct weft_nat_rule *rule,
		      enum weft_flow_end end, struct weft_nat_endpoint to,
		      struct weft_flow *mapping);
