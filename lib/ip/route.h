/* SPDX-License-Identifier: BSD-3-Clause */
/* The routes that users give. The functions are those of <weft/route.h>. */
#pragma once

#include "iface/net.h"

int weft_routes_set(struct weft_net *net, const struct weft_route *route, bool replace,
		    struct weft_error *error);
int weft_routes_del(struct weft_net *net, const struct weft_prefix *prefix,
		    struct weft_error *error);
int weft_routes_load(struct weft_net *net,
		     int (*next)(struct weft_route *, void *context, struct weft_error *),
		     void *context, struct weft_error *error);

/* Takes an interface out of every route, and removes those that have no other path. */
void weft_routes_forget(struct weft_net *net, unsigned iface);
