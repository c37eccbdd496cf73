/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage drops packets whose source has no route back (RFC 3704). In strict mode, that route
 * must leave by the interface that the packet came in by.
 */
#include "rpf/rpf.h"

#include <weft/module.h>

#include "iface/group.h"
#include "ip/stage.h"

/* Every path of an ECMP route counts, and every backup route (RFC 3704 2.3). */
static bool leads_out_of(const struct weft_net *net, uint32_t adjacency, unsigned iface)
{
	if (adjacency < WEFT_ADJ_CONNECTED)
		return false;
	if (!weft_adjacency_is_group(adjacency))
		return iface == WEFT_ANY_IFACE || weft_adjacency_iface(net, adjacency) == iface;

	const struct weft_nexthop_group *group = weft_group_at(net, adjacency);
	for (unsigned n = 0; group && n < group->count; n++)
		if (leads_out_of(net, group->members[n].adjacency, iface))
			return true;
	/* A missing group means that the route was replaced just now, so the packet passes. */
	return !group;
}

weft_lanes weft_rpf_check(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_rpf *rpf = context;
	const struct weft_router *router = weft_router_of(batch);
	const uint16_t *ifaces = weft_ingress_interfaces(batch);
	weft_lanes failed = 0;

	weft_for_each_lane(lane, lanes) {
		const unsigned iface = ifaces[lane];
		const struct weft_ip source = weft_ip_source(batch->frame[lane] + WEFT_L3);
		const bool strict = weft_observe(rpf->modes[iface]) == WEFT_RPF_STRICT;

		if (leads_out_of(&router->net, weft_route_lookup_one(router, iface, &source),
				 strict ? iface : WEFT_ANY_IFACE))
			continue;
		failed |= weft_bit(lane);
		weft_counter_add(batch, rpf->dropped[iface], 1);
	}
	weft_drop(batch, failed, rpf->reason);
	return lanes & ~failed;
}
