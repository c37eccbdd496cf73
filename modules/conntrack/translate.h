/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Rewrites IPv4 packets to suit their connection, whose two keys hold the addresses of both sides.
 */
#pragma once

#include "conntrack/conntrack.h"

/*
 * Gives one end of a connected lane the address and port that the other direction's key has for it.
 * In an ICMP error it also translates the quoted packet. Returns false if the packet is too short.
 */
bool weft_conntrack_translate(struct weft_conntrack *tracker, struct weft_batch *batch,
			      unsigned lane, enum weft_flow_end end);

/*
 * Does the same for whole TCP and UDP packets whose connections have `wanted[lane]` in the low half
 * of their translation, with its lowest bit flipped for replies. Returns the lanes that did.
 */
typedef weft_lanes weft_translate_fn(struct weft_tracking *tracking, struct weft_batch *batch,
				     weft_lanes lanes, const uint16_t *wanted,
				     enum weft_flow_end end);
weft_translate_fn WEFT_VARIANTS(weft_translate_lanes);

/* Gives lanes their own source back, so that an answer to them reaches their sender. */
void weft_conntrack_restore_sources(struct weft_conntrack *tracker, struct weft_batch *batch,
				    weft_lanes lanes);
