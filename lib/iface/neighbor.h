/* SPDX-License-Identifier: BSD-3-Clause */
/* One neighbour table serves IPv4 and IPv6. A neighbour is identified by its adjacency number. */
#pragma once

#include "iface/net.h"

struct weft_neighbor_entry {
	/* Workers read these members. The address and the interface stay for the entry's life. */
	struct weft_ip ip; /* Without a family, its first six bytes are a bare MAC address. */
	bool used; /* Workers set it when they send to a stale neighbour. */
	uint16_t iface;
	uint32_t next; /* This is the next entry of the hash bucket. */

	struct weft_mac mac;
	uint8_t state; /* This is an enum weft_neighbor_state. */
	uint8_t solicitations;
	bool removed : 1;
	bool announced : 1; /* The IP layer has been told of it. */
	bool logged_dead : 1; /* The last line in the log says that this gateway does not answer. */
	bool has_answered; /* It has been resolved since its last flap. */
	uint16_t flaps; /* As a gateway, it has stopped answering this many times. */
	uint32_t references; /* Routes and groups hold these. */
	uint32_t previous_on_iface, next_on_iface;
	uint64_t since_ms; /* It entered its state at this time. */
	uint64_t deadline_ms; /* Its next step is due at this time. */
};

static inline struct weft_neighbor_entry *weft_neighbor_at(const struct weft_net *net,
							   uint32_t adjacency)
{
	return &net->neighbors[adjacency - WEFT_ADJ_NEIGHBOR];
}

static inline bool weft_neighbor_is_resolved(const struct weft_neighbor_entry *entry)
{
	return entry->state != WEFT_NEIGHBOR_INCOMPLETE && entry->state != WEFT_NEIGHBOR_FAILED;
}

/* The flag is read first, so that workers do not keep taking the cache line from each other. */
static inline void weft_neighbor_note_use(const struct weft_net *net, uint32_t adjacency)
{
	bool *used = &weft_neighbor_at(net, adjacency)->used;

	if (!__atomic_load_n(used, __ATOMIC_RELAXED))
		__atomic_store_n(used, true, __ATOMIC_RELAXED);
}

/* Returns the adjacency, or WEFT_ADJ_NONE. Workers may call it too. */
uint32_t weft_neighbor_find(const struct weft_net *net, unsigned iface, const struct weft_ip *ip);
/* Returns the next entry in use. A walk starts from WEFT_ADJ_NONE, and ends with it. */
uint32_t weft_neighbor_next(const struct weft_net *net, uint32_t adjacency);

/* Returns the adjacency of the neighbour, which is INCOMPLETE if it is new, or fails. */
int weft_neighbor_find_or_create(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
				 struct weft_error *error);
void weft_neighbor_remove(struct weft_net *net, uint32_t adjacency);
/* Sets the state, and publishes `mac`. The entry's next step is due at once. */
void weft_neighbor_enter(struct weft_net *net, uint32_t adjacency, enum weft_neighbor_state state);
/* Rebuilds the adjacency from the entry and its interface. */
void weft_neighbor_publish(struct weft_net *net, uint32_t adjacency);

/* These take a reference for a route, and return the adjacency or fail. */
int weft_neighbor_get_gateway(struct weft_net *net, unsigned iface, const struct weft_ip *ip,
			      struct weft_error *error);
int weft_neighbor_get_mac(struct weft_net *net, unsigned iface, const struct weft_mac *mac,
			  struct weft_error *error);
void weft_neighbor_put(struct weft_net *net, uint32_t adjacency);

/* Returns the last neighbour of an interface that has one, and makes it the first. */
uint32_t weft_neighbors_rotate(struct weft_net *net, unsigned iface);
/* No route may still use the interface. */
void weft_neighbors_forget(struct weft_net *net, unsigned iface);
void weft_neighbors_follow_link(struct weft_net *net, unsigned iface);
