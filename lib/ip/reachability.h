/* SPDX-License-Identifier: BSD-3-Clause */
/* Learning, soliciting and ageing neighbours follow RFC 4861 7.2 and 7.3, for ARP as well. */
#pragma once

#include "iface/neighbor.h"
#include "ip/router.h"

#define WEFT_SOLICITATIONS 3 /* A neighbour that answers none of so many has failed. */

/* A worker tells the control thread in this form what it has seen of a neighbour. */
struct weft_neighbor_report {
	struct weft_ip ip;
	bool create; /* An entry is wanted. Without `mac`, packets are waiting for it. */
	bool confirmed; /* It has answered our solicitation. */
	bool override; /* `mac` replaces the address that we have. */
	struct weft_mac mac; /* It is all zeros if none was given. */
	uint16_t iface;
	uint32_t generation; /* The report counts only while the interface has this generation. */
};

/* Workers call this. A report that finds the ring full is lost, as the packet might have been. */
static inline void weft_neighbor_report(struct weft_router *router,
					const struct weft_neighbor_report *report)
{
	if (report->create || weft_neighbor_find(&router->net, report->iface, &report->ip))
		rte_ring_mp_enqueue_bulk_elem(router->reports, report, sizeof(*report), 1, NULL);
}

/* Starts a report about a neighbour that was heard on an interface just now. */
static inline struct weft_neighbor_report weft_neighbor_heard_on(const struct weft_router *router,
								 unsigned iface)
{
	return (struct weft_neighbor_report){
		.iface = iface, .generation = weft_generation(router->net.pipeline, iface)};
}

void weft_neighbor_update(struct weft_net *net, const struct weft_neighbor_report *report);
void weft_neighbors_read_reports(struct weft_router *router);
void weft_neighbors_age(struct weft_router *router, uint64_t now_ms);
