/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/core.h"
#include "ip/announce.h"

extern const struct weft_noun weft_address_noun, weft_neighbor_noun, weft_route_noun,
	weft_icmp_noun;

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	weft_router_service(weft->router, now_ms);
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
	{0},
};
/* clang-format on */

const struct weft_module weft_ip_module = {
	.name = "ip",
	.periodic = periodic,
	.event = event,
	.nouns = (const struct weft_noun *const[]){&weft_address_noun, &weft_neighbor_noun,
						   &weft_route_noun, &weft_icmp_noun, NULL},
	.metrics = metrics,
};
