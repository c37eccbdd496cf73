/* SPDX-License-Identifier: BSD-3-Clause */
/* This file makes and configures the tracker, and has the stages that confirm connections. */
#include "base/memory.h"
#include "conntrack/control.h"
#include "conntrack/packet.h"
#include "core/core.h"
#include "ip/vrf.h"
#include "pipeline/hook.h"
#include "port/api/ports.h"

#define STAGE_NAME "conntrack"
#define WORKER_BYTES (WEFT_MAX_WORKERS * sizeof(struct weft_conntrack_worker))

enum {
	DATAGRAM_SECONDS = 2,
	/* A look at the counters takes their cache lines from the workers, so it is rare. */
	WATCH_PERIOD_MS = 250,
	/* This runs after the filter, including a VLAN's outbound filter. */
	STAGE_PRIORITY = WEFT_FILTER_STAGE_PRIORITY + 1,
};

/* These are the least that RFC 5382 (REQ-5) and RFC 5508 (REQ-2) allow, and RFC 4787's advice. */
const uint32_t weft_default_timeouts[WEFT_TIMEOUT_KINDS] = {
	[WEFT_TIMEOUT_TCP_OPENING] = 240, [WEFT_TIMEOUT_TCP_ESTABLISHED] = 7440,
	[WEFT_TIMEOUT_TCP_CLOSING] = 240, [WEFT_TIMEOUT_UDP] = 300,
	[WEFT_TIMEOUT_ICMP] = 60,	  [WEFT_TIMEOUT_OTHER] = 600,
};

static struct weft_flow_timer timer_of(const struct weft_conntrack *tracker, unsigned state)
{
	const struct weft_state_info *info = &weft_connection_states[state];

	return (struct weft_flow_timer){tracker->timeouts[info->timeout], info->evictable};
}

static void release(struct weft_flow *flow, void *context)
{
	const struct weft_conntrack *tracker = context;

	if (weft_connection(flow)->translation && tracker->nat)
		tracker->nat->release(tracker->nat_state, flow);
}

static int add_reasons(struct weft_conntrack *tracker, struct weft_error *error)
{
	struct weft *weft = tracker->weft;
	const int full = weft_drop_reason(weft, "conntrack-full",
					  "the table had no room for its connection", error);
	const int clash = weft_drop_reason(
		weft, "conntrack-clash", "its replies would look like another connection's", error);
	const int fragment = weft_drop_reason(
		weft, "conntrack-fragment", "the first fragment was dropped, or never came", error);

	tracker->drop_full = full;
	tracker->drop_clash = clash;
	tracker->drop_fragment = fragment;
	return full < 0 ? full : clash < 0 ? clash : RTE_MIN(fragment, 0);
}

static void close_tables(struct weft *weft, void *state)
{
	struct weft_conntrack *tracker = state;

	weft_flow_table_destroy(tracker->connections);
	weft_flow_table_destroy(tracker->datagrams);
	weft_unreserve(tracker->workers, WORKER_BYTES);
	tracker->connections = tracker->datagrams = NULL;
	tracker->workers = NULL;
}

int weft_conntrack_open(struct weft_conntrack *tracker, struct weft_error *error)
{
	struct weft *weft = tracker->weft;
	const struct weft_flow_table_config datagrams = {
		WEFT_MAX_DATAGRAMS, .state_size = sizeof(struct weft_datagram_note),
		.timers = {{DATAGRAM_SECONDS, true}}};
	struct weft_flow_table_config connections = {tracker->limit, WEFT_MAX_CONNECTIONS,
						     sizeof(struct weft_connection),
						     .release = release, .context = tracker};

	if (tracker->connections)
		return 0;
	for (unsigned state = 0; state < WEFT_CONNECTION_STATES; state++)
		connections.timers[state] = timer_of(tracker, state);
	tracker->workers = weft_reserve(WORKER_BYTES, false);

	int status = tracker->workers ? add_reasons(tracker, error)
				      : weft_fail_memory(error, "connection tracking");
	status = status ?: weft_flow_table_create(weft, &datagrams, &tracker->datagrams, error);
	status = status ?: weft_flow_table_create(weft, &connections, &tracker->connections, error);
	if (!status) {
		weft->worker_mbufs += WEFT_MAX_WAITING_FRAGMENTS;
		status = weft_engine_provide(weft, error);
		weft->worker_mbufs -= status ? WEFT_MAX_WAITING_FRAGMENTS : 0;
	}
	if (status)
		close_tables(weft, tracker);
	return status;
}

int weft_conntrack_set_limit(struct weft_conntrack *tracker, uint32_t limit,
			     struct weft_error *error)
{
	int status = tracker->nat ? tracker->nat->set_limit(tracker->nat_state, limit, error) : 0;

	if (!status && tracker->connections)
		status = weft_flow_table_set_limit(tracker->connections, limit, error);
	if (!status)
		tracker->limit = limit;
	return status;
}

