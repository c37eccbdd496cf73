/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The router announces itself when an address, a MAC address or a link comes up, with gratuitous
 * ARP, duplicate address detection, unsolicited advertisements and MLD reports. Addresses without
 * routes belong to another stack, which announces them itself.
 */
#pragma once

#include "ip/reachability.h"

struct weft_announcer {
	bool off;
	uint64_t due_ms; /* Nothing is due before this time. */
	struct weft_announced_link {
		struct weft_mac mac; /* The announcements so far were made with this address. */
		struct weft_iface_address link_local;
		unsigned reports_left, groups_reported;
		bool queried; /* The next MLD report answers a query. */
		uint64_t report_due_ms;
		uint64_t mld1_until_ms; /* The link has a querier of version 1 until this time. */
	} links[WEFT_MAX_INTERFACES];
};

/* Sends what is due. Call it every few milliseconds. */
void weft_announce(struct weft_router *router, uint64_t now_ms);
/* Call it after an address was added. */
void weft_announce_soon(struct weft_router *router);
/* Call it after an interface's link may have changed. */
void weft_announce_follow_link(struct weft_router *router, unsigned index);
/* Takes a report of a duplicate address, or of an MLD query. */
void weft_announce_hear(struct weft_router *router, const struct weft_neighbor_report *report);
