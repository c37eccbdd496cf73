/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses what the kernel says over rtnetlink into plain structs. */
#pragma once

#include <weft/route.h>

#define WEFT_IFF_LOWER_UP (1 << 16) /* <net/if.h> lacks this flag. */

struct weft_kernel_path {
	uint32_t link; /* This is the interface's index in the kernel. */
	uint16_t weight;
	bool dead;
	struct weft_ip via;
};

struct weft_kernel_route {
	uint32_t table, metric;
	uint32_t origin; /* This is a digest of what else tells IPv4 routes of one metric apart. */
	uint32_t nexthop_id; /* The route uses this nexthop object, unless it is 0. */
	bool from_address; /* The kernel made the route for an address. */
	enum weft_route_type type;
	bool selective; /* It selects by more than the destination. */
	bool unsupported; /* It encapsulates, or does not name its paths. */
	bool solitary; /* This IPv6 route never shares flows with others of its metric. */
	unsigned path_count;
	struct weft_kernel_path paths[WEFT_MAX_NEXTHOPS];
};

struct weft_kernel_link {
	uint32_t macvlan_of; /* The link is a macvlan on this one, unless it is 0. */
	uint32_t vrf_table; /* The link is a VRF device for this table, unless it is 0. */
	struct weft_mac mac; /* Only a macvlan's is filled in. */
};

enum weft_kernel_subject {
	WEFT_KERNEL_LINK,
	WEFT_KERNEL_ADDRESS,
	WEFT_KERNEL_NEIGHBOR,
	WEFT_KERNEL_ROUTE,
	WEFT_KERNEL_NEXTHOP, /* Only its id is read, since routes spell out its paths. */
	WEFT_KERNEL_DONE, /* This ends a dump, or answers a request. */
};

struct weft_kernel_message {
	enum weft_kernel_subject subject;
	bool gone; /* An address also counts as gone while it may not be used. */
	bool host_scope; /* The address is never a source towards another host. */
	uint16_t flags; /* These are NLM_F_* flags. */
	int error; /* A dump or a request ends with 0, or with a negative errno value. */
	uint32_t link; /* A link, an address and a neighbour have this index. */
	uint32_t state, changed; /* A link has IFF_* flags here, and a neighbour a NUD_* state. */
	uint32_t nexthop_id;
	struct weft_prefix prefix; /* An address, a neighbour and a route have one. */
	struct weft_mac mac; /* This is a neighbour's address, or zeros if it has none. */
	struct weft_kernel_link info;
	struct weft_kernel_route route;
};

typedef void weft_kernel_visit(const struct weft_kernel_message *message, void *context);

/*
 * Visits the messages of one datagram, which is aligned to 4 bytes, but for those of other subjects
 * and families. Returns 0, or -EBADMSG at the first that is malformed.
 */
int weft_netlink_parse(const void *buffer, size_t size, weft_kernel_visit *visit, void *context);
