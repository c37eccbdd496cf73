/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A mapping gives an inside address and port the same outside ones for every remote end (RFC 4787
 * REQ-1). It is a flow with a key for each side, and lasts as long as some connection refers to it.
 */
#pragma once

#include "nat/nat.h"

/* Both are in network order. */
struct weft_nat_endpoint {
	uint32_t address;
	uint16_t port;
};

int weft_mappings_create(struct weft_nat *nat, struct weft_error *error);
int weft_mappings_set_limit(struct weft_nat *nat, uint32_t connections, struct weft_error *error);

static inline bool weft_proto_is_mapped(uint8_t proto)
{
	return proto == IPPROTO_TCP || proto == IPPROTO_UDP || proto == IPPROTO_ICMP;
}

/* An inside address always gets the same outside one (RFC 4787 REQ-2). It is 0 if there is none. */
uint32_t weft_nat_paired_address(const struct weft_nat_rule *rule, uint32_t inside);

/* For a rule with blocks, returns the inside address that owns an outside endpoint, or 0. */
uint32_t weft_nat_block_owner(const struct weft_nat_rule *rule, struct weft_nat_endpoint outside);

/* Starts to fetch what weft_mapping_get() will need. */
void weft_mapping_prefetch(const struct weft_nat *nat, const struct weft_nat_rule *rule,
			   const struct weft_flow_key *key);
/*
 * Finds or makes the mapping for the source of a key, and takes a reference to it. On failure it
 * returns NULL, and gives the drop reason.
 */
struct weft_flow *weft_mapping_get(struct weft_nat *nat, struct weft_batch *batch,
				   struct weft_nat_rule *rule, const struct weft_flow_key *key,
				   unsigned *reason);
/* Returns the mapping of the destination of a key, or NULL. It takes no reference. */
struct weft_flow *weft_mapping_find(const struct weft_nat *nat, const struct weft_flow_key *key);
/* Takes a reference, unless the mapping has ended. */
bool weft_mapping_hold(struct weft_flow *mapping);
void weft_mapping_put(struct weft_nat *nat, struct weft_flow *mapping);

struct weft_nat_rule *weft_mapping_rule(const struct weft_nat *nat,
					const struct weft_flow *mapping);

static inline struct weft_nat_endpoint weft_mapping_inside(const struct weft_flow *mapping)
{
	return (struct weft_nat_endpoint){mapping->original.src, mapping->original.ports.src};
}

static inline struct weft_nat_endpoint weft_mapping_outside(const struct weft_flow *mapping)
{
	return (struct weft_nat_endpoint){mapping->reply.dst, mapping->reply.ports.dst};
}