void weft_conntrack_set_timeout(struct weft_conntrack *tracker, enum weft_timeout_kind kind,
				uint32_t seconds)
{
	tracker->timeouts[kind] = seconds;
	for (unsigned state = 0; tracker->connections && state < WEFT_CONNECTION_STATES; state++)
		weft_flow_table_set_timer(tracker->connections, state, timer_of(tracker, state),
					  NULL);
}

static __rte_always_inline weft_lanes confirm(struct weft_conntrack *tracker,
					      struct weft_batch *batch, weft_lanes lanes,
					      bool outbound)
{
	const weft_lanes ip = weft_conntrack_track_at(tracker, batch, lanes, outbound);

	weft_conntrack_confirm(tracker, batch, ip);
	return lanes;
}

static weft_lanes confirm_in(struct weft_batch *batch, weft_lanes lanes, void *tracker)
{
	return confirm(tracker, batch, lanes, false);
}

static weft_lanes confirm_out(struct weft_batch *batch, weft_lanes lanes, void *tracker)
{
	return confirm(tracker, batch, lanes, true);
}

static void detach(struct weft_conntrack *tracker, unsigned iface)
{
	weft_hook_detach(tracker->weft->pipeline, WEFT_HOOK_INGRESS, iface, STAGE_NAME);
	weft_hook_detach(tracker->weft->pipeline, WEFT_HOOK_EGRESS, iface, STAGE_NAME);
	tracker->watched[iface] = false;
}

int weft_conntrack_watch(struct weft_conntrack *tracker, unsigned iface, bool watched,
			 struct weft_error *error)
{
	struct weft_pipeline *pipeline = tracker->weft->pipeline;
	const struct weft_stage in = {STAGE_NAME, confirm_in, .context = tracker,
				      .priority = STAGE_PRIORITY,
				      .flags = WEFT_STAGE_KEEPS_HEADERS};
	struct weft_stage out = in;

	if (watched == tracker->watched[iface])
		return 0;
	out.batch = confirm_out;

	const int status =
		!watched ? 0
			 : weft_conntrack_open(tracker, error)
				   ?: weft_hook_attach(pipeline, WEFT_HOOK_INGRESS, iface, &in, error)
				   ?: weft_hook_attach(pipeline, WEFT_HOOK_EGRESS, iface, &out, error);
	tracker->watched[iface] = true;
	if (status || !watched)
		detach(tracker, iface);
	return status;
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	struct weft_conntrack *tracker = state;
	const int scratch = weft_scratch_add(weft, error);

	if (scratch < 0)
		return scratch;
	tracker->weft = weft;
	tracker->net = weft->net;
	tracker->scratch = scratch;
	tracker->limit = WEFT_DEFAULT_CONNECTIONS;
	memcpy(tracker->timeouts, weft_default_timeouts, sizeof(tracker->timeouts));
	weft_pipeline_add(weft->pipeline, WEFT_NODE_FRAGMENT_WAIT, &weft_fragment_wait, tracker);
	return 0;
}

static uint64_t overflows_of(struct weft_flow_table *table)
{
	struct weft_flow_table_stats stats = {0};

	if (table)
		weft_flow_table_get_stats(table, &stats);
	return stats.evicted + stats.refused;
}

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	struct weft_conntrack *tracker = state;

	if (now_ms < tracker->next_watch_ms)
		return;
	tracker->next_watch_ms = now_ms + WATCH_PERIOD_MS;
	weft_journal_watch(weft, &tracker->connections_watch, "conntrack", NULL,
			   overflows_of(tracker->connections), now_ms);
	weft_journal_watch(weft, &tracker->datagrams_watch, "conntrack-fragments", NULL,
			   overflows_of(tracker->datagrams), now_ms);
}

struct zone {
	struct weft_flow_table *connections;
	unsigned number;
};

static int remove_in_zone(struct weft_flow *flow, void *context)
{
	const struct zone *zone = context;

	if (weft_flow_zone(flow) == zone->number)
		weft_flow_remove(zone->connections, flow);
	return 0;
}

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	struct weft_conntrack *tracker = state;
	const struct weft_iface *iface = &weft->net->ifaces[event->interface];

	if (iface->kind != &weft_vrf_kind)
		return 0;
	if (event->kind == WEFT_EVENT_ADDED)
		weft_publish(tracker->has_vrfs, true);
	/* The next VRF may get the same number. */
	if (event->kind == WEFT_EVENT_DELETING && tracker->connections)
		weft_flow_table_walk(tracker->connections, remove_in_zone,
				     &(struct zone){tracker->connections, iface->vrf}, NULL);
	return 0;
}

const struct weft_module weft_conntrack_module = {
	.name = "conntrack",
	.state_size = sizeof(struct weft_conntrack),
	.create = create,
	.destroy = close_tables,
	.periodic = periodic,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_conntrack_noun, NULL},
	.metrics = weft_conntrack_metrics,
};
