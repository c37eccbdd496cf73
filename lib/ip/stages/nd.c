/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage answers neighbour solicitations (RFC 4861), and reports neighbours to the control
 * thread.
 */
#include <netinet/icmp6.h>

#include "ip/address.h"
#include "ip/post.h"
#include "ip/reachability.h"
#include "ip/stage.h"

enum {
	ON_LINK_HOPS = 255, /* This hop limit proves that no router has forwarded the packet. */
	FLAG_ROUTER = 0x80,
	FLAG_SOLICITED = 0x40,
	FLAG_OVERRIDE = 0x20,
	OPTION_UNIT = 8,
};

struct nd_message {
	uint8_t type, code, checksum[2];
	uint8_t flags, reserved[3];
	uint8_t target[16];
	struct nd_option {
		uint8_t type, units;
		struct weft_mac mac;
	} option; /* Sent messages have this option. Received ones may have any number. */
};

/*
 * If `mac` is NULL, the destination is multicast. A message from the unspecified address has no
 * link-layer address option.
 */
static void write_frame(struct rte_mbuf *mbuf, const struct weft_iface *iface,
			const struct weft_ip *source, const struct weft_ip *destination,
			const struct weft_mac *mac, struct nd_message message)
{
	const struct weft_mac macs[] = {mac ? *mac : weft_group_mac(destination),
					weft_iface_link(iface).mac};
	const unsigned size =
		weft_ip_is_zero(source) ? offsetof(struct nd_message, option) : sizeof(message);
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *), *ip = frame + WEFT_L3;

	message.option =
		(struct nd_option){message.type == ND_NEIGHBOR_SOLICIT ? ND_OPT_SOURCE_LINKADDR
								       : ND_OPT_TARGET_LINKADDR,
				   1, macs[1]};
	mbuf->pkt_len = mbuf->data_len = WEFT_L3 + WEFT_IP6_SIZE + size;
	memcpy(frame, macs, sizeof(macs));
	weft_put16(frame + WEFT_ETH_TYPE, RTE_ETHER_TYPE_IPV6);
	weft_ip_write(ip, source, destination, IPPROTO_ICMPV6, size, ON_LINK_HOPS);
	memcpy(ip + WEFT_IP6_SIZE, &message, size);
	weft_payload_set_checksum(mbuf, ip, WEFT_ICMP_CHECKSUM);
}

void weft_nd_probe(const struct weft_iface *iface, struct rte_mbuf *mbuf, const struct weft_ip *own)
{
	const struct weft_ip group = weft_solicited_node(own);
	struct nd_message message = {.type = ND_NEIGHBOR_SOLICIT};

	memcpy(message.target, own->bytes, sizeof(message.target));
	write_frame(mbuf, iface, &(struct weft_ip){WEFT_IP6}, &group, NULL, message);
}

void weft_nd_announce(const struct weft_iface *iface, struct rte_mbuf *mbuf,
		      const struct weft_ip *own)
{
	struct nd_message message = {.type = ND_NEIGHBOR_ADVERT,
				     .flags = FLAG_ROUTER | FLAG_OVERRIDE};

	memcpy(message.target, own->bytes, sizeof(message.target));
	write_frame(mbuf, iface, own, &weft_all_nodes, NULL, message);
}

void weft_nd_solicit(const struct weft_router *router, struct rte_mbuf *mbuf, unsigned iface,
		     const struct weft_ip *target, const struct weft_mac *mac)
{
	const struct weft_iface *link = &router->net.ifaces[iface];
	const struct weft_ip destination = mac ? *target : weft_solicited_node(target);
	struct weft_ip source = weft_source_address(router, iface, target);
	struct nd_message message = {.type = ND_NEIGHBOR_SOLICIT};

	if (!weft_iface_owns(&router->net.ifaces[iface], &source))
		source = weft_iface_link_local(link);
	memcpy(message.target, target->bytes, sizeof(message.target));
	write_frame(mbuf, link, &source, &destination, mac, message);
}

/* Finds the link-layer address option, if any. Returns false if the options are malformed. */
static bool read_options(const uint8_t *at, const uint8_t *end, uint8_t wanted,
			 struct weft_mac *mac)
{
	for (; at < end; at += at[1] * OPTION_UNIT) {
		if (end - at < OPTION_UNIT || !at[1] || end - at < at[1] * OPTION_UNIT)
			return false;
		if (at[0] != wanted)
			continue;
		*mac = ((const struct nd_option *)at)->mac;
		if (at[1] != 1 || !weft_mac_is_unicast(mac))
			return false;
	}
	return true;
}

/* The header counts even in a packet that is whole. ip-local has checked the chain's lengths. */
static bool has_fragment_header(const uint8_t *ip, const struct weft_payload *payload)
{
	struct weft_payload at = weft_ip_first_payload(ip);

	while (at.start < payload->start && at.protocol != IPPROTO_FRAGMENT &&
	       weft_ip_skip_extension(ip, payload->start, &at))
		;
	return at.protocol == IPPROTO_FRAGMENT;
}

/*
 * Makes the checks of RFC 4861 7.1, and stores the target and the link-layer address in `heard`.
 * RFC 6980 rules out fragments.
 */
