/* SPDX-License-Identifier: BSD-3-Clause */
/* What the kernel says over rtnetlink, as plain structs. It reads a buffer, and does no more. */
#pragma once

#include <weft/route.h>

struct weft_kernel_path {
	uint32_t link; /* the kernel's index of the interface */
	uint16_t weight;
	bool dead;
	struct weft_ip via;
};

struct weft_kernel_route {
	uint32_t table, metric;
	uint32_t origin; /* a digest of what else tells IPv4 routes of one metric apart */
	enum weft_route_type type;
	/* It selects by more than the destination, encapsulates, or does not name its paths. */
	bool selective, unsupported;
	bool solitary; /* an IPv6 route that never shares flows with others of its metric */
	unsigned path_count;
	struct weft_kernel_path paths[WEFT_MAX_NEXTHOPS];
};

enum weft_kernel_subject {
	WEFT_KERNEL_LINK,
	WEFT_KERNEL_ADDRESS,
	WEFT_KERNEL_NEIGHBOR,
	WEFT_KERNEL_ROUTE,
	WEFT_KERNEL_NEXTHOP, /* a nexthop object; routes spell out what it holds */
	WEFT_KERNEL_DONE, /* the end of a dump */
};

struct weft_kernel_message {
	enum weft_kernel_subject subject;
	bool gone; /* for an address, also while it may not be used */
	uint16_t flags; /* NLM_F_* */
	int error; /* of a dump: 0, or a negative errno value */
	uint32_t link; /* of a link, an address or a neighbour */
	uint32_t state, changed; /* IFF_* of a link; `state` is NUD_* of a neighbour */
	struct weft_prefix prefix; /* of an address, a neighbour or a route */
	struct weft_mac mac; /* of a neighbour; zeros if it has none */
	struct weft_kernel_route route;
};

typedef void weft_kernel_visit(const struct weft_kernel_message *message, void *context);

/*
 * Visits the messages of one datagram, which is aligned to 4 bytes, but for those of other subjects
 * and families. Returns 0, or -EBADMSG at the first that is malformed.
 */
int weft_netlink_parse(const void *buffer, size_t size, weft_kernel_visit *visit, void *context);
