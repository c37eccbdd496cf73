/* SPDX-License-Identifier: BSD-3-Clause */
/* IPv4 and IPv6 options. */
#pragma once

#include <weft/addr.h>

#include "ip/drops.h"

struct weft_options_verdict {
	unsigned fault;
	uint16_t offset; /* of the fault, in the IP packet */
	bool silent; /* IPv6: the fault is not to be answered */
};

/* The header's length has been checked. */
struct weft_options_verdict weft_ip4_check_options(const uint8_t *ip);
/* Fills in Record Route and Timestamp, which have been checked, and mends the checksum. */
void weft_ip4_record(uint8_t *ip, const struct weft_ip *address);
/* Blanks the options that later fragments do not carry (RFC 791, "copied flag"). */
void weft_ip4_strip_uncopied(uint8_t *ip);

/* Of a hop-by-hop or destination header that lies within the packet, from `start` to `end`. */
struct weft_options_verdict weft_ip6_check_options(const uint8_t *ip, unsigned start, unsigned end);
