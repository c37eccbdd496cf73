/* SPDX-License-Identifier: BSD-3-Clause */
/* Learning, soliciting and ageing neighbours follow RFC 4861 7.2 and 7.3, for ARP as well. */
#pragma once

#include "iface/neighbor.h"
#include "ip/router.h"

/* A neighbour has failed if it answers none of this many solicitations. */
#define WEFT_SOLICITATIONS 3
#define WEFT_MAX_LEARNT (WEFT_MAX_NEIGHBORS / 2)

enum weft_heard {
	WEFT_HEARD_NEIGHBOR,
	WEFT_HEARD_DUPLICATE, /* Another node has advertised an address of ours. */
	WEFT_HEARD_MLD1_QUERY,
	WEFT_HEARD_MLD2_QUERY,
};

/* A worker tells the control thread in this form what it has seen of a neighbour. */
struct weft_neighbor_report {
	struct weft_ip ip;
	uint8_t kind; /* This is an enum weft_heard. */
	bool create; /* An entry is wanted. Without `mac`, packets are waiting for it. */
	bool confirmed; /* It has answered our solicitation. */
	bool override; /* `mac` replaces the address that we have. */
	struct weft_mac mac; /* It is all zeros if none was given. */
	uint16_t iface;
	uint32_t generation; /* The report counts only while the interface has this generation. */
};

/*
 * Workers call this. If the ring is full, the report is lost, as the packet itself might have been.
 * Half of the ring is reserved for neighbours that are being resolved, so a flood cannot block
 * them.
 */
static inline void weft_neighbor_report(struct weft_router *router,
					const struct weft_neighbor_report *report)
{
	const uint32_t known = weft_neighbor_find(&router->net, report->iface, &report->ip);
	const bool awaited = known ? !weft_adjacency_max_frame(&router->net, known)
				   : weft_mac_is_zero(&report->mac) && report->create;

	if (!known && !report->create && report->kind == WEFT_HEARD_NEIGHBOR)
		return;
	if (awaited || rte_ring_count(router->reports) < rte_ring_get_capacity(router->reports) / 2)
		rte_ring_mp_enqueue_bulk_elem(router->reports, report, sizeof(*report), 1, NULL);
}

/* Starts a report about a neighbour that was heard on an interface just now. */
static inline struct weft_neighbor_report weft_neighbor_heard_on(const struct weft_router *router,
								 unsigned iface)
{
	return (struct weft_neighbor_report){
		.iface = iface, .generation = weft_generation(router->net.pipeline, iface)};
}

void weft_neighbor_update(struct weft_router *router, const struct weft_neighbor_report *report);
void weft_neighbors_age(struct weft_router *router, uint64_t now_ms);