static bool is_valid(const struct weft_batch *batch, unsigned lane,
		     const struct weft_payload *payload, struct weft_neighbor_report *heard)
{
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const struct nd_message *message = (const struct nd_message *)(ip + payload->start);
	const struct weft_ip source = weft_ip_source(ip), destination = weft_ip_destination(ip);
	const bool solicits = message->type == ND_NEIGHBOR_SOLICIT;

	if (payload->start + offsetof(struct nd_message, option) > payload->end ||
	    ip[WEFT_IP6_HOPS] != ON_LINK_HOPS || message->code || batch->mbuf[lane]->nb_segs > 1 ||
	    has_fragment_header(ip, payload))
		return false;
	heard->ip = weft_ip_at(WEFT_IP6, message->target);
	if (!weft_ip_is_unicast(&heard->ip) ||
	    !read_options(&message->option.type, ip + payload->end,
			  solicits ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR, &heard->mac))
		return false;
	if (!solicits)
		return destination.bytes[0] != 0xff || !(message->flags & FLAG_SOLICITED);

	const struct weft_ip group = weft_solicited_node(&heard->ip);
	return !weft_ip_is_zero(&source) ||
	       (weft_ip_equal(&destination, &group) && weft_mac_is_zero(&heard->mac));
}

/* Returns whether it is the anycast address of a subnet of the interface (RFC 4291 2.6.1). */
static bool is_subnet_router(const struct weft_router *router, unsigned iface,
			     const struct weft_ip *ip)
{
	/* A duplicate address keeps its local route, so it must be ruled out. */
	return !weft_iface_lists(&router->net.ifaces[iface], ip) &&
	       weft_route_lookup_one(router, iface, ip) == WEFT_ADJ_LOCAL + iface;
}

/* Returns whether an advertisement claims an address of ours. Our own may come back from a hub. */
static bool is_duplicate(const struct weft_router *router, const uint8_t *frame,
			 struct weft_neighbor_report *heard)
{
	const struct weft_iface *iface = &router->net.ifaces[heard->iface];
	const struct weft_mac own = weft_iface_link(iface).mac;

	if (!weft_iface_owns(iface, &heard->ip) ||
	    memcmp(frame + sizeof(own), &own, sizeof(own)) == 0)
		return false;
	memcpy(&heard->mac, frame + sizeof(own), sizeof(own));
	return true;
}

/* Answers a solicitation (RFC 4861 7.2.3, 7.2.4). `heard` has its target and its sender's MAC. */
static void advertise(struct weft_router *router, struct weft_batch *batch, unsigned lane,
		      struct weft_neighbor_report heard)
{
	const struct weft_ip target = heard.ip,
			     asker = weft_ip_source(batch->frame[lane] + WEFT_L3);
	const bool detects_duplicate = weft_ip_is_zero(&asker);
	const bool anycast = !weft_iface_owns(&router->net.ifaces[heard.iface], &target);
	struct nd_message message = {
		.type = ND_NEIGHBOR_ADVERT,
		.flags = FLAG_ROUTER | (anycast ? 0 : FLAG_OVERRIDE) |
			 (detects_duplicate ? 0 : FLAG_SOLICITED),
	};

	if (anycast && !is_subnet_router(router, heard.iface, &target)) {
		weft_drop(batch, weft_bit(lane), WEFT_DROP_ND_OTHER_HOST);
		return;
	}
	heard.ip = asker;
	heard.create = heard.override = true;
	if (weft_mac_is_zero(&heard.mac))
		memcpy(&heard.mac, batch->frame[lane] + RTE_ETHER_ADDR_LEN, sizeof(heard.mac));
	else if (!weft_iface_owns(&router->net.ifaces[heard.iface], &asker))
		weft_neighbor_report(router, &heard);
	memcpy(message.target, target.bytes, sizeof(message.target));
	write_frame(batch->mbuf[lane], &router->net.ifaces[heard.iface], &target,
		    detects_duplicate ? &weft_all_nodes : &asker,
		    detects_duplicate ? NULL : &heard.mac, message);
	weft_answer(batch, lane, WEFT_NODE_LINK_OUTPUT);
}

static void nd(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_for_each_lane(lane, lanes) {
		const struct weft_payload *payload = &weft_ip_worker(router, batch)->payload[lane];
		const struct nd_message *message =
			(const struct nd_message *)(batch->frame[lane] + WEFT_L3 + payload->start);
		struct weft_neighbor_report heard =
			weft_neighbor_heard_on(router, weft_runner(batch)->iface[lane]);

		if (!is_valid(batch, lane, payload, &heard)) {
			weft_drop(batch, weft_bit(lane), WEFT_DROP_ND_MALFORMED);
		} else if (message->type == ND_NEIGHBOR_SOLICIT) {
			advertise(router, batch, lane, heard);
		} else {
			if (is_duplicate(router, batch->frame[lane], &heard))
				heard.kind = WEFT_HEARD_DUPLICATE;
			heard.confirmed = message->flags & FLAG_SOLICITED;
			heard.override = message->flags & FLAG_OVERRIDE;
			weft_neighbor_report(router, &heard);
			weft_consume(batch, weft_bit(lane));
		}
	}
}

const struct weft_node weft_nd = {.name = "nd", .run = nd, .next = WEFT_TO(LINK_OUTPUT)};
