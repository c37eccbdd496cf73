/* SPDX-License-Identifier: BSD-3-Clause */
/* An input is a datagram from the kernel. What the parser lets through must be fit to act on. */
#include "mirror/netlink.h"

#include <errno.h>

#include "base/addr.h"
#include "fuzz.h"

static void check_route(const struct weft_kernel_route *route)
{
	demand(route->type <= WEFT_ROUTE_BROADCAST && route->type != WEFT_ROUTE_CONNECTED,
	       "type %d", route->type);
	demand(route->path_count <= WEFT_MAX_NEXTHOPS, "%u paths", route->path_count);
	demand(route->path_count || route->type != WEFT_ROUTE_UNICAST || route->unsupported,
	       "a route leads nowhere");
	for (unsigned n = 0; n < route->path_count; n++) {
		const struct weft_kernel_path *path = &route->paths[n];

		demand(path->weight >= 1 && path->weight <= 256, "weight %u", path->weight);
		demand(!path->via.family || weft_ip_check(&path->via, NULL) == 0, "a bad gateway");
	}
}

static void check(const struct weft_kernel_message *message, void *context)
{
	const enum weft_kernel_subject subject = message->subject;

	demand(subject <= WEFT_KERNEL_DONE && message->error <= 0, "subject %d, error %d", subject,
	       message->error);
	if (subject == WEFT_KERNEL_ADDRESS || subject == WEFT_KERNEL_NEIGHBOR ||
	    subject == WEFT_KERNEL_ROUTE)
		demand(weft_prefix_check(&message->prefix, NULL) == 0, "a bad prefix");
	if (subject == WEFT_KERNEL_ROUTE)
		check_route(&message->route);
}

void fuzz(const uint8_t *data, size_t size)
{
	const int status = weft_netlink_parse(data, size, check, NULL);

	demand(status == 0 || status == -EBADMSG, "status %d", status);
}
