/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a stage can learn about the flows of its packets: their parsed headers and their hashes.
 *
 * These columns are filled when a stage first asks for them, and later stages get them for free.
 * They are filled again after weft_refresh(), and after any stage that does not have the flag
 * WEFT_STAGE_KEEPS_HEADERS. Every function here is safe on the unchecked frames of the ingress
 * hook.
 */
#pragma once

#include <weft/stage.h>

WEFT_BEGIN_API

/* Both are in network order, as in the packet. */
struct weft_l4_ports {
	uint16_t src, dst;
};

struct weft_ip_fields {
	uint16_t l4_offset; /* from the IP header, past any options or extension headers */
	uint8_t dscp;
	uint8_t proto; /* of the header at `l4_offset` */
};

/* The sets are true of the lanes that were asked for. Their other bits mean nothing. */
struct weft_headers {
	/* These lanes have a whole IP header, behind any VLAN tags. Only they have the columns. */
	weft_lanes ip4, ip6;
	/* These have the ports of TCP, UDP, UDP-Lite, SCTP or DCCP. The others have ports of 0. */
	weft_lanes has_ports;
	weft_lanes fragments; /* the first as well as the later ones */
	weft_lanes later_fragments; /* these have no transport header */
	/*
	 * The transport header of these is cut short, left to a later fragment (RFC 7112), or
	 * overwritten by this one (RFC 1858). In the other IP packets, later fragments aside, the
	 * first segment holds TCP's fixed header, or the ports, or ICMP's type.
	 */
	weft_lanes truncated;
	uint64_t reserved[2];

	uint8_t *ip[WEFT_LANES]; /* the IP header */
	struct weft_ip_fields fields[WEFT_LANES];
	struct weft_l4_ports ports[WEFT_LANES];
	/* The addresses in network order, a 32-bit word to a column. IPv4 has only word 0. */
	uint32_t src[4][WEFT_LANES];
	uint32_t dst[4][WEFT_LANES];
};

/* The result belongs to the batch, and lasts until the stage returns. */
const struct weft_headers *weft_parse(struct weft_batch *batch, weft_lanes lanes);

/*
 * Returns a column with the hash of each lane's addresses, protocol and ports, in which every bit
 * is as good as any other. Fragments are hashed by their addresses alone, so that those of one
 * datagram agree, and frames that are not IP by their MAC addresses. Each engine has a random seed.
 */
const uint32_t *weft_flow_hashes(struct weft_batch *batch, weft_lanes lanes);

WEFT_END_API
