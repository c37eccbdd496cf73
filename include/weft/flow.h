/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * For stages that work on flows: parsed headers, flow hashes, matching, and address translation.
 *
 * The columns are filled when a stage first asks for them, and later stages get them for free.
 * They are filled again after weft_refresh(), and after any stage that does not have the flag
 * WEFT_STAGE_KEEPS_HEADERS. Every function here is safe on the unchecked frames of the ingress
 * hook.
 */
#pragma once

#include <weft/match.h>
#include <weft/stage.h>

WEFT_BEGIN_API

/* Both are in network order, as in the packet. */
struct weft_l4_ports {
	uint16_t src, dst;
};

struct weft_ip_fields {
	/* It counts from the IP header, past any options or extension headers. */
	uint16_t l4_offset;
	uint8_t dscp;
	uint8_t proto; /* This is the protocol of the header at `l4_offset`. */
};

/* The sets are valid for the lanes that were asked for. Their other bits are undefined. */
struct weft_headers {
	/* These lanes have a whole IP header, behind any VLAN tags. Only they have the columns. */
	weft_lanes ip4, ip6;
	/* These have the ports of TCP, UDP, UDP-Lite, SCTP or DCCP. The others have ports of 0. */
	weft_lanes has_ports;
	weft_lanes fragments; /* This includes first fragments. */
	weft_lanes later_fragments; /* These have no transport header. */
	/*
	 * The transport header of these is cut short, left to a later fragment (RFC 7112), or
	 * overwritten by this one (RFC 1858). In the other IP packets, later fragments aside, the
	 * first segment holds TCP's fixed header, or the ports, or ICMP's type.
	 */
	weft_lanes truncated;
	uint64_t reserved[2];

	uint8_t *ip[WEFT_LANES]; /* This points at the IP header. */
	struct weft_ip_fields fields[WEFT_LANES];
	struct weft_l4_ports ports[WEFT_LANES];
	/*
	 * Each column holds one 32-bit word of the addresses, in network order. IPv4 uses only 0.
	 */
	uint32_t src[4][WEFT_LANES];
	uint32_t dst[4][WEFT_LANES];
};

/* The result belongs to the batch, and lasts until the stage returns. */
const struct weft_headers *weft_parse(struct weft_batch *batch, weft_lanes lanes);

/*
 * Returns a column with the hash of each lane's addresses, protocol and ports, in which every bit
 * is as good as any other. Fragments are hashed by their addresses alone, so that those of one
 * datagram agree, and frames that are not IP by their MAC addresses. Each engine has a random seed.
 * An ICMP error has the hash of the packet that it quotes, with source and destination exchanged.
 */
const uint32_t *weft_flow_hashes(struct weft_batch *batch, weft_lanes lanes);

#define WEFT_MAX_MATCHER_RULES 1000000

/* A matcher is a compiled list of rules. It never changes, so all workers may share it. */
struct weft_matcher;

/* Needs no engine. It takes about a millisecond for 1,000 rules, so do not call it in a stage. */
struct weft_matcher *weft_matcher_create(const struct weft_match *rules, unsigned count,
					 struct weft_error *error);
/* No stage may still be using it. NULL is allowed. */
void weft_matcher_destroy(struct weft_matcher *matcher);

/*
 * Returns the lanes that match some rule. For each of them, `first` gets the index of the first
 * such rule. It must have room for WEFT_LANES. A rule's `vlan` is compared with the tag in the
 * frame, which only the ingress hook of a port sees.
 */
weft_lanes weft_matcher_run(const struct weft_matcher *matcher, struct weft_batch *batch,
			    weft_lanes lanes, uint32_t *first);

enum weft_flow_end {
	WEFT_FLOW_SRC,
	WEFT_FLOW_DST,
};

/*
 * Replaces an address with one of the same family: 4 or 16 bytes in network order. It updates the
 * parsed headers, and the checksums of IPv4, TCP, UDP, UDP-Lite, DCCP and ICMPv6, but not the
 * packet that an ICMP error quotes. Ask again for the flow hash. Returns false, and changes
 * nothing, if the frame is not IP or its transport header is cut short.
 */
bool weft_set_address(struct weft_batch *batch, unsigned lane, enum weft_flow_end end,
		      const void *address);

/*
 * Does the same for a port, given in network order. It also returns false for a packet without
 * ports, and for SCTP, whose CRC cannot be updated in this way.
 */
bool weft_set_port(struct weft_batch *batch, unsigned lane, enum weft_flow_end end, uint16_t port);

WEFT_END_API
