/* SPDX-License-Identifier: BSD-3-Clause */
/* The neighbour table of both families. An entry is also a next hop, and goes by that number. */
#pragma once

#include "iface/net.h"

struct weft_neighbor_entry {
	/* What workers read. The key stays for the entry's life. */
	struct weft_ip ip; /* without a family: a bare MAC address, in the first six bytes */
	bool used; /* set by workers */
	uint16_t iface;
	uint32_t next; /* in its hash bucket */

	struct weft_mac mac;
	uint8_t state; /* enum weft_neighbor_state */
	uint8_t solicitations;
	bool removed;
	uint32_t references; /* from routes and groups */
	uint64_t since_ms, deadline_ms; /* in this state, and of its next step */
};

/* What a worker saw, for the control thread. */
struct weft_neighbor_report {
	struct weft_ip ip;
	bool create; /* without `mac`: packets are waiting for it */
	bool confirmed; /* it answered our solicitation */
	bool override; /* believe `mac` over the one that we have */
	struct weft_mac mac; /* zeros: not given */
	uint16_t iface;
};

static inline struct weft_neighbor_entry *weft_neighbor_at(const struct weft_net *net, uint32_t hop)
{
	return &net->neighbors[hop - WEFT_HOP_NEIGHBOR];
}

static inline bool weft_neighbor_is_resolved(const struct weft_neighbor_entry *entry)
{
	return entry->state != WEFT_NEIGHBOR_INCOMPLETE && entry->state != WEFT_NEIGHBOR_FAILED;
}

/* For workers too. Returns the next hop, or WEFT_HOP_NONE. */
uint32_t weft_neighbor_find(const struct weft_net *net, unsigned iface, const struct weft_ip *ip);
/* For workers. A report that finds the ring full is lost, as the packet might have been. */
void weft_neighbor_report(struct weft_net *net, const struct weft_neighbor_report *report);

/* A reference for a route. These return the next hop, or fail. */
int weft_neighbor_get_gateway(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
			      struct weft_error *error);
int weft_neighbor_get_mac(struct weft_net *net, unsigned iface, const struct weft_mac *mac,
			  struct weft_error *error);
/* Another reference, if the next hop is a neighbour. */
void weft_neighbor_hold(struct weft_net *net, uint32_t hop);
void weft_neighbor_put(struct weft_net *net, uint32_t hop);

int weft_neighbor_configure(struct weft_net *net, const struct weft_neighbor *neighbor,
			    bool replace, struct weft_error *error);
int weft_neighbor_unconfigure(struct weft_net *net, const struct weft_neighbor *neighbor,
			      struct weft_error *error);
void weft_neighbors_forget(struct weft_net *net, unsigned iface);
void weft_neighbors_follow_link(struct weft_net *net, unsigned port);

/* The entry after `hop` that is in use, starting from WEFT_HOP_NONE and ending with it. */
uint32_t weft_neighbor_next(const struct weft_net *net, uint32_t hop);

/* Between the table and reachability.c. A new entry is INCOMPLETE. */
int weft_neighbor_create(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
			 struct weft_error *error);
void weft_neighbor_remove(struct weft_net *net, uint32_t hop);
/* Also after a change of `mac`. Its next step is due at once. */
void weft_neighbor_enter(struct weft_net *net, uint32_t hop, enum weft_neighbor_state state);
void weft_neighbor_believe(struct weft_net *net, const struct weft_neighbor_report *report);
void weft_neighbors_read_reports(struct weft_net *net);
void weft_neighbors_age(struct weft_net *net, uint64_t now_ms);

/* Each fills an empty mbuf with a solicitation: to `mac`, or to all if that is NULL. */
void weft_arp_solicit(const struct weft_net *net, struct rte_mbuf *mbuf, unsigned iface,
		      const struct weft_ip *target, const struct weft_mac *mac);
void weft_nd_solicit(const struct weft_net *net, struct rte_mbuf *mbuf, unsigned iface,
		     const struct weft_ip *target, const struct weft_mac *mac);
