/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Filters: rules that drop or accept the IP packets that a port receives, before routing.
 * What no rule matches is accepted. Changes take effect under traffic, one whole call at a time.
 */
#pragma once

#include <weft/match.h>

WEFT_BEGIN_API

#define WEFT_FILTER_STAGE_PRIORITY (-100) /* on the ingress hook */
#define WEFT_MAX_FILTER_RULES 1000000 /* of one port */
#define WEFT_ANY_PRIORITY UINT32_MAX

enum weft_filter_action {
	WEFT_FILTER_DROP,
	WEFT_FILTER_ACCEPT,
};

struct weft_filter_rule {
	struct weft_match match;
	enum weft_filter_action action;
	uint32_t priority; /* the lowest wins, then the first added */
	uint64_t packets, bytes; /* in a walk: the frames that it has decided */
	uint64_t reserved[2];
};

/* Fails with -EEXIST if the port has this very rule. */
int weft_filter_add(struct weft *weft, const char *port, const struct weft_filter_rule *rule,
		    struct weft_error *error);
/* With WEFT_ANY_PRIORITY, it removes the first rule of this action and match. */
int weft_filter_del(struct weft *weft, const char *port, const struct weft_filter_rule *rule,
		    struct weft_error *error);

/*
 * Adds many rules, all or none, and skips those that are there. `next` fills in a rule and returns
 * 1, or returns 0 at the end, or fails. Packets meet all the new rules from the same moment, and
 * with `replace`, none of the old ones from then on.
 */
int weft_filter_load(struct weft *weft, const char *port, bool replace,
		     int (*next)(struct weft_filter_rule *, void *context, struct weft_error *),
		     void *context, struct weft_error *error);

/* In the order in which they are tried. */
int weft_filter_walk(struct weft *weft, const char *port,
		     int (*visit)(const struct weft_filter_rule *, void *context), void *context,
		     struct weft_error *error);

WEFT_END_API
