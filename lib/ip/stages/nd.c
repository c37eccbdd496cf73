/* SPDX-License-Identifier: BSD-3-Clause */
/* Neighbour discovery (RFC 4861): answers solicitations, and reports who was heard. */
#include <netinet/icmp6.h>

#include "ip/address.h"
#include "ip/reachability.h"
#include "ip/stage.h"

enum {
	ON_LINK_HOPS = 255, /* no router has forwarded it */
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
	} option; /* as we send it; received options are walked */
};

static const struct weft_ip all_nodes = {WEFT_IP6, {0xff, 2, [15] = 1}};

static struct weft_ip solicited_node(const struct weft_ip *ip)
{
	return (struct weft_ip){
		WEFT_IP6, {0xff, 2, [11] = 1, 0xff, ip->bytes[13], ip->bytes[14], ip->bytes[15]}};
}

/* Without `mac`, the destination is a group (RFC 2464 7). */
static void write_frame(struct rte_mbuf *mbuf, const struct weft_iface *iface,
			const struct weft_ip *source, const struct weft_ip *destination,
			const struct weft_mac *mac, struct nd_message message)
{
	const uint8_t *group = destination->bytes + 12;
	const struct weft_mac macs[] = {
		mac ? *mac
		    : (struct weft_mac){{0x33, 0x33, group[0], group[1], group[2], group[3]}},
		weft_iface_link(iface).mac,
	};
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *), *ip = frame + WEFT_L3;

	message.option =
		(struct nd_option){message.type == ND_NEIGHBOR_SOLICIT ? ND_OPT_SOURCE_LINKADDR
								       : ND_OPT_TARGET_LINKADDR,
				   1, macs[1]};
	mbuf->pkt_len = mbuf->data_len = WEFT_L3 + WEFT_IP6_SIZE + sizeof(message);
	memcpy(frame, macs, sizeof(macs));
	weft_put16(frame + WEFT_ETH_TYPE, RTE_ETHER_TYPE_IPV6);
	weft_ip_write(ip, source, destination, IPPROTO_ICMPV6, sizeof(message), ON_LINK_HOPS);
	memcpy(ip + WEFT_IP6_SIZE, &message, sizeof(message));
	weft_payload_set_checksum(mbuf, ip, WEFT_ICMP_CHECKSUM);
}

void weft_nd_solicit(const struct weft_router *router, struct rte_mbuf *mbuf, unsigned iface,
		     const struct weft_ip *target, const struct weft_mac *mac)
{
	const struct weft_iface *link = &router->net.ifaces[iface];
	const struct weft_ip destination = mac ? *target : solicited_node(target);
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

/* RFC 4861 7.1. Fills in what the message says of its target. RFC 6980 rules out fragments. */
static bool is_valid(const struct weft_batch *batch, unsigned lane,
		     const struct weft_payload *payload, struct weft_neighbor_report *heard)
{
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const struct nd_message *message = (const struct nd_message *)(ip + payload->start);
	const struct weft_ip source = weft_ip_source(ip), destination = weft_ip_destination(ip);
	const bool solicits = message->type == ND_NEIGHBOR_SOLICIT;

	if (payload->start + offsetof(struct nd_message, option) > payload->end ||
	    ip[WEFT_IP6_HOPS] != ON_LINK_HOPS || message->code || batch->mbuf[lane]->nb_segs > 1)
		return false;
	heard->ip = weft_ip_at(WEFT_IP6, message->target);
	if (!weft_ip_is_unicast(&heard->ip) ||
	    !read_options(&message->option.type, ip + payload->end,
			  solicits ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR, &heard->mac))
		return false;
	if (!solicits)
		return destination.bytes[0] != 0xff || !(message->flags & FLAG_SOLICITED);

	const struct weft_ip group = solicited_node(&heard->ip);
	return !weft_ip_is_zero(&source) ||
	       (weft_ip_equal(&destination, &group) && weft_mac_is_zero(&heard->mac));
}

/* RFC 4861 7.2.3 and 7.2.4. `heard` has the target, and the asker's MAC address. */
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

	if (anycast && weft_route_lookup_one(router, heard.iface, &target) !=
			       WEFT_ADJ_LOCAL + (uint32_t)heard.iface) {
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
		    detects_duplicate ? &all_nodes : &asker, detects_duplicate ? NULL : &heard.mac,
		    message);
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
			heard.confirmed = message->flags & FLAG_SOLICITED;
			heard.override = message->flags & FLAG_OVERRIDE;
			weft_neighbor_report(router, &heard);
			weft_consume(batch, weft_bit(lane));
		}
	}
}

const struct weft_node weft_nd = {.name = "nd", .run = nd, .next = WEFT_TO(LINK_OUTPUT)};
