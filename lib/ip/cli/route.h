/* SPDX-License-Identifier: BSD-3-Clause */
/* The files of the `route` commands share these declarations. */
#pragma once

#include "cli/command.h"

/* This is a route as a command gives it. It owns its names, so it outlasts its line. */
struct weft_route_text {
	struct weft_route route;
	bool is_listing; /* It comes from a listing, which says more than Weft uses. */
	bool is_default;
	bool is_implied; /* It comes with an address, so it must not be added. */
	bool has_ip4_mark, has_ip6_mark; /* These tell the family of a `default`. */
	bool has_metric;
	bool is_kernels; /* Linux made it, perhaps for an address. */
	struct weft_nexthop nexthops[WEFT_MAX_NEXTHOPS];
	char vrf[WEFT_NAME_SIZE];
	char devs[WEFT_MAX_NEXTHOPS][WEFT_NAME_SIZE];
};

extern const char *const weft_route_type_names[], *const weft_route_source_names[];

/* Takes "[TYPE] PREFIX|default", and what follows on the line. */
int weft_route_parse(struct weft_route_text *text, struct weft_args *args, bool is_listing);
/* Takes a further line of next hops. */
int weft_route_parse_more(struct weft_route_text *text, struct weft_args *args);
/* After its last line: gives `default` a family. */
void weft_route_settle(struct weft_route_text *text);

json_t *weft_route_json(const struct weft_call *call, const struct weft_route *route);

int weft_route_run_load(struct weft_call *call, struct weft_args *args);
int weft_route_run_get(struct weft_call *call, struct weft_args *args);
int weft_route_run_show(struct weft_call *call, struct weft_args *args);
int weft_route_config(struct weft_call *call);
