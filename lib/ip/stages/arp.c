/* SPDX-License-Identifier: BSD-3-Clause */
/* This stage answers ARP requests (RFC 826), and reports their senders to the control thread. */
#include <rte_arp.h>

#include "ip/address.h"
#include "ip/reachability.h"
#include "ip/stage.h"

/* These are the hardware type (Ethernet), the protocol type (IPv4), and their address lengths. */
static const uint8_t ip4_over_ethernet[] = {0, 1, 8, 0, 6, 4};

struct arp_frame {
	struct weft_mac to, from;
	uint8_t type[2];
	uint8_t format[sizeof(ip4_over_ethernet)];
	uint8_t operation[2];
	struct weft_mac sender_mac;
	uint8_t sender[4];
	struct weft_mac target_mac;
	uint8_t target[4];
};

static void write_frame(struct rte_mbuf *mbuf, const struct weft_iface *iface, uint16_t operation,
			const struct weft_ip *sender, const struct weft_ip *target,
			const struct weft_mac *target_mac)
{
	const struct weft_mac own = weft_iface_link(iface).mac;
	struct arp_frame arp = {.from = own, .sender_mac = own};

	if (target_mac)
		arp.to = arp.target_mac = *target_mac;
	else
		memset(&arp.to, 0xff, sizeof(arp.to));
	weft_put16(arp.type, RTE_ETHER_TYPE_ARP);
	memcpy(arp.format, ip4_over_ethernet, sizeof(arp.format));
	weft_put16(arp.operation, operation);
	memcpy(arp.sender, sender->bytes, sizeof(arp.sender));
	memcpy(arp.target, target->bytes, sizeof(arp.target));
	*rte_pktmbuf_mtod(mbuf, struct arp_frame *) = arp;
	mbuf->pkt_len = mbuf->data_len = sizeof(arp);
}

void weft_arp_solicit(const struct weft_router *router, struct rte_mbuf *mbuf, unsigned iface,
		      const struct weft_ip *target, const struct weft_mac *mac)
{
	const struct weft_ip source = weft_source_address(router, iface, target);

	write_frame(mbuf, &router->net.ifaces[iface], RTE_ARP_OP_REQUEST, &source, target, mac);
}

void weft_arp_announce(const struct weft_iface *iface, struct rte_mbuf *mbuf,
		       const struct weft_ip *own)
{
	write_frame(mbuf, iface, RTE_ARP_OP_REQUEST, own, own, NULL);
}

/*
 * An interface without an address speaks from the loopback's, so its neighbours will ask for that.
 * A probe or an announcement gets no answer, since other routers may have the same address.
 */
static bool asks_for_loopback(const struct weft_router *router, unsigned iface,
			      const struct weft_ip *sender, const struct weft_ip *target)
{
	const unsigned owner = weft_observe(weft_vrf_of(router, iface)->unnumbered_source[false]);

	if (owner == WEFT_NO_IFACE || !weft_observe(router->net.ifaces[owner].loopback) ||
	    weft_ip_is_zero(sender) || weft_ip_equal(sender, target))
		return false;

	const struct weft_ip source = weft_source_address(router, iface, sender);
	return weft_ip_equal(&source, target);
}

static void receive(struct weft_router *router, struct weft_batch *batch, unsigned lane)
{
	const struct arp_frame *arp = (const struct arp_frame *)batch->frame[lane];
	const unsigned iface = weft_runner(batch)->iface[lane];
	const uint16_t operation = weft_get16(arp->operation);
	const bool is_request = operation == RTE_ARP_OP_REQUEST;
	const struct weft_ip sender = weft_ip_at(WEFT_IP4, arp->sender);
	const struct weft_ip target = weft_ip_at(WEFT_IP4, arp->target);
	const struct weft_mac sender_mac = arp->sender_mac;
	const bool is_probe = weft_ip_is_zero(&sender); /* RFC 5227 defines probes. */

	if (batch->length[lane] < sizeof(*arp) ||
	    memcmp(arp->format, ip4_over_ethernet, sizeof(arp->format)) != 0 ||
	    (!is_request && operation != RTE_ARP_OP_REPLY) || !weft_mac_is_unicast(&sender_mac) ||
	    (!is_probe && !weft_ip_is_unicast(&sender))) {
		weft_drop(batch, weft_bit(lane), WEFT_DROP_ARP_MALFORMED);
		return;
	}

	const bool for_us = weft_iface_owns(&router->net.ifaces[iface], &target) ||
			    asks_for_loopback(router, iface, &sender, &target);
	struct weft_neighbor_report heard = weft_neighbor_heard_on(router, iface);

	heard.ip = sender;
	heard.mac = sender_mac;
	heard.create = is_request && for_us;
	heard.confirmed = !is_request && weft_mac_is_unicast(&arp->to);
	heard.override = true;
	if (!is_probe && !weft_iface_owns(&router->net.ifaces[iface], &sender))
		weft_neighbor_report(router, &heard);
	if (is_request && !for_us) {
		weft_drop(batch, weft_bit(lane), WEFT_DROP_ARP_OTHER_HOST);
	} else if (is_request) {
		write_frame(batch->mbuf[lane], &router->net.ifaces[iface], RTE_ARP_OP_REPLY,
			    &target, &sender, &sender_mac);
		weft_answer(batch, lane, WEFT_NODE_LINK_OUTPUT);
	} else {
		weft_consume(batch, weft_bit(lane));
	}
}

static void arp(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_for_each_lane(lane, lanes)
		receive(router, batch, lane);
}

const struct weft_node weft_arp = {.name = "arp", .run = arp, .next = WEFT_TO(LINK_OUTPUT)};
