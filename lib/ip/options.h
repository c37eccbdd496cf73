/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions check and update IPv4 and IPv6 options. */
#pragma once

#include <weft/addr.h>

#include "ip/drops.h"

struct weft_options_verdict {
	unsigned fault;
	uint16_t offset; /* The fault is at this offset in the IP packet. */
	bool silent; /* No ICMPv6 error may be sent about this fault. */
};

/* The caller must have checked the header's length. */
struct weft_options_verdict weft_ip4_check_options(const uint8_t *ip);
/* Fills in Record Route and Timestamp, which must have been checked, and updates the checksum. */
void weft_ip4_record(uint8_t *ip, const struct weft_ip *address);
/* Blanks the options that later fragments do not carry (RFC 791, "copied flag"). */
void weft_ip4_strip_uncopied(uint8_t *ip);

/* Checks the hop-by-hop or destination options header from `start` to `end` of the packet. */
struct weft_options_verdict weft_ip6_check_options(const uint8_t *ip, unsigned start, unsigned end);
