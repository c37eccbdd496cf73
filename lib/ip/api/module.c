/* SPDX-License-Identifier: BSD-3-Clause */
/* This module registers the commands and metrics of IP, and runs its timers. */
#include "core/core.h"
#include "core/journal.h"
#include "ip/announce.h"
#include "ip/stage.h"

extern const struct weft_noun weft_address_noun, weft_neighbor_noun, weft_route_noun,
	weft_nexthop_noun, weft_icmp_noun;

static void periodic(struct weft *weft, void *reassembly_watch, uint64_t now_ms)
{
	uint64_t refused = 0;

	weft_router_service(weft->router, now_ms);
	for (unsigned worker = 0; worker < weft->workers; worker++)
		refused += weft_counter_read(&weft->router->workers[worker].fragments_refused);
	weft_journal_watch(weft, reassembly_watch, "reassembly", NULL, refused, now_ms);
}

static int event(struct weft *weft, void *state, const struct weft_event *event,
		 struct weft_error *error)
{
	if (event->kind == WEFT_EVENT_ADDED || event->kind == WEFT_EVENT_CHANGED)
		weft_announce_follow_link(weft->router, event->interface);
	return 0;
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"route summary", NULL, {{"family", "family"}}, (const struct weft_metric[]){
		{"routes", "routes", "Routes in the table."},
		{"bytes", "route_table_bytes", "Memory that the table takes."},
		{0}}},
	{"neighbor summary", .metrics = (const struct weft_metric[]){
		{"learnt", "neighbors_learnt", "Neighbours that were not configured."},
		{"evicted", "neighbors_evicted_total", "Neighbours that gave way in a full table."},
		{"refused", "neighbors_refused_total", "Neighbours that found no room."},
		{0}}},
	{"nexthop show limit 4096", NULL, {{"address", "via"}, {"interface", "dev"}}, (const struct weft_metric[]){
		{"usable", "nexthop_up", "1 while the gateway is resolved and its link is up."},
		{"flaps", "nexthop_flaps_total", "Times that the gateway has stopped answering."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_ip_module = {
	.name = "ip",
	.state_size = sizeof(struct weft_table_watch),
	.periodic = periodic,
	.event = event,
	.nouns = (const struct weft_noun *const[]){&weft_address_noun, &weft_neighbor_noun,
						   &weft_route_noun, &weft_nexthop_noun,
						   &weft_icmp_noun, NULL},
	.metrics = metrics,
};
