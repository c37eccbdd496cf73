/* SPDX-License-Identifier: BSD-3-Clause */
/* A VRF is a kind of interface. Its members, and its own addresses, use its routing tables. */
#pragma once

#include "ip/router.h"

extern const struct weft_iface_kind weft_vrf_kind;

/* Makes empty tables, and publishes them under this number. */
void weft_vrf_tables_init(struct weft_router *router, struct weft_vrf_tables *vrf, unsigned number);
/* No worker may still be able to reach them. */
void weft_vrf_tables_destroy(struct weft_router *router, unsigned number);

/* Returns the number of the VRF of this name, or fails. NULL names the default VRF. */
int weft_vrf_find(const struct weft_router *router, const char *name, struct weft_error *error);

/* Returns the name of an interface's VRF, or NULL for the default VRF. */
static inline const char *weft_vrf_name_of(const struct weft_router *router, unsigned iface)
{
	const struct weft_vrf_tables *vrf = weft_vrf_of(router, iface);

	return vrf == &router->default_vrf ? NULL : router->net.ifaces[vrf->iface].name;
}
