/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A short list of rules, tested against whole columns of a batch. It spares the commonest frames,
 * untagged TCP and UDP over plain IPv4, their keys and the classifier.
 */
#pragma once

#include <weft/stage.h>

#include "base/variant.h"
#include "flow/pattern.h"

#define WEFT_SCREEN_SIZE 16

struct weft_screen {
	unsigned count;
	struct weft_screen_rule {
		/* As they lie in a frame. `kind` has the protocol and the DSCP. */
		struct {
			uint32_t src, dst, kind;
		} value, mask;
		int32_t sport_first, sport_last, dport_first, dport_last;
		bool partial; /* it also asks for something that the columns lack */
		void *owner;
	} rules[WEFT_SCREEN_SIZE];
};

enum {
	WEFT_SCREEN_DSCP_SHIFT = 2,
	WEFT_SCREEN_PROTO_SHIFT = 24,
};

struct weft_screening {
	weft_lanes plain; /* for these lanes alone the rest holds */
	weft_lanes ip6; /* untagged */
	weft_lanes matches[WEFT_SCREEN_SIZE];
};

typedef void weft_screen_fn(const struct weft_screen *screen, const struct weft_batch *batch,
			    weft_lanes lanes, struct weft_screening *result);
weft_screen_fn WEFT_TWINS(weft_screen_run);

static inline uint32_t weft_screen_kind(const struct weft_key *key)
{
	return (uint32_t)key->proto << WEFT_SCREEN_PROTO_SHIFT | key->dscp
									 << WEFT_SCREEN_DSCP_SHIFT;
}

/* Appends a rule, unless no plain frame could match it. There must be room. */
static inline void weft_screen_add(struct weft_screen *screen, const struct weft_pattern *pattern,
				   void *owner)
{
	const struct weft_key *value = &pattern->value, *mask = &pattern->mask;

	if (value->flags & (WEFT_KEY_IP6 | WEFT_KEY_FRAGMENT) || value->vlan)
		return;
	screen->rules[screen->count++] = (struct weft_screen_rule){
		{value->words[0], value->words[0] >> 32, weft_screen_kind(value)},
		{mask->words[0], mask->words[0] >> 32, weft_screen_kind(mask)},
		pattern->sport.first,
		pattern->sport.last,
		pattern->dport.first,
		pattern->dport.last,
		.partial = mask->flags & WEFT_KEY_DETAIL,
		.owner = owner,
	};
}
