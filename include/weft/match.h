/* SPDX-License-Identifier: BSD-3-Clause */
/* A match names a set of IP packets, for filters and policies. These functions need no engine. */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

enum weft_match_field {
	WEFT_MATCH_FAMILY = 1 << 0,
	WEFT_MATCH_VLAN = 1 << 1,
	WEFT_MATCH_SRC = 1 << 2,
	WEFT_MATCH_DST = 1 << 3,
	WEFT_MATCH_PROTO = 1 << 4,
	WEFT_MATCH_SPORT = 1 << 5,
	WEFT_MATCH_DPORT = 1 << 6,
	WEFT_MATCH_DSCP = 1 << 7,
	WEFT_MATCH_ICMP_TYPE = 1 << 8,
	WEFT_MATCH_TCP_FLAGS = 1 << 9,
	/* It matches fragments other than the first, and has no value. */
	WEFT_MATCH_FRAGMENT = 1 << 10,
};

struct weft_l4_range {
	uint16_t first, last; /* They are in host order, and both are included. */
};

/*
 * A packet matches if it is IPv4 or IPv6 and agrees with every member that `fields` names.
 * Ports, ICMP types and TCP flags match only packets that carry them: no later fragment does.
 */
struct weft_match {
	uint32_t fields; /* This is a set of enum weft_match_field. */
	uint8_t family; /* This is an enum weft_family. An address implies it. */
	uint16_t vlan; /* This is the id in the outer tag, or 0 for untagged frames. */
	struct weft_prefix src, dst;
	uint8_t proto; /* This is the protocol after any IPv6 extension headers. */
	struct weft_l4_range sport, dport; /* They apply to TCP, UDP, UDP-Lite, SCTP and DCCP. */
	uint8_t dscp;
	uint8_t icmp_type;
	uint8_t tcp_flags, tcp_flags_mask;
	uint64_t reserved[2];
};

/* This is returned by value, so that weft_match_text(&match).s can be an argument of printf(). */
struct weft_match_string {
	char s[512];
};

/*
 * Reads these, in any order, up to the first word that is none of them:
 *   [ip4|ip6] [vlan N] [src PREFIX] [dst PREFIX] [proto NAME|N] [sport N[-M]] [dport N[-M]]
 *   [dscp N] [icmp-type N] [tcp-flags SET[/MASK]] [fragment]
 * Returns how many words it used, or a negative errno value. The result has been checked.
 */
int weft_match_parse(const char *const *words, unsigned count, struct weft_match *match,
		     struct weft_error *error);

/*
 * Reads a ClassBench rule: "@SRC DST LOW : HIGH LOW : HIGH PROTO/MASK". As in DPDK's ACL tools,
 * a further column of flags is allowed and not used.
 */
int weft_match_parse_classbench(const char *line, struct weft_match *match,
				struct weft_error *error);

/* Fails if a value is out of range, or if no packet could match. */
int weft_match_check(const struct weft_match *match, struct weft_error *error);

/* Returns text that weft_match_parse() reads back. It is "" for the match of every IP packet. */
struct weft_match_string weft_match_text(const struct weft_match *match);

WEFT_END_API
