/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * ICMP as the tracker sees it. A query's key has the identifier as the port of the end that asks,
 * and the request's type as the port of the end that answers. A reply then has the reverse key.
 */
#pragma once

#include <weft/flow_table.h>

#include "base/parse.h"

#define WEFT_ICMP_IDENTIFIER 4 /* This is its offset in a query. */

enum weft_icmp_role {
	WEFT_ICMP_REQUEST,
	WEFT_ICMP_REPLY,
	WEFT_ICMP_ERROR,
	WEFT_ICMP_UNTRACKED, /* Neighbour discovery and MLD belong to no connection. */
	WEFT_ICMP_UNKNOWN,
};

static inline bool weft_key_is_icmp(const struct weft_flow_key *key)
{
	return key->proto == (key->family == WEFT_IP4 ? IPPROTO_ICMP : IPPROTO_ICMPV6);
}

/* Reads eight bytes of a message. For a query, it sets the ports of `key`. */
enum weft_icmp_role weft_icmp_read(const uint8_t *message, struct weft_flow_key *key);

/*
 * Gives `key` the addresses, protocol and ports of the packet that an error quotes, of which there
 * are `size` bytes. Returns false if that packet can belong to no connection.
 */
bool weft_icmp_read_quoted(const uint8_t *quoted, unsigned size, struct weft_flow_key *key);
