/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * NAT44. Every rule belongs to an outside interface. The destination of a packet is translated as
 * it comes in by that interface, and its source as it leaves by it, whichever end began the
 * connection. A packet that is translated twice therefore has two connections.
 */
#pragma once

#include "conntrack/conntrack.h"

#define WEFT_MAX_NAT_RULES 1000
#define WEFT_FIRST_NAT_PORT 1024
#define WEFT_NAT_PORTS (65536 - WEFT_FIRST_NAT_PORT)
#define WEFT_SHORTEST_NAT_POOL 16 /* This is a prefix length. */
#define WEFT_NAT_PROTOCOLS 3 /* TCP, UDP and ICMP each have ports of their own. */

enum weft_nat_kind {
	WEFT_NAT_MASQUERADE,
	WEFT_NAT_SOURCE,
	WEFT_NAT_DESTINATION,
	WEFT_NAT_EXCLUDE, /* It counts as a source rule, but leaves its packets as they are. */
};

/* This is a rule as the user gave it. */
struct weft_nat_spec {
	enum weft_nat_kind kind;
	unsigned iface;
	struct weft_match match;
	struct weft_prefix to;
	uint16_t to_port; /* It is 0 to keep the port. */
	uint16_t block, port_limit; /* Each is 0 if the rule has none. */
	bool open; /* Its filtering is endpoint-independent. */
};

struct weft_nat_rule {
	struct weft_nat_spec spec;
	uint16_t number; /* It is the rule's index in `rules`, and never 0. */
	bool deleted; /* Its connections are being removed. */
	/*
	 * The pool starts here, in host order. Masquerading changes it, and has 0 for no address.
	 */
	uint32_t first_address;
	uint32_t addresses;
	uint64_t *ports; /* Each address and protocol has a bit for every port that is in use. */
	struct weft_counter *created, *mapped;
	uint64_t unmapped;
	struct weft_counter *exhausted; /* It counts the packets for which the pool had no port. */
	struct weft_table_watch watch;
	TAILQ_ENTRY(weft_nat_rule) link;
};

/* Workers see the rules of an outside interface in this form. It is replaced as a whole. */
struct weft_nat_interface {
	struct weft_matcher *outbound; /* It has the source rules. */
	/* It has the destination rules, and then the source rules with their two ends swapped. */
	struct weft_matcher *inbound;
	unsigned destination_rules;
	bool has_exclusions;
	struct weft_nat_rule *rules[]; /* They are in the order of `inbound`. */
};

enum weft_nat_drop {
	WEFT_NAT_DROP_INVALID,
	WEFT_NAT_DROP_UNSOLICITED,
	WEFT_NAT_DROP_NO_ADDRESS,
	WEFT_NAT_DROP_NO_PORT,
	WEFT_NAT_DROP_PORT_LIMIT,
	WEFT_NAT_DROPS,
};

struct weft_nat {
	struct weft_conntrack *tracker;
	struct weft_flow_table *mappings; /* It exists from the first rule. */
	struct weft_ipfix *ipfix; /* It is NULL unless events are exported. */
	unsigned drops[WEFT_NAT_DROPS];
	struct weft_nat_interface *interfaces[WEFT_MAX_INTERFACES];
	struct weft_nat_rule *rules[WEFT_MAX_NAT_RULES + 1];

	/* The rest belongs to the control thread. */
	struct weft *weft;
	TAILQ_HEAD(, weft_nat_rule) list; /* The rules are in the order in which they were added. */
	uint32_t unchecked; /* Connections up to this number may have an address that has gone. */
	struct weft_table_watch mappings_watch;
	uint64_t next_watch_ms;
};

/*
 * These are the parts of a connection's `translation`. Its `binding` is its mapping's number, or 0.
 */
enum {
	WEFT_NAT_BEGUN_OUTSIDE = 1, /* The inside host's packets have the second key. */
	WEFT_NAT_IFACE_SHIFT = 1, /* The field holds the outside interface plus 1. */
	WEFT_NAT_UNCOMMON = 1 << 15, /* The protocol is neither TCP nor UDP. */
	WEFT_NAT_RULE_SHIFT = 16,
};

static inline uint16_t weft_nat_iface_code(unsigned iface)
{
	return (iface + 1) << WEFT_NAT_IFACE_SHIFT;
}

static inline uint32_t weft_nat_translation(const struct weft_nat_rule *rule, uint8_t proto,
					    bool begun_outside)
{
	return (uint32_t)rule->number << WEFT_NAT_RULE_SHIFT |
	       (proto == IPPROTO_TCP || proto == IPPROTO_UDP ? 0 : WEFT_NAT_UNCOMMON) |
	       weft_nat_iface_code(rule->spec.iface) | begun_outside;
}

/* Returns NULL for a connection without a translation. */
static inline struct weft_nat_rule *weft_nat_rule_of(const struct weft_nat *nat,
						     const struct weft_flow *flow)
{
	return weft_observe(nat->rules[weft_connection(flow)->translation >> WEFT_NAT_RULE_SHIFT]);
}

/* Returns whether packets in one direction of a translated connection come from the inside host. */
static inline bool weft_nat_is_from_inside(const struct weft_flow *flow, bool reply)
{
	return reply == (weft_connection(flow)->translation & WEFT_NAT_BEGUN_OUTSIDE);
}
