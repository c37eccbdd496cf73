/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/host.h"

#include <netinet/icmp6.h>

#include <rte_arp.h>
#include <rte_ip.h>

#include "base/addr.h"
#include "base/rcu.h"

enum {
	SHORTEST_FRAME = RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN,
	ND_HOP_LIMIT = 255,
};

/* This is a solicitation or advertisement, with its link-layer address (RFC 4861 4.3, 4.4). */
struct host_nd_message {
	uint8_t type, code;
	uint16_t checksum;
	uint32_t flags;
	uint8_t target[16];
	uint8_t option, option_length;
	struct weft_mac mac;
} __rte_packed;

void *weft_host_put_ethernet(const struct weft_host *host, uint8_t *frame,
			     const struct weft_mac *to, uint16_t type)
{
	rte_be16_t *word = (rte_be16_t *)(frame + 2 * sizeof(*to));

	memcpy(frame, to, sizeof(*to));
	memcpy(frame + sizeof(*to), &host->mac, sizeof(*to));
	if (host->config.vlan) {
		*word++ = RTE_BE16(RTE_ETHER_TYPE_VLAN);
		*word++ = rte_cpu_to_be_16(host->config.vlan);
	}
	*word++ = rte_cpu_to_be_16(type);
	return word;
}

void *weft_host_put_ip6(const struct weft_host *host, void *header, const struct weft_ip *to,
			uint8_t protocol, unsigned payload_length)
{
	struct rte_ipv6_hdr *ip = header;

	ip->vtc_flow = RTE_BE32(6 << 28);
	ip->payload_len = rte_cpu_to_be_16(payload_length);
	ip->proto = protocol;
	ip->hop_limits = ND_HOP_LIMIT;
	memcpy(&ip->src_addr, host->config.address.bytes, sizeof(ip->src_addr));
	memcpy(&ip->dst_addr, to->bytes, sizeof(ip->dst_addr));
	return ip + 1;
}

/*
 * Returns NULL if there is no buffer; ARP and ND both try again. A port may want all its frames
 * from one pool, so this builds in the headroom of a test frame's buffer, and leaves the payload
 * alone.
 */
static struct rte_mbuf *new_frame(const struct weft_host *host, unsigned payload_length)
{
	const unsigned length = weft_host_l2_length(&host->config) + payload_length;
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(host->rig->frames[host->side]);

	RTE_BUILD_BUG_ON(RTE_PKTMBUF_HEADROOM < RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN +
							sizeof(struct rte_ipv6_hdr) +
							sizeof(struct host_nd_message));
	if (mbuf) {
		mbuf->data_off = 0;
		mbuf->pkt_len = mbuf->data_len = RTE_MAX(length, (unsigned)SHORTEST_FRAME);
		memset(rte_pktmbuf_mtod(mbuf, void *), 0, mbuf->data_len);
	}
	return mbuf;
}

static struct rte_mbuf *new_arp(const struct weft_host *host, uint16_t operation,
				const struct weft_mac *mac, const struct weft_ip *ip)
{
	struct rte_mbuf *mbuf = new_frame(host, sizeof(struct rte_arp_hdr));

	if (!mbuf)
		return NULL;

	struct rte_arp_hdr *arp = weft_host_put_ethernet(host, rte_pktmbuf_mtod(mbuf, uint8_t *),
							 mac, RTE_ETHER_TYPE_ARP);
	arp->arp_hardware = RTE_BE16(RTE_ARP_HRD_ETHER);
	arp->arp_protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4);
	arp->arp_hlen = sizeof(*mac);
	arp->arp_plen = sizeof(arp->arp_data.arp_sip);
	arp->arp_opcode = rte_cpu_to_be_16(operation);
	memcpy(&arp->arp_data.arp_sha, &host->mac, sizeof(*mac));
	memcpy(&arp->arp_data.arp_sip, host->config.address.bytes, arp->arp_plen);
	if (operation == RTE_ARP_OP_REPLY)
		memcpy(&arp->arp_data.arp_tha, mac, sizeof(*mac));
	memcpy(&arp->arp_data.arp_tip, ip->bytes, arp->arp_plen);
	return mbuf;
}

static struct rte_mbuf *new_nd(const struct weft_host *host, uint8_t type,
			       const struct weft_mac *mac, const struct weft_ip *ip)
{
	const bool asks = type == ND_NEIGHBOR_SOLICIT;
	struct rte_mbuf *mbuf =
		new_frame(host, sizeof(struct rte_ipv6_hdr) + sizeof(struct host_nd_message));

	if (!mbuf)
		return NULL;

	void *header = weft_host_put_ethernet(host, rte_pktmbuf_mtod(mbuf, uint8_t *), mac,
					      RTE_ETHER_TYPE_IPV6);
	struct host_nd_message *nd =
		weft_host_put_ip6(host, header, ip, IPPROTO_ICMPV6, sizeof(*nd));
	*nd = (struct host_nd_message){
		.type = type,
		.flags = asks ? 0 : ND_NA_FLAG_SOLICITED | ND_NA_FLAG_OVERRIDE,
		.option = asks ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR,
		.option_length = 1,
		.mac = host->mac,
	};
	memcpy(nd->target, asks ? host->config.dut.bytes : host->config.address.bytes,
	       sizeof(nd->target));
	nd->checksum = rte_ipv6_udptcp_cksum(header, nd);
	return mbuf;
}

