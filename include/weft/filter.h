/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Filters: rules that drop or accept the IP packets that an interface receives or sends. A port's
 * rules also apply to its VLANs. What no rule matches is accepted. Changes take effect under
 * traffic, one whole call at a time.
 */
#pragma once

#include <weft/match.h>

WEFT_BEGIN_API

#define WEFT_FILTER_STAGE_PRIORITY (-100) /* Filters run on the ingress and egress hooks. */
#define WEFT_MAX_FILTER_RULES 1000000 /* The limit is for one interface, in one direction. */
#define WEFT_ANY_PRIORITY UINT32_MAX

enum weft_filter_action {
	WEFT_FILTER_DROP,
	WEFT_FILTER_ACCEPT,
	WEFT_FILTER_REJECT, /* It drops, and answers with a TCP reset or "port unreachable". */
};

/* A packet has at most one of these. Neighbour discovery and MLD have none. */
enum weft_packet_states {
	WEFT_STATE_NEW = 1 << 0, /* It begins a connection, or belongs to an unanswered one. */
	WEFT_STATE_ESTABLISHED = 1 << 1,
	WEFT_STATE_RELATED = 1 << 2, /* It is an ICMP error about a connection. */
	WEFT_STATE_INVALID = 1 << 3,
};

enum weft_filter_direction {
	WEFT_FILTER_IN, /* The rule sees received packets, before routing. */
	WEFT_FILTER_OUT, /* It sees routed packets and the router's own, before fragmentation. */
};

struct weft_filter_rule {
	struct weft_match match;
	enum weft_filter_action action;
	uint32_t priority; /* The lowest wins, and then the first added. */
	uint64_t packets, bytes; /* In a walk, these count the frames that the rule has decided. */
	enum weft_filter_direction direction;
	uint32_t states; /* The packet must have one of these, unless this is 0. */
	uint32_t reserved[2];
};

/* Fails with -EEXIST if the interface has this very rule. */
int weft_filter_add(struct weft *weft, const char *dev, const struct weft_filter_rule *rule,
		    struct weft_error *error);
/* With WEFT_ANY_PRIORITY, it removes the first rule of this direction, action, match and states. */
int weft_filter_del(struct weft *weft, const char *dev, const struct weft_filter_rule *rule,
		    struct weft_error *error);

/*
 * Adds many rules, all or none, and skips those that are there. `next` fills in a rule and returns
 * 1, or returns 0 at the end, or fails. Packets meet all the new rules of a direction from the same
 * moment. With `replace`, the old rules of both directions go at that moment.
 */
int weft_filter_load(struct weft *weft, const char *dev, bool replace,
		     int (*next)(struct weft_filter_rule *, void *context, struct weft_error *),
		     void *context, struct weft_error *error);

/* Visits the inbound rules and then the outbound ones, in the order in which they are tried. */
int weft_filter_walk(struct weft *weft, const char *dev,
		     int (*visit)(const struct weft_filter_rule *, void *context), void *context,
		     struct weft_error *error);

WEFT_END_API
