/* SPDX-License-Identifier: BSD-3-Clause */
/* A pattern is a match made ready to test keys. All matches given here must have been checked. */
#pragma once

#include <weft/match.h>

#include "flow/key.h"

struct weft_pattern {
	struct weft_key value, mask; /* `value` has no bit outside `mask`. */
	struct weft_l4_range sport, dport; /* These are tested as well as the mask. */
};

/* Two matches that differ only in spelling give equal patterns. */
struct weft_pattern weft_pattern_of(const struct weft_match *match);

/* What a packet must have in order to match. With TCP's flags it always has the ports too. */
enum weft_pattern_need {
	WEFT_NEEDS_NOTHING,
	WEFT_NEEDS_PORTS,
	WEFT_NEEDS_DETAIL,
	WEFT_NEEDS_LATER_FRAGMENT,
};

static inline enum weft_pattern_need weft_pattern_need(const struct weft_pattern *pattern)
{
	if (pattern->value.flags & WEFT_KEY_FRAGMENT)
		return WEFT_NEEDS_LATER_FRAGMENT;
	if (pattern->value.flags & WEFT_KEY_DETAIL)
		return WEFT_NEEDS_DETAIL;
	return pattern->value.flags & WEFT_KEY_PORTS ? WEFT_NEEDS_PORTS : WEFT_NEEDS_NOTHING;
}

/* Returns whether packets of a family can match. */
static inline bool weft_pattern_allows(const struct weft_pattern *pattern, bool ip6)
{
	return !((pattern->value.flags ^ (ip6 ? WEFT_KEY_IP6 : 0)) & pattern->mask.flags &
		 WEFT_KEY_IP6);
}

static inline bool weft_range_contains(struct weft_l4_range range, uint16_t port)
{
	return (uint16_t)(port - range.first) <= (uint16_t)(range.last - range.first);
}

static inline bool weft_pattern_test(const struct weft_pattern *pattern, const struct weft_key *key)
{
	return weft_key_agrees(key, &pattern->value, &pattern->mask, WEFT_KEY_WORDS) &&
	       weft_range_contains(pattern->sport, key->sport) &&
	       weft_range_contains(pattern->dport, key->dport);
}

static inline bool weft_pattern_equal(const struct weft_pattern *a, const struct weft_pattern *b)
{
	return weft_key_equal(&a->value, &b->value) && weft_key_equal(&a->mask, &b->mask) &&
	       !memcmp(&a->sport, &b->sport, sizeof(a->sport)) &&
	       !memcmp(&a->dport, &b->dport, sizeof(a->dport));
}

bool weft_match_equal(const struct weft_match *a, const struct weft_match *b);

/* Returns the family that it names or its addresses imply, or WEFT_NO_FAMILY for both. */
enum weft_family weft_match_family(const struct weft_match *match);

/*
 * Returns whether each field that it names has a single value: host addresses, single ports, and
 * nothing of TCP's flags or fragments. It need not name every field.
 */
bool weft_match_is_exact(const struct weft_match *match);