static void send_frame(const struct weft_host *host, struct rte_mbuf *mbuf)
{
	if (mbuf && !host->rig->send(host->rig, host->side, &mbuf, 1))
		rte_pktmbuf_free(mbuf);
}

void weft_host_solicit(struct weft_host *host)
{
	static const struct weft_mac broadcast = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
	const struct weft_ip *dut = &host->config.dut;
	const uint8_t *low = dut->bytes + 13;
	const struct weft_mac group_mac = {{0x33, 0x33, 0xff, low[0], low[1], low[2]}};
	const struct weft_ip group = {WEFT_IP6, {0xff, 2, [11] = 1, 0xff, low[0], low[1], low[2]}};

	if (dut->family == WEFT_IP4)
		send_frame(host, new_arp(host, RTE_ARP_OP_REQUEST, &broadcast, dut));
	else
		send_frame(host, new_nd(host, ND_NEIGHBOR_SOLICIT, &group_mac, &group));
}

void weft_host_flush(struct weft_host *host)
{
	struct rte_mbuf *answer = weft_observe(host->answer);

	if (answer) {
		weft_publish(host->answer, NULL);
		send_frame(host, answer);
	}
}

static void learn(struct weft_host *host, const struct weft_ip *ip, const struct weft_mac *mac)
{
	if (weft_ip_equal(ip, &host->config.dut) && weft_mac_is_zero(&host->config.dut_mac) &&
	    weft_mac_is_unicast(mac))
		host->config.dut_mac = *mac;
}

static bool may_answer(const struct weft_host *host, const struct weft_ip *target)
{
	return weft_ip_equal(target, &host->config.address) && !weft_observe(host->answer);
}

static void input_arp(struct weft_host *host, const struct rte_arp_hdr *arp)
{
	const struct weft_ip sender = weft_ip_at(WEFT_IP4, &arp->arp_data.arp_sip);
	const struct weft_ip target = weft_ip_at(WEFT_IP4, &arp->arp_data.arp_tip);
	const struct weft_mac *mac = (const void *)&arp->arp_data.arp_sha;

	if (arp->arp_protocol != RTE_BE16(RTE_ETHER_TYPE_IPV4) || arp->arp_hlen != sizeof(*mac))
		return;
	learn(host, &sender, mac);
	if (arp->arp_opcode == RTE_BE16(RTE_ARP_OP_REQUEST) && may_answer(host, &target))
		weft_publish(host->answer, new_arp(host, RTE_ARP_OP_REPLY, mac, &sender));
}

static void input_nd(struct weft_host *host, const struct rte_ipv6_hdr *ip, unsigned length,
		     const struct weft_mac *from)
{
	const struct host_nd_message *nd = (const void *)(ip + 1);
	const struct weft_ip sender = weft_ip_at(WEFT_IP6, &ip->src_addr);
	const struct weft_ip target = weft_ip_at(WEFT_IP6, nd->target);
	const bool names_mac = length >= sizeof(*nd) && nd->option == ND_OPT_TARGET_LINKADDR;

	if (ip->proto != IPPROTO_ICMPV6 || ip->hop_limits != ND_HOP_LIMIT)
		return;
	if (nd->type == ND_NEIGHBOR_ADVERT)
		learn(host, &target, names_mac ? &nd->mac : from);
	if (nd->type == ND_NEIGHBOR_SOLICIT && !weft_ip_is_zero(&sender) &&
	    may_answer(host, &target))
		weft_publish(host->answer, new_nd(host, ND_NEIGHBOR_ADVERT, from, &sender));
}

void weft_host_input(struct weft_host *host, const uint8_t *frame, unsigned length)
{
	const unsigned l3 = weft_host_l2_length(&host->config);
	const unsigned l4 = l3 + sizeof(struct rte_ipv6_hdr);

	host->heard++;
	if (length < l3 + sizeof(struct rte_arp_hdr))
		return;

	const uint16_t type = weft_host_frame_type(host, frame);
	if (type == RTE_ETHER_TYPE_ARP)
		input_arp(host, (const void *)(frame + l3));
	else if (type == RTE_ETHER_TYPE_IPV6 &&
		 length >= l4 + offsetof(struct host_nd_message, option))
		input_nd(host, (const void *)(frame + l3), length - l4,
			 (const void *)(frame + RTE_ETHER_ADDR_LEN));
}
