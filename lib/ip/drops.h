/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the reasons for which ARP and the IP stages drop packets. */
#pragma once

#include "iface/stage.h"

/* clang-format off */
#define WEFT_IP_DROPS(X) \
	X(ARP_MALFORMED, "arp-malformed", "not a well-formed ARP request or reply") \
	X(ARP_OTHER_HOST, "arp-other-host", "asks for an address that the interface does not have") \
	X(IP4_HEADER, "ip4-header", "wrong IP version or header length") \
	X(IP4_CHECKSUM, "ip4-checksum", "wrong IPv4 header checksum") \
	X(IP4_LENGTH, "ip4-length", "total length below the header's, or past the frame") \
	X(IP4_OPTION, "ip4-option", "malformed IPv4 option") \
	X(SOURCE_ROUTE, "source-route", "asks for source routing") \
	X(IP6_HEADER, "ip6-header", "wrong IP version") \
	X(IP6_LENGTH, "ip6-length", "payload or extension header reaches past the frame") \
	X(IP6_OPTION, "ip6-option", "an unknown IPv6 option that may not be skipped") \
	X(MARTIAN_SOURCE, "martian-source", "from an address that no host may have") \
	X(MARTIAN_DESTINATION, "martian-destination", "to an address that may not be routed") \
	X(BEYOND_SCOPE, "beyond-scope", "would take a link-local address to another link") \
	X(BROADCAST, "broadcast", "a broadcast or multicast that nothing here receives") \
	X(NO_ROUTE, "no-route", "no route to the destination") \
	X(BLACKHOLE, "blackhole", "matched a blackhole route") \
	X(UNREACHABLE, "unreachable", "matched an unreachable route") \
	X(PROHIBITED, "prohibited", "matched a prohibit route") \
	X(TTL, "ttl-exceeded", "its TTL or hop limit ran out") \
	X(HOLD_FULL, "hold-full", "too many packets were waiting for neighbours") \
	X(NO_NEIGHBOR, "no-neighbor", "the next hop did not answer ARP or neighbour discovery") \
	X(LOCAL_FRAGMENT, "local-fragment", "a fragment for the router that was not reassembled") \
	X(L4_MALFORMED, "l4-malformed", "too short for its ICMP, UDP or TCP header") \
	X(L4_CHECKSUM, "l4-checksum", "wrong ICMP, UDP or TCP checksum") \
	X(CLOSED_PORT, "closed-port", "for a port of the router that nothing listens on") \
	X(PROTOCOL, "protocol", "for the router, in a protocol that it does not speak") \
	X(ICMP_IGNORED, "icmp-ignored", "an ICMP message that needs no action") \
	X(ND_MALFORMED, "nd-malformed", "fails the checks of RFC 4861 7.1") \
	X(ND_OTHER_HOST, "nd-other-host", "solicits an address that the interface does not have")
/* clang-format on */

/* A function that checks a packet returns a drop reason, or WEFT_DROP_NOTHING if it is good. */
enum {
	WEFT_DROP_NOTHING = 0,
	WEFT_DROP_BEFORE_IP = WEFT_DROPS_OF_IP - 1,
#define WEFT_ENUMERATE(id, name, description) WEFT_DROP_##id,
	WEFT_IP_DROPS(WEFT_ENUMERATE)
#undef WEFT_ENUMERATE
};
